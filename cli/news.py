"""What a harvest came to, in plain words. It reads exported files, so an idle run stays quick."""

import json
from collections.abc import Iterator, Mapping

from rowen.home import Home
from rowen.text import clip, counted, one_line

Told = Mapping[str, Mapping[str, str]]
"""Each project's lines of advice, by finding id."""

# As in `rowen.schemas.findings`, which is too slow to import for it.
EVERYWHERE = "*"
MAX_PROJECTS, MAX_LINES, LINE_CHARACTERS = 4, 4, 160


def told_now(home: Home) -> Told:
    """A line that holds everywhere stands once, under `EVERYWHERE`."""
    exported = json.loads(home.advice.read_bytes()) if home.advice.exists() else {}
    hints = json.loads(home.hints.read_bytes()) if home.hints.exists() else {}
    for project, listed in hints.items():
        for hint in listed:
            exported.setdefault(project, {}).setdefault(hint["finding_id"], hint["text"])
    shared = exported.pop(EVERYWHERE, {})
    own = {
        project: {key: line for key, line in lines.items() if key not in shared}
        for project, lines in exported.items()
    }
    return {project: lines for project, lines in {EVERYWHERE: shared, **own}.items() if lines}


def within(told: Told, project: str | None) -> Told:
    return {name: told[name] for name in told if not project or name in (project, EVERYWHERE)}


def found(home: Home, before: Told, now: Told) -> str:
    """What agents are told and what is new in that, and what waits for a person."""
    parts = list(_told(before, now))
    if waiting := [counted(number, noun) for noun, number in count_waiting(home).items() if number]:
        parts.append(f"Waiting for you: {' and '.join(waiting)}.")
    return "\n".join(parts)


def _told(before: Told, now: Told) -> Iterator[str]:
    if not now:
        yield "There is nothing to tell your agents yet."
    else:
        lines = counted(sum(map(len, now.values())), "line")
        where = "every project" if EVERYWHERE in now else counted(len(now), "project")
        new = _missing_from(before, now)
        yield f"Rowen has {lines} of advice for your agents, in {where}.{' New:' if new else ''}"
        yield from _listing(new)
    kept = {key for lines in now.values() for key in lines}
    if gone := sum(key not in kept for lines in before.values() for key in lines):
        yield f"No longer told: {counted(gone, 'line')}."


def _missing_from(before: Told, now: Told) -> dict[str, list[str]]:
    new = {
        project: [line for key, line in lines.items() if before.get(project, {}).get(key) != line]
        for project, lines in now.items()
    }
    return {project: lines for project, lines in new.items() if lines}


def _listing(new: Mapping[str, list[str]]) -> Iterator[str]:
    left = sum(map(len, new.values()))
    for project in sorted(new, key=lambda name: -len(new[name]))[:MAX_PROJECTS]:
        yield f"  {'Every project' if project == EVERYWHERE else one_line(project)}"
        for line in new[project][:MAX_LINES]:
            yield f"    - {clip(line, LINE_CHARACTERS)}"
            left -= 1
    if left:
        yield f"  and {left:,} more: `rowen active` shows all of a project's."


def count_waiting(home: Home) -> dict[str, int]:
    return dict(json.loads(home.waiting.read_bytes())) if home.waiting.exists() else {}


def next_step(home: Home, is_set_up: bool) -> str:
    if not is_set_up:
        return "Next: run `rowen init`. Until it installs the hook, no agent is told anything."
    if any(count_waiting(home).values()):
        return "Next: review what waits with `rowen ui`, or in the terminal with `rowen debrief`."
    return "Next: work as usual. `rowen ui`, or `rowen active` in a project, shows what is told."


def has_hook(home: Home) -> bool:
    """Whether the hook has run, as it may from a project's own settings, or is in the user's."""
    if home.folders.exists():
        return True
    from rowen.agents.installed import agents_with_hooks

    return bool(agents_with_hooks())
