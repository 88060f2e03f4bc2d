"""Adding guards, and turning them on and off. Only a person's command turns one on."""

from collections.abc import Sequence

from rowen import clock
from rowen.errors import RowenError, UsageError
from rowen.findings.publishing import export_active, refresh_active, selecting
from rowen.guards.acts import Call, LivePlace, acts_of
from rowen.guards.explain import explain
from rowen.guards.language import Guard, as_toml, compiled, read_guards
from rowen.register import guards as stored
from rowen.register.queries import full_id
from rowen.register.selection import open_findings
from rowen.register.store import Connection, Register
from rowen.schemas.findings import EVERYWHERE
from rowen.schemas.guards import Added, Explained, StoredGuard
from rowen.text.polarity import say_the_same


def add_guards(
    register: Register, project: str, guards: Sequence[Guard], finding_id: str | None = None
) -> list[Added]:
    """A new or changed guard is off. One that is added again as it was stays as it is."""
    with selecting(register) as db:
        known = {one.id: one for one in stored.load_guards(db) if one.project == project}
        changes = {}
        for guard in guards:
            old, definition = known.get(guard.id), as_toml([guard])
            is_same = old is not None and old.definition.endswith(definition)
            new = StoredGuard(
                id=guard.id,
                finding_id=finding_of(db, project, guard, finding_id),
                project=project,
                enabled=False,
                definition=old.definition if old and is_same else definition,
                moment="call" if guard.call else "stop",
                say=guard.say,
                turned_on_at=old.turned_on_at if old and is_same else None,
            )
            stored.save_guard(db, new, clock.now())
            changes[guard.id] = "unchanged" if is_same else "changed" if old else "added"
        now = {one.id: one for one in stored.load_guards(db) if one.project == project}
    export_active(register)
    return [Added(now[guard_id], change) for guard_id, change in changes.items()]


def finding_of(db: Connection, project: str, guard: Guard, named: str | None = None) -> str | None:
    """The finding that is named, else the one that the guard has, else one that says the same."""
    if named:
        return full_id(db, named)
    for one in stored.load_guards(db):
        if (one.project, one.id) == (project, guard.id) and one.finding_id:
            return one.finding_id
    alike = [
        one
        for one in open_findings(db)
        if one.project in (project, EVERYWHERE) and say_the_same(one.advice, guard.say)
    ]
    return max(alike, key=lambda one: (one.sessions, one.id)).id if alike else None


def guard_named(
    db: Connection, guard_id: str, project: str | None = None, here: str | None = None
) -> StoredGuard:
    """The guard of that id, in `project` if one is given. Among several, `here` decides."""
    named = [one for one in stored.load_guards(db) if one.id == guard_id.strip()]
    if project:
        named = [one for one in named if one.project in (project, EVERYWHERE)]
    if not named:
        where = f" in {project}" if project else ""
        raise RowenError(f"No guard is called {guard_id!r}{where}. `rowen guard list` shows them.")
    if len(named) == 1:
        return named[0]
    for one in named:
        if one.project == (project or here):
            return one
    places = ", ".join("everywhere" if one.project == EVERYWHERE else one.project for one in named)
    raise UsageError(
        f"Several projects have a guard called {guard_id}: {places}. "
        "Name one with --project or --everywhere, or run this in its folder."
    )


def _own_guard(db: Connection, guard_id: str, project: str) -> StoredGuard:
    """A change that is meant for one project must not reach all the others."""
    guard = guard_named(db, guard_id, project)
    if guard.project != project:
        raise UsageError(
            f"{project} has no guard of its own called {guard.id}: that one holds everywhere. "
            "Pass --everywhere to change it for every project. Nothing was changed."
        )
    return guard


def turn_on(register: Register, guard_id: str, project: str) -> StoredGuard:
    with selecting(register) as db:
        guard = _own_guard(db, guard_id, project)
        if guard.suspended_because:
            raise RowenError(
                f"{guard.id} cannot be turned on: {guard.suspended_because} ({guard.finding_id})."
            )
        stored.switch_guard(db, guard, guard.turned_on_at or clock.now())
        guard = guard_named(db, guard_id, project)
    export_active(register)
    return guard


def turn_off(register: Register, guard_id: str, project: str) -> StoredGuard:
    with selecting(register) as db:
        guard = _own_guard(db, guard_id, project)
        stored.switch_guard(db, guard, None)
        stored.set_declined(db, guard, True)
        guard = guard_named(db, guard_id, project)
    export_active(register)
    return guard


def switch_back(register: Register, before: StoredGuard) -> None:
    """Undo `turn_on` or `turn_off`. A guard that was on counts from the same moment as it did."""
    with selecting(register) as db:
        stored.switch_guard(db, before, before.turned_on_at)
        if before.turned_on_at:
            stored.set_declined(db, before, False)
    export_active(register)


def remove_guard(register: Register, guard_id: str, project: str) -> StoredGuard:
    with selecting(register) as db:
        guard = _own_guard(db, guard_id, project)
        stored.delete_guard(db, guard)
    export_active(register)
    return guard


def current_guards(register: Register, project: str | None = None) -> list[StoredGuard]:
    """Those that hold in a project, or all, with the firings that the hooks have just logged."""
    if register.home.firing_logs():
        refresh_active(register)
    with register.read() as db:
        guards = stored.load_guards(db)
    return [one for one in guards if not project or one.project in (project, EVERYWHERE)]


def explain_command(register: Register, project: str, folder: str, command: str) -> list[Explained]:
    """What each of a project's guards would do about a shell line that is run in a folder."""
    with register.read() as db:
        guards = [one for one in stored.load_guards(db) if one.project in (project, EVERYWHERE)]
    # As in the hooks, a project's own guard replaces one of that id which holds everywhere.
    own = {one.id for one in guards if one.enabled and one.project != EVERYWHERE}
    guards = [one for one in guards if one.project != EVERYWHERE or one.id not in own]
    acts = acts_of(Call("shell", command), LivePlace(folder))
    checks = [compiled(guard) for one in guards for guard in read_guards(one.definition)]
    return [
        Explained(guard.id, guard.enabled, one.action or None, one.why, guard.say)
        for guard, one in zip(guards, explain(checks, acts), strict=True)
    ]
