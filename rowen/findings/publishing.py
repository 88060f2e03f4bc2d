"""Keeping `active_issues.json`, and the hook's other files, in step with the register."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import asdict

from rowen.errors import RowenError
from rowen.files import write_atomically
from rowen.findings.lifecycle import Findings
from rowen.findings.selection import choose_active
from rowen.home.locks import hold
from rowen.register.effects import record_delivery_logs
from rowen.register.rows import Row
from rowen.register.selection import (
    dropped_decisions,
    load_active_issues,
    load_selection,
    save_selection,
)
from rowen.register.store import WRITE_LOCK_WAIT_SECONDS, Connection, Register
from rowen.schemas.contracts_active import broken_rules


@contextmanager
def publishing(register: Register, rebuild: bool = False) -> Iterator[Connection]:
    """One commit that takes in the hook's logs, after which the hook's files are up to date."""
    with register.commit(rebuild) as db:
        yield db
        logs = register.home.delivery_logs()
        record_delivery_logs(db, logs)
        save_selection(db, choose_active(db))
    for log in logs:
        log.unlink(missing_ok=True)
    export_active(register)


@contextmanager
def changing_findings(register: Register, actor: str) -> Iterator[Findings]:
    """One commit that changes findings, after which the active issues are up to date."""
    with publishing(register) as db:
        findings = Findings(db, actor)
        yield findings
        findings.save()


def refresh_active(register: Register) -> None:
    """Choose and export the active issues again, committing only if there is news."""
    with register.read() as db:
        is_current = is_selection_current(db)
    if is_current and register.path.exists() and not register.home.delivery_logs():
        export_active(register)
    else:
        with publishing(register):
            pass


def export_active(register: Register) -> None:
    # Under the write lock, so that a slow exporter cannot replace a newer export.
    with hold(register.home, "write", WRITE_LOCK_WAIT_SECONDS), register.read() as db:
        write_atomically(register.home.dropped_decisions, json.dumps(dropped_decisions(db)))
        write_atomically(register.home.active_issues, as_json(active_issues(db)))


def active_issues(db: Connection) -> list[Row]:
    """The entries of an export, checked against its contract."""
    issues = load_active_issues(db)
    if broken := broken_rules(issues):
        raise RowenError(f"The active issues were not exported. Broken rules: {'; '.join(broken)}.")
    return list(map(asdict, issues))


def as_json(issues: list[Row]) -> str:
    return json.dumps({"generated": time.time(), "issues": issues}, indent=2) + "\n"


def is_export_stale(db: Connection, register: Register) -> bool:
    """Whether the register, the hook's logs or a project's rule files have news to export."""
    home = register.home
    if not (home.active_issues.exists() and register.path.exists()) or home.delivery_logs():
        return True
    is_older = home.active_issues.stat().st_mtime_ns < register.path.stat().st_mtime_ns
    return is_older or not is_selection_current(db)


def is_selection_current(db: Connection) -> bool:
    return choose_active(db) == load_selection(db)
