"""The words that an agent is given, within a budget."""

import json
import re
from collections.abc import Mapping, Sequence

from rowen.home import Home
from rowen.team import BLOCK_END as BLOCK_END
from rowen.team import BLOCK_START as BLOCK_START
from rowen.text import clip, one_line, printable

ADVICE_TITLE = "Lessons from earlier sessions in this project (kept by Rowen)"
# By the mark, the model knows who speaks, and a harvest knows that it was not the person.
ADVICE_HEADING = "[rowen briefing] Lessons from earlier sessions in this project:"
DROPPED_HEADING = "[rowen reminder] The user said this earlier in this session, newest first:"
BYTES_PER_TOKEN = 4
# Claude Code replaces a hook's text of over 10,000 characters with a file. Both lists and the
# overdue warning stay under that together, since a character takes at least one byte.
MAX_ADVICE_BYTES, MAX_DROPPED_BYTES = 6400, 3200
MAX_LINE_CHARACTERS = 400
# What could close the agent's wrapper around a hook's text, open another, or start a comment.
MARKUP = re.compile(r"<(?=[/!]|system)", re.IGNORECASE)


def exported_advice(home: Home, project: str) -> dict[str, str]:
    """A project's lines as last exported, by finding id, the most important first."""
    if home.advice.exists():
        by_project = json.loads(home.advice.read_bytes())
        return dict(by_project.get(project, by_project.get("*", {})))
    # After an upgrade, and until the next harvest, there are only the active issues.
    return _active_lines(home, project)


def _active_lines(home: Home, project: str) -> dict[str, str]:
    exists = home.active_issues.exists()
    issues = json.loads(home.active_issues.read_bytes())["issues"] if exists else []
    return {
        issue["id"]: advice_line(issue["how_to_apply"] or issue["title"])
        for issue in issues
        if issue["project"] == project
    }


def advice_line(text: str) -> str:
    return MARKUP.sub("‹", clip(printable(one_line(text)), MAX_LINE_CHARACTERS))


def lines_that_fit(lines: Mapping[str, str], tokens: int) -> dict[str, str]:
    return _within(ADVICE_HEADING, lines, min(tokens * BYTES_PER_TOKEN, MAX_ADVICE_BYTES))


def dropped_lines(decisions: Sequence[str], tokens: int) -> dict[str, str]:
    """A line for each decision that fits in half the advice's budget."""
    max_bytes = min(tokens * BYTES_PER_TOKEN // 2, MAX_DROPPED_BYTES)
    return _within(DROPPED_HEADING, {one: advice_line(one) for one in decisions}, max_bytes)


def _within(heading: str, lines: Mapping[str, str], free_bytes: int) -> dict[str, str]:
    """One long line does not keep out the shorter ones after it."""
    kept = {}
    free_bytes -= len(heading)
    for key, line in lines.items():
        if (size := len(f"\n- {line}".encode())) <= free_bytes:
            kept[key] = line
            free_bytes -= size
    return kept


def section(heading: str, lines: Mapping[str, str]) -> str:
    return "\n- ".join([heading, *lines.values()]) if lines else ""


def briefing(home: Home, project: str, tokens: int) -> str:
    """The exact text that a new session in a project is given."""
    return section(ADVICE_HEADING, lines_that_fit(exported_advice(home, project), tokens))


def agents_md(home: Home, project: str, directory: str = "") -> str:
    """The hook's list as a block for a file that may be committed; empty if there is none."""
    from rowen.feed.team import TeamAdvice
    from rowen.home.settings import read_config
    from rowen.privacy.leaks import LeakCheck, without_home_paths

    settings = read_config(home)
    leaks = LeakCheck(settings.privacy.private_tokens)
    lines = exported_advice(home, project)
    # With no hook there are no hints, so the fixes that recur are listed too.
    lines |= {key: line for key, line in _active_lines(home, project).items() if key not in lines}
    for finding_id in TeamAdvice(home, directory, None, lines).retracted:
        del lines[finding_id]
    public = {finding_id: line for finding_id, line in lines.items() if not leaks.finds(line)}
    listed = section(f"## {ADVICE_TITLE}\n", lines_that_fit(public, settings.feed.tokens))
    return f"{BLOCK_START}\n{without_home_paths(listed)}\n{BLOCK_END}\n" if listed else ""
