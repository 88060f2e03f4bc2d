"""A checkout's own rules and guards, read as the hook runs, so that a pull counts at once."""

import os
from pathlib import Path

from rowen.errors import RowenError
from rowen.feed.text import advice_line
from rowen.home import Home
from rowen.team import RULES_FILE, root_of

TYPE_CHECKING = False  # A hook has no time to import `typing`.
if TYPE_CHECKING:
    from typing import Any

    from rowen.team.rules import Entry


def has_team_file(directory: str) -> bool:
    return os.path.isabs(directory) and os.path.exists(root_of(directory) / RULES_FILE)


class TeamAdvice:
    """The team's lines, and how they bear on a person's own. With no `agent`, no block is read."""

    def __init__(self, home: Home, directory: str, agent: str | None, own: dict[str, str]) -> None:
        self.lines: dict[str, str] = {}
        """What the hook has to tell, by rule id."""
        self.written: dict[str, str] = {}
        """What the agent reads in its rules file anyway."""
        self.own = dict(own)
        """The person's lines, less those that the team has or has retracted."""
        self.repeated: list[str] = []
        """The person's findings that a team rule says in their place."""
        self.retracted: list[str] = []
        """The person's findings that the team has taken back."""
        self.problem = ""
        if has_team_file(directory):
            try:
                self._read(home, Path(directory).resolve(), agent)
            except (RowenError, OSError) as error:
                self.problem = str(error)

    def _read(self, home: Home, directory: Path, agent: str | None) -> None:
        from rowen.team.block import item, lines_read_by
        from rowen.team.links import load_links, rule_for
        from rowen.team.rules import load_entries

        root = root_of(directory)
        entries, links = load_entries(root), load_links(home)
        read = lines_read_by(agent, root, directory) if agent else set()
        for rule_id, line in team_lines(entries).items():
            (self.written if item(line) in read else self.lines)[rule_id] = line
        for finding_id, line in list(self.own.items()):
            if rule := rule_for(entries, finding_id, line, links):
                del self.own[finding_id]
                (self.retracted if rule.retracted else self.repeated).append(finding_id)


def team_lines(entries: "list[Entry]") -> dict[str, str]:
    """The standing rules by id. Two branches may have added the same words, which count once."""
    from rowen.team.rules import standing

    rules = {one.text.casefold().rstrip("."): one for one in standing(entries, "rule")}
    return {one.id: advice_line(one.text) for one in rules.values()}


def still_agreed(guards: "list[dict[str, Any]]", directory: str) -> "list[dict[str, Any]]":
    """Without the repository's guards that are no longer what the person turned on."""
    if not any("team" in guard for guard in guards):
        return guards
    from rowen.team.rules import load_entries

    try:
        entries = load_entries(root_of(directory))
    except (RowenError, OSError):
        entries = []
    now = {one.id: "" if one.retracted else one.digest for one in entries if one.kind == "guard"}

    def is_agreed(guard: "dict[str, Any]") -> bool:
        # One that the person wrote also holds on a branch that does not have it yet.
        return bool(now[guard["id"]] == guard["team"] if guard["id"] in now else guard["is_own"])

    return [guard for guard in guards if "team" not in guard or is_agreed(guard)]
