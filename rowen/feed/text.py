"""The words that an agent is given, within a budget."""

import json
import re
from collections.abc import Sequence

from rowen.home import Home
from rowen.text import clip, one_line, printable

Issue = dict[str, str]
"""An item of `active_issues.json`."""

ISSUES_HEADING = "Lessons from earlier sessions in this project (kept by Rowen):"
DROPPED_HEADING = "The user said this earlier in this session, and a summary left it out:"
BLOCK_START, BLOCK_END = "<!-- rowen:start -->", "<!-- rowen:end -->"
BYTES_PER_TOKEN = 4
# Claude Code replaces a hook's text of over 10,000 characters with a file. Both lists and the
# overdue warning stay under that together, since a character takes at least one byte.
MAX_ISSUE_BYTES, MAX_DROPPED_BYTES = 6400, 3200
MAX_PART_CHARACTERS = 400
# What could close the agent's wrapper around a hook's text, open another, or start a comment.
MARKUP = re.compile(r"<(?=[/!]|system)", re.IGNORECASE)


def exported_issues(home: Home, project: str) -> list[Issue]:
    """A project's active issues as last exported, most important first."""
    if not home.active_issues.exists():
        return []
    issues = json.loads(home.active_issues.read_bytes())["issues"]
    return [issue for issue in issues if issue["project"] == project]


def issue_lines(issues: Sequence[Issue], tokens: int) -> dict[str, str]:
    """A line for each issue that fits, by id. When space is short, titles are dropped first."""
    max_bytes = min(tokens * BYTES_PER_TOKEN, MAX_ISSUE_BYTES)
    whole = {issue["id"]: _bullet(issue["title"], issue["how_to_apply"]) for issue in issues}
    if _lines_that_fit(ISSUES_HEADING, whole, max_bytes) == whole:
        return whole
    brief = {issue["id"]: _bullet(issue["how_to_apply"] or issue["title"]) for issue in issues}
    return _lines_that_fit(ISSUES_HEADING, brief, max_bytes)


def dropped_lines(decisions: Sequence[str], tokens: int) -> dict[str, str]:
    """A line for each decision that fits in half the issues' budget."""
    max_bytes = min(tokens * BYTES_PER_TOKEN // 2, MAX_DROPPED_BYTES)
    return _lines_that_fit(
        DROPPED_HEADING, {decision: _bullet(decision) for decision in decisions}, max_bytes
    )


def _bullet(*parts: str) -> str:
    plain = (clip(printable(one_line(part)), MAX_PART_CHARACTERS) for part in parts if part)
    return MARKUP.sub("‹", f"- {' → '.join(plain)}")


def _lines_that_fit(heading: str, lines: dict[str, str], free_bytes: int) -> dict[str, str]:
    """One long line does not keep out the shorter ones after it."""
    kept = {}
    free_bytes -= len(heading)
    for key, line in lines.items():
        if (size := len(line.encode()) + 1) <= free_bytes:
            kept[key] = line
            free_bytes -= size
    return kept


def section(heading: str, lines: dict[str, str]) -> str:
    return "\n".join([heading, *lines.values()]) if lines else ""


def agents_md(home: Home, project: str) -> str:
    """The hook's list as a block for a file that may be committed; empty if there is none."""
    from rowen.home.settings import read_config
    from rowen.privacy.leaks import LeakCheck, without_home_paths

    settings = read_config(home)
    leaks = LeakCheck(settings.privacy.private_tokens)
    public = [
        issue
        for issue in exported_issues(home, project)
        if not leaks.finds(issue["title"], issue["how_to_apply"])
    ]
    listed = section(f"## {ISSUES_HEADING[:-1]}\n", issue_lines(public, settings.feed.tokens))
    return f"{BLOCK_START}\n{without_home_paths(listed)}\n{BLOCK_END}\n" if listed else ""
