"""Walking a person through an agenda. No lock is held while they think."""

from collections import Counter
from collections.abc import Callable
from typing import NamedTuple

from rowen.debrief.cards import card, heading
from rowen.dialogue import Person
from rowen.errors import RowenError
from rowen.findings import decisions
from rowen.findings.undo import Change, recorded, undo
from rowen.register.queries import full_id, list_findings
from rowen.register.store import Register
from rowen.schemas.debrief import Agenda, Correction, Topic
from rowen.schemas.findings import Finding
from rowen.text import one_line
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
            return recorded(
                register, lambda: decision(register, finding_id, *details), [finding_id]
            )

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
        return recorded(register, lambda: decisions.merge(register, ids, heir_id), ids)

    def decide_correction(self, key: str, correction: Correction) -> Change:
        register, project, candidate = self.register, correction.project, correction.candidate
        cause = (project, candidate.cause)
        if key == "d":
            return recorded(
                register, lambda: decisions.dismiss(register, project, candidate), cause=cause
            )
        rule = self.person.write("The rule, in one line", candidate.wording.how_to_apply)
        return recorded(
            register, lambda: decisions.make_rule(register, project, candidate, rule), cause=cause
        )
