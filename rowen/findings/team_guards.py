"""Keeping the register's copies of a repository's guards in step with its file."""

from pathlib import Path

from msgspec.structs import replace

from rowen import clock
from rowen.findings.guards import finding_of
from rowen.findings.publishing import export_active, selecting
from rowen.guards.language import read_guards
from rowen.register import guards as stored
from rowen.register.store import Connection, Register
from rowen.schemas.guards import StoredGuard
from rowen.team import RULES_FILE
from rowen.team.guards import definition_of, guard_in, origin_of
from rowen.team.links import Link, guard_key, save_links
from rowen.team.rules import Entry, load_entries


def take_in_guards(register: Register, project: str, root: Path) -> list[str]:
    """New and changed guards are stored off. Returns what a person should know of it."""
    entries = [one for one in load_entries(root) if one.kind == "guard"]
    if not (entries or register.path.exists()):
        return []
    with register.read() as db:
        saved, gone, notes = _changes(db, project, entries)
    if saved or gone:
        with selecting(register) as db:
            saved, gone, notes = _changes(db, project, entries)
            for guard in saved:
                stored.save_guard(db, guard, clock.now())
            for guard in gone:
                stored.delete_guard(db, guard)
        export_active(register)
        save_links(register.home, {guard_key(project, one.id): Link(one.id) for one in saved})
    return notes


def _changes(
    db: Connection, project: str, entries: list[Entry]
) -> tuple[list[StoredGuard], list[StoredGuard], list[str]]:
    known = {one.id: one for one in stored.load_guards(db) if one.project == project}
    saved, gone, notes = [], [], []
    for entry in entries:
        old = known.get(entry.id)
        origin = origin_of(old.definition) if old else None
        if entry.retracted:
            gone += [old] if old and origin else []
            continue
        guard = guard_in(entry)
        if old and read_guards(old.definition) == [guard]:
            definition = definition_of(entry, origin.is_own if origin else True)
            saved += [replace(old, definition=definition)] if definition != old.definition else []
        elif old and not origin:
            notes.append(
                f"Your own guard {old.id} differs from the one in {RULES_FILE}, and holds."
            )
        else:
            moment = "call" if guard.call else "stop"
            finding_id, definition = finding_of(db, project, guard), definition_of(entry, False)
            saved.append(
                StoredGuard(guard.id, finding_id, project, False, definition, moment, guard.say)
            )
            news = "has changed" if old else "is new"
            notes.append(f"The guard {guard.id} {news} in {RULES_FILE}, and starts turned off.")
    for guard_id in sorted(known.keys() - {entry.id for entry in entries}):
        origin = origin_of(known[guard_id].definition)
        if origin and not origin.is_own and known[guard_id].enabled:
            notes.append(f"The guard {guard_id} is not in this {RULES_FILE}, so it does not fire.")
    return saved, gone, notes
