"""The text that a person reads before a decision."""

from rowen.findings.backtest import describe_backtest, describe_example
from rowen.findings.effects import describe_choice, describe_conflict
from rowen.recall.lines import scene_lines
from rowen.schemas.conversation import Scene
from rowen.schemas.debrief import Correction, Topic
from rowen.schemas.guards import Backtest
from rowen.schemas.views import AgendaFinding
from rowen.text import counted, one_line


def correction_card(correction: Correction) -> str:
    title = one_line(correction.candidate.wording.title)
    return "\n".join([title, one_line(correction.project), *_scene_lines(correction.scene)])


def suggestion_card(topic: Topic) -> str:
    """The line that the agent would be told, above the words that it comes from."""
    finding = topic.finding
    about = f"{finding.id} · {_seen(finding)} · {finding.project}"
    scenes = (line for scene in topic.scenes for line in _scene_lines(scene))
    top = map(one_line, (finding.how_to_apply or finding.title, about))
    return "\n".join([*top, *scenes, *_prevention_lines(finding)])


def _seen(finding: AgendaFinding) -> str:
    return f"{counted(finding.tally, 'time')} in {counted(finding.sessions, 'session')}"


def finding_card(topic: Topic) -> str:
    finding = topic.finding
    lines = [
        f"{finding.id}  {finding.title}",
        f"{finding.class_} · {finding.tier} · {_seen(finding)}",
        f"Why: {finding.why}",
        f"How to apply: {finding.how_to_apply}",
    ]
    if finding.selection_reason:
        lines.append(describe_choice(finding))
    if finding.conflict:
        lines.append(describe_conflict(finding))
    if finding.told:
        told = counted(finding.told, "session")
        lines.append(f"Told to {told}, of which {finding.told_hits} hit it anyway.")
    if finding.needs_check and not topic.offer:
        lines.append(f"Telling is not enough. `rowen show {finding.id}` gives the next step.")
    if finding.has_reopened:
        lines.append(f"It happened again after it was closed ({finding.reason}).")
    lines = list(map(one_line, lines))
    for scene in topic.scenes:
        lines += _scene_lines(scene)
    if offer := topic.offer:
        lines += ["", "A guard for this is ready, and off:", ""]
        lines += guard_lines(offer.guard.definition, offer.backtest)
    return "\n".join([*lines, *_prevention_lines(finding)])


def guard_lines(definition: str, result: Backtest) -> list[str]:
    """What a person reads before turning a guard on: all of it, and what it would have done."""
    lines = [*definition.splitlines(), "", *describe_backtest(result)]
    for example in result.examples:
        lines += ["", *describe_example(example)]
    return [f"  {line}".rstrip() for line in lines]


def _prevention_lines(finding: AgendaFinding) -> list[str]:
    if not finding.prevention:
        return []
    return [
        f"\nIt recurred across {finding.compactions} compactions. "
        "A draft prevention, which Rowen will not apply:",
        f"  {one_line(finding.prevention)}",
    ]


def _scene_lines(scene: Scene) -> list[str]:
    day = f"{scene.occurred_at:%Y-%m-%d}" if scene.occurred_at else "undated"
    return ["", f"  {day}  session {one_line(scene.session_id or 'unknown')}", *scene_lines(scene)]
