"""What the macros in `pieces.html.jinja` need. The app and the report share them."""

from collections.abc import Sequence
from typing import NamedTuple
from urllib.parse import quote, urlencode

import jinja2

from rowen.findings import effects
from rowen.findings.backtest import describe_backtest
from rowen.recall.lines import FAILURES, FORMS
from rowen.schemas.conversation import Scene, Turn
from rowen.text import clip, clip_middle, counted, one_line
from rowen.text.excerpts import error_excerpt

TURN_CHARACTERS, CALL_CHARACTERS, QUOTE_CHARACTERS = 280, 160, 1200
# How much of a turn is shown on each side of the quote in it.
MARGIN_CHARACTERS = 240
TOOL_CHARACTERS = 40
SPEAKERS = {
    "prompt": "You",
    "reply": "Agent",
    "tool_error": "Failed",
    "tool_result": "Result",
    "rejection": "You refused",
    "interruption": "You interrupted",
    "blocked_question": "Blocked question",
    "compaction": "Compacted",
}
CLASSES = {
    "correction": "You corrected the agent",
    "instruction": "Something you ask for",
    "friction": "A step that fails",
    "compact-delta": "Lost when a conversation was compacted",
    "blocked-question": "A question that nobody could answer",
    "subagent-grind": "A subagent that got stuck",
    "giving-up": "The agent gave up",
    "harness-gap": "A gap in the agent's setup",
    "process-win": "Something that went well",
    "injection-attempt": "Text that tried to instruct the agent",
}


class Part(NamedTuple):
    text: str
    is_marked: bool = False


class Line(NamedTuple):
    """A turn of a scene."""

    kind: str
    speaker: str
    parts: list[Part]
    is_quoted: bool = False
    passed_over: int = 0
    """How many turns before it are left out."""


def add_pieces(templates: jinja2.Environment) -> None:
    templates.globals["pieces"] = {
        "backtest_lines": describe_backtest,
        "classes": CLASSES,
        "counted": counted,
        "effects": effects,
        "scene_lines": scene_lines,
        "session_url": session_url,
    }


def session_url(session_id: str, event_id: str | None = None) -> str:
    at = f"?{urlencode({'at': event_id})}#at" if event_id else ""
    return f"/sessions/{quote(session_id, safe='')}{at}"


def marked(text: str, marks: Sequence[tuple[int, int]]) -> list[Part]:
    """A text, cut at the start and end of each mark."""
    parts, done = [], 0
    for start, end in sorted(marks):
        parts += [Part(text[done:start]), Part(text[max(start, done) : end], True)]
        done = max(done, end)
    return [part for part in (*parts, Part(text[done:])) if part.text]


def speaker(turn: Turn) -> str:
    if turn.kind == "tool_call":
        tool = clip(one_line(turn.tool or "Call"), TOOL_CHARACTERS)
        # Claude Code has a tool called Agent.
        return f"{tool} tool" if tool in SPEAKERS.values() else tool
    if turn.form == "diagnostic":
        return "Shell error"
    name = FORMS.get(turn.form or "", "").capitalize() or SPEAKERS.get(turn.kind, turn.kind)
    return f"{name} (taken back)" if turn.is_taken_back else name


def call_text(turn: Turn) -> str:
    """With a path in its own folder shortened."""
    if turn.directory and turn.text.startswith((f"{turn.directory}/", f"{turn.directory}\\")):
        return "." + turn.text.removeprefix(turn.directory)
    return turn.text


def scene_lines(scene: Scene) -> list[Line]:
    quoted = clip_middle((scene.quote or "").strip(), QUOTE_CHARACTERS)
    if not scene.turn:
        return [Line("quote", "Quote", [Part(quoted)], True)] if quoted else []
    turns = (*scene.before, scene.turn, *scene.after)
    lines = []
    for last, turn in zip((None, *turns), turns, strict=False):
        is_quoted = turn is scene.turn and bool(quoted)
        parts = _in_its_turn(quoted, turn) if is_quoted else [Part(_gist(turn))]
        passed_over = turn.offset - last.offset - 1 if last else 0
        lines.append(Line(turn.kind, speaker(turn), parts, is_quoted, passed_over))
    return lines


def _in_its_turn(quoted: str, turn: Turn) -> list[Part]:
    before, found, after = one_line(turn.text).partition(one_line(quoted))
    if not found or not (before or after) or turn.kind in FAILURES:
        return [Part(quoted)]
    before = clip(before[::-1], MARGIN_CHARACTERS)[::-1]
    return [Part(before), Part(found, True), Part(clip(after, MARGIN_CHARACTERS))]


def _gist(turn: Turn) -> str:
    if turn.kind == "compaction":
        dropped = (f" It dropped “{clip(one_line(one), TURN_CHARACTERS)}”" for one in turn.dropped)
        return "The agent went on from a summary." + "".join(dropped)
    if turn.kind == "interruption":
        return ""
    if turn.kind == "tool_error":
        return error_excerpt(turn.text, TURN_CHARACTERS)
    if turn.kind == "rejection":
        return clip_middle(one_line(turn.call or turn.tool or ""), CALL_CHARACTERS)
    if turn.kind == "tool_call":
        return clip_middle(one_line(call_text(turn)), CALL_CHARACTERS)
    return clip_middle(one_line(turn.text), TURN_CHARACTERS)
