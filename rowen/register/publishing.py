"""Keeping `active_issues.json` in step with the register."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from rowen.files import write_atomically
from rowen.locks import hold
from rowen.register.active import choose_active, project_directories, save_selection
from rowen.register.findings import Findings
from rowen.register.rows import Row, column, select
from rowen.register.store import WRITE_LOCK_WAIT_SECONDS, Connection, Register
from rowen.written_rules import rule_files


@contextmanager
def changing_findings(register: Register, actor: str) -> Iterator[Findings]:
    """One commit that changes findings, after which the active issues are up to date."""
    with register.commit() as db:
        findings = Findings(db, actor)
        yield findings
        findings.save()
        save_selection(db)
    export_active(register)


def refresh_active(register: Register) -> None:
    """Choose and export the active issues again, committing only if the choice has changed."""
    with register.read() as db:
        is_current = choose_active(db) == select(db, "SELECT * FROM selection ORDER BY finding_id")
    if not is_current or not register.path.exists():
        with register.commit() as db:
            save_selection(db)
    export_active(register)


def export_active(register: Register) -> None:
    # Under the write lock, so that a slow exporter cannot replace a newer export.
    with hold(register.home, "write", WRITE_LOCK_WAIT_SECONDS), register.read() as db:
        write_atomically(register.home.active_issues, as_json(active_issues(db)))


def active_issues(db: Connection) -> list[Row]:
    return select(
        db,
        """SELECT title, tier, tally, 'issue' AS kind, id, project, how_to_apply
           FROM active_issues ORDER BY project, rank""",
    )


def as_json(issues: list[Row]) -> str:
    return json.dumps({"generated": time.time(), "issues": issues}, indent=2) + "\n"


def is_export_stale(db: Connection, register: Register) -> bool:
    """Whether the register or a project's rule files have changed since the last export."""
    if not (register.home.active_issues.exists() and register.path.exists()):
        return True
    directories = [folder for folders in project_directories(db).values() for folder in folders]
    cited = column(db, "SELECT DISTINCT written_in FROM selection WHERE written_in IS NOT NULL")
    exported_ns = register.home.active_issues.stat().st_mtime_ns
    return any(
        not path.exists() or path.stat().st_mtime_ns > exported_ns
        for path in (register.path, *rule_files(directories), *map(Path, cited))
    )
