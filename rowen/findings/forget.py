"""Forgetting across the whole home: register, backups, model cache and exports."""

import shutil

from rowen import clock
from rowen.errors import RowenError
from rowen.findings.publishing import export_active, publishing
from rowen.home.locks import hold
from rowen.register.forgetting import Forgotten, Selection, remove_doomed, select_doomed
from rowen.register.rows import column
from rowen.register.store import Register

HARVEST_WAIT_SECONDS = 10


def session_named(register: Register, start: str) -> str:
    """The one session whose id is `start` or begins with it."""
    with register.read() as db:
        ids: list[str] = column(
            db, "SELECT session_id FROM sessions WHERE starts_with(session_id, ?)", [start]
        )
    if start in ids:
        return start
    if start and not ids:
        raise RowenError(f"No session's id starts with {start!r}. The table `sessions` lists them.")
    if len(ids) > 1 or not start:
        raise RowenError(f"{len(ids)} sessions have an id that starts with {start!r}; name one.")
    return ids[0]


def preview(register: Register, selection: Selection) -> Forgotten:
    with register.read() as db:
        doomed = select_doomed(db, selection)
    if selection.project and not (doomed.sessions or doomed.findings):
        raise RowenError(f"The register has nothing of a project called {selection.project}.")
    return doomed


def forget(register: Register, selection: Selection) -> Forgotten:
    home = register.home
    with hold(home, "harvest", HARVEST_WAIT_SECONDS):
        # Copies go first: after a crash, the same command must still find what to forget.
        remove_copies(register)
        with publishing(register, rebuild=True) as db:
            forgotten = select_doomed(db, selection)
            remove_doomed(db, selection, clock.now())
        remove_copies(register)
        export_active(register)
    return forgotten


def remove_copies(register: Register) -> None:
    """Cached answers cannot be traced to their sessions, so all of them go."""
    home = register.home
    for folder in (home.backups, home.model_cache, home.feed):
        if folder.exists():
            shutil.rmtree(folder)
    home.report.unlink(missing_ok=True)
    for killed_write in register.home.path.rglob(".*.tmp"):
        killed_write.unlink(missing_ok=True)
