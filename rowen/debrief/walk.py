"""Walking a person through an agenda, one card at a time. No lock is held while they think."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from rowen.dialogue import Person
from rowen.errors import RowenError
from rowen.findings import decisions
from rowen.findings.decisions import Change, recorded, undo
from rowen.findings.effects import describe_choice
from rowen.register.queries import full_id, list_findings
from rowen.register.store import Register
from rowen.schemas.debrief import Agenda, Correction, Scene, Topic, Turn
from rowen.schemas.findings import Finding
from rowen.text import clip_middle, counted, one_line
from rowen.text.similarity import terms

FINDING_KEYS = {"p": "promote", "c": "close", "m": "misfile", "e": "edit", "g": "merge"}
CORRECTION_KEYS = {"r": "make a rule", "d": "dismiss"}
MOVES = {"s": "skip", "n": "next group", "u": "undo", "q": "quit"}
DONE = {
    "p": "promoted",
    "c": "closed",
    "m": "misfiled",
    "e": "edited",
    "g": "merged",
    "r": "made a rule",
    "d": "dismissed",
}
MAX_MERGE_TARGETS = 9
TURN_CHARACTERS, QUOTE_CHARACTERS = 160, 600
SPEAKERS = {"prompt": "user", "reply": "agent", "tool_error": "error", "tool_result": "result"}


class Step(NamedTuple):
    position: int
    key: str
    change: Change | None = None
    """None for a skip."""


class Debrief:
    def __init__(self, register: Register, person: Person, agenda: Agenda) -> None:
        self.register = register
        self.person = person
        self.items: list[Topic | Correction] = [*agenda.findings, *agenda.wins, *agenda.corrections]
        self.position = 0
        self.steps: list[Step] = []

    def run(self) -> Counter[str]:
        """How many of each decision stand at the end."""
        while True:
            key = self.ask()
            if key == "q":
                return Counter(DONE[step.key] for step in self.steps if step.change)
            try:
                self.act(key)
            except RowenError as error:
                self.person.show(str(error))

    def ask(self) -> str:
        moves = {key: move for key, move in MOVES.items() if key != "u" or self.steps}
        if self.position == len(self.items):
            # A slip on the last item must be as easy to take back as any other.
            can_undo = self.steps and self.steps[-1].change
            last_moves = {key: MOVES[key] for key in "uq"}
            return self.person.choose("\nThat was the last.", last_moves) if can_undo else "q"
        item = self.items[self.position]
        if not self.position or heading(item) != heading(self.items[self.position - 1]):
            self.person.show(f"\n== {heading(item)} ==")
        self.person.show(f"\n({self.position + 1}/{len(self.items)}) {card(item)}\n")
        keys = FINDING_KEYS if isinstance(item, Topic) else CORRECTION_KEYS
        return self.person.choose("Decide:", keys | moves)

    def act(self, key: str) -> None:
        if key == "u":
            step = self.steps.pop()
            if step.change:
                undo(self.register, step.change)
                self.person.show("Undone.")
            self.position = step.position
            return
        item = self.items[self.position]
        if key in MOVES:
            self.steps.append(Step(self.position, key))
            rest = self.items[self.position :]
            self.position += 1 if key == "s" else sum(heading(one) == heading(item) for one in rest)
        elif change := (
            self.decide_finding(key, item)
            if isinstance(item, Topic)
            else self.decide_correction(key, item)
        ):
            self.steps.append(Step(self.position, key, change))
            self.position += 1
            self.person.show(f"Saved: {DONE[key]}.")

    def decide_finding(self, key: str, topic: Topic) -> Change | None:
        """None if the person backs out."""
        register, finding = self.register, topic.finding
        with register.read() as db:
            finding_id = full_id(db, finding.id)
        if finding_id != finding.id:
            raise RowenError(f"This was merged into {finding_id} meanwhile. Skip it.")

        def record(decision: Callable[..., Finding], *details: str) -> Change:
            return recorded(register, decision, finding_id, *details, finding_ids=[finding_id])

        if key == "p":
            return record(decisions.promote)
        if key == "e":
            now = {"Title": finding.title, "Why": finding.why, "How to apply": finding.how_to_apply}
            words = [self.person.write(question, text) for question, text in now.items()]
            return record(decisions.edit, *words)
        if key == "g":
            return self.merge(topic)
        reason = self.person.write("Reason (none to go back)")
        decision = decisions.close if key == "c" else decisions.misfile
        return record(decision, reason) if reason else None

    def merge(self, topic: Topic) -> Change | None:
        """Offers the project's other findings, those with most words in common first."""
        register, finding = self.register, topic.finding
        with register.read() as db:
            siblings = list_findings(db, None, finding.project)
        words = {one.id: set(terms(f"{one.title} {one.how_to_apply}")) for one in siblings}
        others = [one for one in siblings if one.id != finding.id]
        if not others:
            raise RowenError("This project has no other finding to merge it into.")
        others.sort(key=lambda one: -len(words[one.id] & words.get(finding.id, set())))
        for one in others[:MAX_MERGE_TARGETS]:
            self.person.show(one_line(f"{one.id}  {one.title} ({one.status})"))
        if not (start := self.person.write("Merge into (the start of an id; none to go back)")):
            return None
        with register.read() as db:
            heir_id = full_id(db, start)
        ids = [finding.id, heir_id]
        return recorded(register, decisions.merge, ids, heir_id, finding_ids=ids)

    def decide_correction(self, key: str, correction: Correction) -> Change:
        register, project, candidate = self.register, correction.project, correction.candidate
        cause = (project, candidate.cause)
        if key == "d":
            return recorded(register, decisions.dismiss, project, candidate, cause=cause)
        rule = self.person.write("The rule, in one line", candidate.wording.how_to_apply)
        return recorded(register, decisions.make_rule, project, candidate, rule, cause=cause)


def heading(item: Topic | Correction) -> str:
    """The name of the cluster that an item is in."""
    if isinstance(item, Correction):
        return "Corrections seen in one session"
    finding = item.finding
    goal = f", goal {finding.goal_id}" if finding.goal_id else ""
    part = "Wins" if finding.status == "win" else "Open findings"
    return one_line(f"{part} of {finding.project}{goal}")


def card(item: Topic | Correction) -> str:
    """The text that a person reads before a decision."""
    if isinstance(item, Correction):
        title = one_line(item.candidate.wording.title)
        return "\n".join([title, one_line(item.project), *_scene_lines(item.scene)])
    finding = item.finding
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
    for scene in item.scenes:
        lines += _scene_lines(scene)
    if finding.prevention:
        lines += [
            f"\nIt recurred across {finding.compactions} compactions. "
            "A draft prevention, which Rowen will not apply:",
            f"  {one_line(finding.prevention)}",
        ]
    return "\n".join(lines)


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
