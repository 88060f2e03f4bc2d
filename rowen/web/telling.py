"""What a project's agents are told, asked of the functions that the hooks call."""

import math
from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from rowen import clock
from rowen.agents.installed import INSTALLERS, agents_with_hooks, has_hooks_in
from rowen.feed import text
from rowen.feed.hints import standing_hints
from rowen.feed.moments import exported_guards
from rowen.feed.team import TeamAdvice, still_agreed
from rowen.home import Home
from rowen.home.settings import Settings
from rowen.projects import is_excluded
from rowen.register import projects
from rowen.register.effects import read_delivery_log
from rowen.register.store import Connection
from rowen.schemas.findings import EVERYWHERE

LATEST_LOGS, LATEST_DIRECTORIES = 200, 10


class Hooks(NamedTuple):
    agent: str
    is_installed: bool
    last_ran: datetime | None


class Telling(NamedTuple):
    lines: dict[str, str]
    """The briefing's lines in order, by the id of a finding or of a team's rule."""
    team: TeamAdvice
    """Of the checkout that the latest session ran in."""
    briefing: str
    tokens: int
    budget: int
    hints: list[tuple[str, str]]
    """A finding's id and its fix."""
    guards: list[tuple[str | None, str]]
    is_excluded: bool
    hooks: list[Hooks]
    is_installed: bool
    has_told: bool
    """Whether hooks are installed, and have told a session of this project."""

    @property
    def is_on(self) -> bool:
        """Whether a session that starts now is told anything."""
        return self.is_installed and not self.is_excluded

    @property
    def finding_ids(self) -> list[str]:
        """Of the briefing, and then of the hints."""
        return [*self.lines, *self.team.repeated, *(finding_id for finding_id, _ in self.hints)]


def telling(home: Home, db: Connection, settings: Settings, project: str) -> Telling:
    places = projects.project_places(db, project)
    is_out = bool(places) and all(is_excluded(*place, settings.projects) for place in places)
    tokens = settings.feed.tokens
    hooks = hooks_of_agents(home, [directory for directory, _ in places[:LATEST_DIRECTORIES]])
    directory = places[0][0] if places else ""
    team = TeamAdvice(home, directory, None, text.exported_advice(home, project))
    lines = {} if is_out else text.lines_that_fit(team.lines | team.own, tokens)
    briefing = text.section(text.ADVICE_HEADING, lines)
    hints = [] if is_out else standing_hints(home, project, directory)
    guards = [] if is_out else still_agreed(exported_guards(home, project), directory)
    is_installed = any(one.is_installed for one in hooks)
    return Telling(
        lines=lines,
        team=team,
        briefing=briefing,
        tokens=math.ceil(len(briefing.encode()) / text.BYTES_PER_TOKEN),
        budget=min(tokens, text.MAX_ADVICE_BYTES // text.BYTES_PER_TOKEN),
        hints=list(dict.fromkeys((hint["finding_id"], hint["text"]) for hint in hints)),
        guards=[(guard.get("finding_id"), guard["say"]) for guard in guards],
        is_excluded=is_out,
        hooks=hooks,
        is_installed=is_installed,
        has_told=is_installed
        and (projects.has_been_told(db, project) or _has_just_told(home, project, lines)),
    )


def briefing_lines(home: Home, project: str, tokens: int) -> dict[str, str]:
    return text.lines_that_fit(text.exported_advice(home, project), tokens)


def hooks_of_agents(home: Home, directories: Sequence[str] = ()) -> list[Hooks]:
    """Of each agent that has hooks in the user's settings or a directory's, or has run one."""
    installed = agents_with_hooks()
    hooks = []
    for one in INSTALLERS.values():
        last_ran = clock.modified_at(home.hooks_ran / one.agent)
        is_installed = one in installed or any(has_hooks_in(path, one) for path in directories)
        if is_installed or last_ran:
            hooks.append(Hooks(one.title, is_installed, last_ran))
    return hooks


def has_hooks(home: Home, db: Connection) -> bool:
    """Whether any are installed now, for the user or in a directory of the latest sessions."""
    latest = [directory for directory, _ in projects.project_places(db, None)[:LATEST_DIRECTORIES]]
    return any(one.is_installed for one in hooks_of_agents(home, latest))


def _has_just_told(home: Home, project: str, lines: dict[str, str]) -> bool:
    """A log that waits for the next harvest names no project, but its lines give that away."""
    own = lines.keys() - (() if project == EVERYWHERE else text.exported_advice(home, EVERYWHERE))
    logs = home.delivery_logs()[-LATEST_LOGS:]
    return any(one.told and one.finding_id in own for log in logs for one in read_delivery_log(log))
