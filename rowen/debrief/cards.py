"""The text that a person reads before each decision."""

from rowen.findings.effects import describe_choice
from rowen.schemas.debrief import Correction, Scene, Topic, Turn
from rowen.text import clip_middle, counted, one_line

TURN_CHARACTERS, QUOTE_CHARACTERS = 160, 600
SPEAKERS = {"prompt": "user", "reply": "agent", "tool_error": "error", "tool_result": "result"}


def heading(item: Topic | Correction) -> str:
    """The name of the cluster that an item is in."""
    if isinstance(item, Correction):
        return "Corrections seen in one session"
    finding = item.finding
    goal = f", goal {finding.goal_id}" if finding.goal_id else ""
    part = "Wins" if finding.status == "win" else "Open findings"
    return one_line(f"{part} of {finding.project}{goal}")


def card(item: Topic | Correction) -> str:
    return "\n".join(_topic_lines(item) if isinstance(item, Topic) else _correction_lines(item))


def _topic_lines(topic: Topic) -> list[str]:
    finding = topic.finding
    seen = f"{counted(finding.tally, 'time')} in {counted(finding.sessions, 'session')}"
    lines = [
        f"{finding.id}  {finding.title}",
        f"{finding.class_} · {finding.tier} · {seen}",
        f"Why: {finding.why}",
        f"How to apply: {finding.how_to_apply}",
    ]
    if finding.selection_reason:
        lines.append(describe_choice(finding))
    if finding.told:
        warning = " It needs a check or a fix." if finding.needs_check else ""
        told = counted(finding.told, "session")
        lines.append(f"Told to {told}, of which {finding.told_hits} hit it anyway.{warning}")
    if finding.has_reopened:
        lines.append(f"It happened again after it was closed ({finding.reason}).")
    lines = list(map(one_line, lines))
    for scene in topic.scenes:
        lines += _scene_lines(scene)
    if finding.prevention:
        lines += [
            f"\nIt recurred across {finding.compactions} compactions. "
            "A draft prevention, which Rowen will not apply:",
            f"  {one_line(finding.prevention)}",
        ]
    return lines


def _correction_lines(correction: Correction) -> list[str]:
    title = one_line(correction.candidate.wording.title)
    return [title, one_line(correction.project), *_scene_lines(correction.scene)]


def _scene_lines(scene: Scene) -> list[str]:
    day = f"{scene.occurred_at:%Y-%m-%d}" if scene.occurred_at else "undated"
    quote = clip_middle(scene.quote or "", QUOTE_CHARACTERS)
    return [
        "",
        f"  {day}  session {one_line(scene.session_id or 'unknown')}",
        *map(_turn_line, scene.before),
        *(f"  > {line}" for line in quote.splitlines() if line.strip()),
        *map(_turn_line, scene.after),
    ]


def _turn_line(turn: Turn) -> str:
    speaker = turn.tool if turn.kind == "tool_call" else SPEAKERS.get(turn.kind, turn.kind)
    return f"    {speaker}: {clip_middle(one_line(turn.text), TURN_CHARACTERS)}"
