"""Bringing a home up to the present redaction, before a harvest reads or sends anything."""

import shutil

from rowen.findings.publishing import export_active, selecting
from rowen.home.locks import hold
from rowen.register.redacting import is_redaction_current, redact_stored
from rowen.register.store import Register

INDEX_WAIT_SECONDS = 120


def redact_home(register: Register) -> None:
    home = register.home
    if not register.path.exists():
        return
    with register.read() as db:
        if is_redaction_current(db):
            return
    with hold(home, "index", INDEX_WAIT_SECONDS), selecting(register, rebuild=True) as db:
        # Copies go before the commit: after a crash, the next run must still see the need.
        home.remove_search_index()
        copies = [home.task_cache, home.spool]
        if redact_stored(db, [path.name for path in home.backups.glob("*")]):
            copies.append(home.model_cache)
            for path in (home.report, *home.path.rglob(".*.tmp")):
                path.unlink(missing_ok=True)
        for folder in copies:
            if folder.exists():
                shutil.rmtree(folder)
    export_active(register)
