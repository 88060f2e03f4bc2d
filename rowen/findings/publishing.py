"""Keeping the advice, and the files that hooks read, in step with the register."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from msgspec.structs import asdict

from rowen import clock
from rowen.feed.team import TeamAdvice, has_team_file
from rowen.files import write_atomically
from rowen.findings.lifecycle import Findings
from rowen.findings.selection import select
from rowen.home.locks import hold
from rowen.home.settings import read_config
from rowen.projects.joins import export_joins
from rowen.register.effects import record_delivery_logs
from rowen.register.findings import HistoryRow, add_history
from rowen.register.guards import enabled_guards, record_firing_logs
from rowen.register.rows import Row
from rowen.register.selection import (
    count_waiting,
    dropped_decisions,
    latest_directories,
    load_active_issues,
    load_advice,
    load_hints,
    load_selection,
    project_directories,
    reversals,
    save_selection,
)
from rowen.register.sessions import stored_joins
from rowen.register.store import WRITE_LOCK_WAIT_SECONDS, Connection, Register
from rowen.schemas.contracts import check_active
from rowen.schemas.views import Selection, TeamLine


@contextmanager
def selecting(register: Register, rebuild: bool = False) -> Iterator[Connection]:
    """One commit that ends by taking in the hook's logs and choosing the advice again."""
    with register.commit(rebuild) as db:
        yield db
        deliveries, firings = register.home.delivery_logs(), register.home.firing_logs()
        record_delivery_logs(db, deliveries)
        record_firing_logs(db, firings)
        _save(db, _select(db, register))
    for log in (*deliveries, *firings):
        log.unlink(missing_ok=True)


def _select(db: Connection, register: Register) -> Selection:
    selection = select(db, read_config(register.home).feed.tokens)
    for project, directory in latest_directories(db).items():
        if has_team_file(directory):
            at_start = (one for one in selection.advice if one.moment == "start")
            own = {one.finding_id: one.text for one in at_start if one.project == project}
            team = TeamAdvice(register.home, directory, None, own)
            selection.team += [TeamLine(project, *rule) for rule in team.lines.items()]
            selection.team += [TeamLine(project, key) for key in own if key not in team.own]
    return selection


def _save(db: Connection, selection: Selection) -> None:
    known = reversals(db)
    add_history(
        db,
        (
            HistoryRow(clock.now(), "harvest", "reversed", one.reason, one.finding_id)
            for one in selection.choices
            if one.reversed_by and (one.finding_id, one.reversed_by) not in known
        ),
    )
    save_selection(db, selection)


@contextmanager
def saving_findings(register: Register, actor: str) -> Iterator[Findings]:
    """One commit that changes findings. The hook's files wait for `export_active`."""
    with selecting(register) as db:
        findings = Findings(db, actor)
        yield findings
        findings.save()


@contextmanager
def changing_findings(register: Register, actor: str) -> Iterator[Findings]:
    """One commit that changes findings, after which the hook's files are up to date."""
    with saving_findings(register, actor) as findings:
        yield findings
    export_active(register)


def refresh_active(register: Register) -> None:
    """Choose and export the advice again, committing only if there is news."""
    with register.read() as db:
        is_current = _select(db, register) == load_selection(db)
    if not (is_current and register.path.exists()) or register.home.has_logs():
        with selecting(register):
            pass
    export_active(register)


def export_active(register: Register) -> None:
    # Under the write lock, so that a slow exporter cannot replace a newer export.
    with hold(register.home, "write", WRITE_LOCK_WAIT_SECONDS), register.read() as db:
        export_joins(register.home, stored_joins(db))
        write_atomically(register.home.advice, json.dumps(_advice_by_project(db)))
        write_atomically(register.home.hints, json.dumps(_hints_by_project(db)))
        write_atomically(register.home.guards, json.dumps(_guards_by_project(db)))
        write_atomically(register.home.waiting, json.dumps(count_waiting(db)))
        write_atomically(register.home.dropped_decisions, json.dumps(dropped_decisions(db)))
        write_atomically(register.home.active_issues, as_json(active_issues(db)))


def _advice_by_project(db: Connection) -> dict[str, dict[str, str]]:
    """A project that is told nothing is listed too, or it would be told what any other is."""
    lines: dict[str, dict[str, str]] = {project: {} for project in project_directories(db)}
    for advice in load_advice(db):
        if advice.moment == "start":
            lines.setdefault(advice.project, {})[advice.finding_id] = advice.text
    return lines


def _hints_by_project(db: Connection) -> dict[str, list[Row]]:
    hints: dict[str, list[Row]] = {}
    for hint in load_hints(db):
        hints.setdefault(hint.project, []).append(asdict(hint))
    return hints


def _guards_by_project(db: Connection) -> dict[str, list[Row]]:
    """The guards that are on, compiled. One that this release refuses must not stop a harvest."""
    guards: dict[str, list[Row]] = {}
    for stored in enabled_guards(db):
        from rowen.guards.language import BadGuard, compiled, read_guards
        from rowen.team.guards import origin_of

        with suppress(BadGuard):
            [guard] = read_guards(stored.definition)
            entry = compiled(guard) | {"finding_id": stored.finding_id}
            if origin := origin_of(stored.definition):
                entry |= {"team": origin.digest, "is_own": origin.is_own}
            guards.setdefault(stored.project, []).append(entry)
    return guards


def active_issues(db: Connection) -> list[Row]:
    """The entries of an export, checked against its contract."""
    issues = load_active_issues(db)
    check_active(issues)
    return list(map(asdict, issues))


def as_json(issues: list[Row]) -> str:
    return json.dumps({"generated": time.time(), "issues": issues}, indent=2) + "\n"


def is_export_stale(db: Connection, register: Register) -> bool:
    """Whether the register, the hook's logs or a project's rule files have news to export."""
    home = register.home
    files = (home.active_issues, home.advice, home.guards, home.hints, register.path)
    if not all(map(Path.exists, files)) or home.has_logs():
        return True
    is_older = home.active_issues.stat().st_mtime_ns < register.path.stat().st_mtime_ns
    return is_older or _select(db, register) != load_selection(db)
