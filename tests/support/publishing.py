"""Setting up a register by hand."""

from contextlib import contextmanager

from rowen.findings.publishing import export_active, selecting


@contextmanager
def publishing(register):
    """One commit, after which the hook's files are up to date."""
    with selecting(register) as db:
        yield db
    export_active(register)
