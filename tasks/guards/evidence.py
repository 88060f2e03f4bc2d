"""What a model is shown of a project, and of the sessions that taught a lesson."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import takewhile

from rowen.findings.replay import Moment
from rowen.guards.acts import Act
from rowen.register.replaying import Telling
from rowen.tasks.harvest.detectors.commands import PROBES, VIEWERS
from rowen.text import clip, clip_middle, one_line

USUAL = {"run": 45, "edit": 30, "skill": 12, "agent": 8, "tool": 12}
LINES_BEFORE, LINES_AFTER, LAST_CALLS = 11, 6, 2
WORDS_CHARACTERS, MESSAGE_CHARACTERS, ACT_CHARACTERS = 900, 220, 100
SUBCOMMAND = re.compile(r"-m|[a-z][\w:-]*")
LOOKS_AROUND = re.compile(
    r"git (?:status|diff|log|show)\b|(?:cd|echo|printf|sleep|sort|true|wc|sed -n)\b"
)
STOP = "(the agent ends its turn)"


def describe_habits(sessions: Iterable[Sequence[Moment]]) -> str:
    """The commonest acts of each kind, with the number of sessions that have them."""
    counts: Counter[tuple[str, str]] = Counter()
    total = 0
    for moments in sessions:
        total += 1
        counts.update({(act.kind, _habit(act)) for one in moments for act in _deeds(one.acts)})
    ranked = sorted(counts, key=lambda habit: (-counts[habit], habit))
    lines = [f"Sessions: {total}. Each act is followed by the number that have it."]
    for kind, most in USUAL.items():
        usual = [habit for habit in ranked if habit[0] == kind][:most]
        if usual:
            lines.append(f"{kind}: " + "; ".join(f"{one[1]} ({counts[one]})" for one in usual))
    return "\n".join(lines)


def _habit(act: Act) -> str:
    """A command without its operands, or a path without its file's name."""
    habit = act.subject
    if act.kind == "run":
        program, *words = habit.split() or [""]
        habit = " ".join([program, *takewhile(SUBCOMMAND.fullmatch, words[:2])])
    elif act.kind == "edit" and "/" in habit:
        *folders, name = habit.split("/")
        ending = name[name.rindex(".") :] if "." in name else ""
        habit = "/".join([*folders[:2], f"**/*{ending}"])
    return clip(habit, ACT_CHARACTERS)


def _deeds(acts: Sequence[Act]) -> list[Act]:
    """Without the acts that only look around, or that name a tool whose act is there already."""
    return [
        act
        for act in acts
        if act.kind != "read"
        and not (act.kind == "tool" and len(acts) > 1)
        and not (act.kind == "run" and _only_looks(act.subject))
    ]


def _only_looks(command: str) -> bool:
    return command.partition(" ")[0] in PROBES | VIEWERS or bool(LOOKS_AROUND.match(command))


def describe_telling(telling: Telling, moments: Sequence[Moment]) -> str:
    """The person's words, among what the agent did before and after them."""
    cited = (at for at, one in enumerate(moments) if one.step.event_id == telling.event_id)
    if (at := next(cited, None)) is None:
        return ""
    before, step = moments[:at], moments[at].step
    calls = [one for one in before if one.step.kind == "tool_call" and one.acts]
    # What a person objects to may be the very way in which the agent looked around.
    last = [_act_line(one.acts[0], with_text=True) for one in calls[-LAST_CALLS:]]
    replies = [one.step.text for one in before if one.step.kind == "reply"]
    lines = _act_lines(reversed(before), LINES_BEFORE, backwards=True)
    lines += [f"last call: {line}" for line in last]
    lines += [f"agent: {clip_middle(one_line(text), MESSAGE_CHARACTERS)}" for text in replies[-1:]]
    if step.branch:
        lines.append(f"(on the branch {step.branch})")
    if step.kind == "prompt":
        lines.append(f"PERSON: {clip_middle(one_line(step.text), WORDS_CHARACTERS)}")
    return "\n".join([*lines, *_act_lines(moments[at + 1 :], LINES_AFTER)])


def _act_lines(moments: Iterable[Moment], most: int, backwards: bool = False) -> list[str]:
    """The nearest acts, with one of each habit in a turn, in the order in which they happened."""
    lines: list[str] = []
    seen: set[tuple[str, str]] = set()
    for moment in moments:
        if moment.last_message is not None and lines[-1:] != [STOP]:
            lines.append(STOP)
            seen.clear()
        if moment.step.action in ("read", "search"):
            continue
        for act in _deeds(moment.acts)[:: -1 if backwards else 1]:
            if (act.kind, _habit(act)) not in seen:
                seen.add((act.kind, _habit(act)))
                lines.append(_act_line(act))
        if len(lines) >= most:
            break
    return lines[:most][:: -1 if backwards else 1]


def _act_line(act: Act, with_text: bool = False) -> str:
    line = f"{act.kind} {clip(one_line(act.subject), ACT_CHARACTERS)}"
    if with_text and act.kind == "edit" and act.text:
        line += f", adding: {clip(one_line(act.text), ACT_CHARACTERS)}"
    return line
