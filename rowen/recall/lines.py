"""Turns as plain lines. A turn's later lines are marked, so none can pass for a speaker's."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import groupby

from rowen.schemas.conversation import Scene, Turn
from rowen.text import clip, clip_middle, counted, one_line
from rowen.text.excerpts import error_excerpt

TURN_CHARACTERS, QUOTE_CHARACTERS = 160, 600
# How much of a turn a conversation shows.
LINES = {"prompt": 12, "reply": 6}
LINE_CHARACTERS, ERROR_CHARACTERS = 600, 300
MAX_CALLS_IN_A_ROW = 3
SPEAKERS = {
    "prompt": "user",
    "reply": "agent",
    "tool_error": "error",
    "tool_result": "result",
    "blocked_question": "blocked question",
}
FAILURES = ("tool_error", "rejection")
FORMS = {"report": "subagent's report", "handover": "plan", "script": "script"}


def speaker(turn: Turn) -> str:
    if turn.kind == "tool_call":
        return one_line(turn.tool or "call")
    name = FORMS.get(turn.form or "") or SPEAKERS.get(turn.kind, turn.kind)
    return f"{name} (taken back)" if turn.is_taken_back else name


def turn_line(turn: Turn, characters: int = TURN_CHARACTERS) -> str:
    if turn.kind == "compaction":
        dropped = "".join(f"; it dropped “{clip(one_line(q), characters)}”" for q in turn.dropped)
        return f"(the conversation was compacted{dropped})"
    if turn.kind == "interruption":
        return "(the user interrupted)"
    if turn.kind == "rejection":
        return f"(the user refused {_call(turn, characters)})"
    if turn.kind == "tool_error":
        return f"error: {error_excerpt(turn.text, characters)}"
    text = turn.text
    if turn.directory and text.startswith((f"{turn.directory}/", f"{turn.directory}\\")):
        text = "." + text.removeprefix(turn.directory)
    return f"{speaker(turn)}: {clip_middle(one_line(text), characters)}"


def _call(turn: Turn, characters: int) -> str:
    tool = one_line(turn.tool or "a call")
    return f"{tool}: {clip_middle(one_line(turn.call), characters)}" if turn.call else tool


def scene_lines(
    scene: Scene, characters: int = TURN_CHARACTERS, quote_characters: int | None = QUOTE_CHARACTERS
) -> list[str]:
    """The quote is marked `>`, and its call `✗` if that failed.

    Without `quote_characters` it is whole.
    """
    quote = scene.quote or ""
    quote = clip_middle(quote, quote_characters) if quote_characters else quote
    quoted = [f"  > {line}" for line in quote.splitlines() if line.strip()]
    if not scene.turn:
        return quoted
    if scene.turn.kind == "prompt" and one_line(scene.turn.text) != one_line(scene.quote or ""):
        quoted.append(f"    in full, {turn_line(scene.turn, 2 * characters)}")
    failed = scene.turn.call_id if scene.turn.kind in FAILURES else None
    turns = (*scene.before, scene.turn, *scene.after)
    # A refusal's line names its call.
    refused = {turn.call_id for turn in turns if turn.kind == "rejection"} - {failed}
    lines, last = [], None
    for turn in turns:
        if last is not None and turn.offset > last + 1:
            lines.append(f"    … {counted(turn.offset - last - 1, 'more step')}")
        if turn is scene.turn and quoted:
            lines += quoted
        elif turn.event_id not in refused:
            mark = "✗" if turn.event_id == failed else " "
            lines.append(f"  {mark} {turn_line(turn, characters)}")
        last = turn.offset
    return lines


def conversation_lines(turns: Sequence[Turn], is_whole: bool = False) -> Iterator[str]:
    """Unless `is_whole`, long texts are clipped and long runs of calls are counted."""
    answered = {turn.call_id for turn in turns if turn.kind in FAILURES}
    # A call that failed is shown with its error, which parallel calls may have parted from it.
    shown = [turn for turn in turns if is_whole or turn.event_id not in answered]
    for are_calls, group in groupby(shown, lambda turn: turn.kind == "tool_call"):
        run = list(group)
        if is_whole:
            for turn in run:
                yield from _block(turn, turn.text)
        elif are_calls:
            yield from _call_lines(run)
        else:
            for turn in run:
                yield from _brief(turn)


def _call_lines(calls: Sequence[Turn]) -> list[str]:
    lines = [f"    {turn_line(call)}" for call in calls]
    if len(calls) > MAX_CALLS_IN_A_ROW:
        tools = Counter(map(speaker, calls[1:-1]))
        which = ", ".join(f"{count} {tool}" for tool, count in tools.most_common())
        lines[1:-1] = [f"    … {counted(tools.total(), 'more call')}: {which}"]
    return lines


def _brief(turn: Turn) -> Iterator[str]:
    if most := LINES.get(turn.kind):
        lines = [line for line in turn.text.splitlines() if line.strip()]
        if len(lines) > most + 1:
            lines[most // 2 : -most // 2] = [f"… {counted(len(lines) - most, 'more line')}"]
        yield from _block(turn, "\n".join(clip_middle(line, LINE_CHARACTERS) for line in lines))
    elif turn.kind == "compaction":
        yield from _block(turn, "The agent went on from a summary.")
    elif turn.kind == "tool_error":
        yield f"  ✗ {_call(turn, TURN_CHARACTERS)}"
        yield f"      {turn_line(turn, ERROR_CHARACTERS)}"
    else:
        yield f"    {turn_line(turn)}"


def _block(turn: Turn, text: str) -> Iterator[str]:
    """A person's turn or a compaction opens a paragraph, under its time and id."""
    opens = turn.kind in ("prompt", "compaction")
    if opens:
        yield f"\n── {turn.occurred_at:%Y-%m-%d %H:%M}  {one_line(turn.event_id)}"
    indent = "" if opens else "  " if turn.kind == "reply" else "    "
    first, *rest = [line for line in text.splitlines() if line.strip()] or [""]
    yield f"{indent}{speaker(turn)}: {first}"
    yield from (f"{indent}  │ {line}" for line in rest)
    yield from (f"  it dropped: “{one_line(quote)}”" for quote in turn.dropped)
