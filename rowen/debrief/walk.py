"""Walking a person through an agenda, one card at a time. No lock is held while they think."""

from collections import Counter
from typing import Literal, NamedTuple

from rowen.debrief.agenda import (
    MAX_SUGGESTIONS,
    add_offers,
    add_scenes,
    best_suggestions,
    merge_targets,
)
from rowen.debrief.cards import correction_card, finding_card, suggestion_card
from rowen.debrief.steps import ACCEPTED, DISMISSED, Deciding, GuardChange, take_back
from rowen.dialogue import Person
from rowen.errors import RowenError
from rowen.findings import decisions
from rowen.findings.effects import project_name
from rowen.findings.guards import turn_on
from rowen.register.queries import full_id
from rowen.register.store import Register
from rowen.schemas.debrief import Agenda, Correction, Topic
from rowen.schemas.decisions import Decision
from rowen.schemas.findings import EVERYWHERE
from rowen.schemas.guards import StoredGuard
from rowen.schemas.views import AgendaFinding
from rowen.text import one_line

Kind = Literal["conflict", "suggestion", "everywhere", "finding", "correction"]
FINDING_KEYS = {"p": "promote", "c": "close", "m": "misfile", "e": "edit", "g": "merge"}
KEYS: dict[Kind, dict[str, str]] = {
    "conflict": FINDING_KEYS | {"p": "keep this rule"},
    # A suggestion is a finding, so those keys work too, though the menu leaves them out.
    "suggestion": {"a": "accept", "r": "reword", "d": "dismiss"} | dict.fromkeys(FINDING_KEYS, ""),
    "everywhere": {"a": "accept for everywhere", "r": "reword and accept", "d": "decline"},
    "finding": FINDING_KEYS,
    "correction": {"r": "make a rule", "d": "dismiss"},
}
TURN_ON = {"o": "turn the guard on"}
MOVES = {"s": "skip", "n": "next group", "u": "undo", "q": "quit"}
DONE = {"p": "promoted", "c": "closed", "m": "misfiled", "e": "edited", "g": "merged"}
DONE_BY_KIND: dict[Kind, dict[str, str]] = {
    "conflict": {"p": "kept"},
    "suggestion": {"a": "accepted", "r": "accepted", "d": "dismissed"},
    "everywhere": {"a": "accepted for everywhere", "r": "accepted for everywhere", "d": "declined"},
    "correction": {"r": "made a rule", "d": "dismissed"},
}
MAX_MERGE_TARGETS = 9


class Item(NamedTuple):
    kind: Kind
    subject: Topic | Correction


class Step(NamedTuple):
    position: int
    done: str | None = None
    """None for a skip."""
    change: Decision | GuardChange | None = None


def review_suggestions(
    register: Register, person: Person, project: str | None = None, most: int = MAX_SUGGESTIONS
) -> Counter[str]:
    """A debrief of the best suggestions alone. If there are none, it asks nothing."""
    with register.read() as db:
        agenda = best_suggestions(db, project, most)
    return Debrief(register, person, agenda).run()


class Debrief:
    def __init__(self, register: Register, person: Person, agenda: Agenda) -> None:
        self.register = Deciding(register)
        self.person = person
        self.items = [
            *(Item("conflict", one) for one in agenda.conflicts),
            *(Item("suggestion", one) for one in agenda.suggestions),
            *(Item("everywhere", one) for one in agenda.everywhere),
            *(Item("finding", one) for one in (*agenda.findings, *agenda.wins)),
            *(Item("correction", one) for one in agenda.corrections),
        ]
        self.position = 0
        self.steps: list[Step] = []

    def run(self) -> Counter[str]:
        """How many of each decision stand at the end."""
        while True:
            key = self.ask()
            if key == "q":
                return Counter(step.done for step in self.steps if step.done)
            try:
                self.act(key)
            except RowenError as error:
                self.person.show(str(error))

    def ask(self) -> str:
        moves = {key: move for key, move in MOVES.items() if key != "u" or self.steps}
        if self.position == len(self.items):
            # A slip on the last item must be as easy to take back as any other.
            can_undo = self.steps and self.steps[-1].done
            last_moves = {key: MOVES[key] for key in "uq"}
            return self.person.choose("\nThat was the last.", last_moves) if can_undo else "q"
        item = self.items[self.position]
        if not self.position or heading(item) != heading(self.items[self.position - 1]):
            self.person.show(f"\n== {heading(item)} ==")
        self.person.show(f"\n({self.position + 1}/{len(self.items)}) {self.card(item)}\n")
        offered = TURN_ON if offered_guard(item) else {}
        return self.person.choose("Decide:", offered | KEYS[item.kind] | moves)

    def card(self, item: Item) -> str:
        if isinstance(item.subject, Correction):
            return correction_card(item.subject)
        with self.register.read() as db:
            add_scenes(db, [item.subject])
            if item.kind == "finding":
                add_offers(db, [item.subject])
        is_suggested = item.kind in ("suggestion", "everywhere")
        return (suggestion_card if is_suggested else finding_card)(item.subject)

    def act(self, key: str) -> None:
        if key == "u":
            step = self.steps.pop()
            if step.change:
                take_back(self.register, step.change)
                self.person.show("Undone.")
            self.position = step.position
            return
        item = self.items[self.position]
        if key in MOVES:
            self.steps.append(Step(self.position))
            rest = self.items[self.position :]
            self.position += 1 if key == "s" else sum(heading(one) == heading(item) for one in rest)
            return
        if key in TURN_ON and (guard := offered_guard(item)):
            change = GuardChange(guard, turn_on(self.register, guard.id, guard.project))
            self.steps.append(Step(self.position, "guarded", change))
            self.position += 1
            self.person.show(f"Saved: {guard.id} is on. `rowen guard off {guard.id}` turns it off.")
            return
        self.register.decision = None
        if self.decide(key, item):
            done = (DONE | DONE_BY_KIND.get(item.kind, {}))[key]
            self.steps.append(Step(self.position, done, self.register.decision))
            self.position += 1
            self.person.show(f"Saved: {done}.")

    def decide(self, key: str, item: Item) -> bool:
        """False if the person backs out."""
        if isinstance(item.subject, Correction):
            self.decide_correction(key, item.subject)
            return True
        finding = item.subject.finding
        with self.register.read() as db:
            finding_id = full_id(db, finding.id)
        if finding_id != finding.id:
            raise RowenError(f"This was merged into {finding_id} meanwhile. Skip it.")
        if key in FINDING_KEYS:
            return self.decide_finding(key, finding)
        self.decide_suggestion(key, finding, EVERYWHERE if item.kind == "everywhere" else None)
        return True

    def decide_suggestion(self, key: str, finding: AgendaFinding, project: str | None) -> None:
        """`project` is where it would move to."""
        if key == "r":
            rule = self.person.write("The rule, in one line", finding.how_to_apply)
            decisions.edit(self.register, finding.id, how_to_apply=rule, project=project)
        elif key == "a" and project:
            decisions.edit(self.register, finding.id, project=project)
        elif key == "a":
            decisions.promote(self.register, finding.id, ACCEPTED)
        elif project:
            decisions.keep_to_project(self.register, finding.id)
        else:
            decisions.misfile(self.register, finding.id, DISMISSED)

    def decide_finding(self, key: str, finding: AgendaFinding) -> bool:
        if key == "g":
            return self.merge(finding)
        if key == "p":
            decisions.promote(self.register, finding.id)
        elif key == "e":
            now = {"Title": finding.title, "Why": finding.why, "How to apply": finding.how_to_apply}
            words = [self.person.write(question, text) for question, text in now.items()]
            decisions.edit(self.register, finding.id, *words)
        elif reason := self.person.write("Reason (none to go back)"):
            (decisions.close if key == "c" else decisions.misfile)(
                self.register, finding.id, reason
            )
        else:
            return False
        return True

    def merge(self, finding: AgendaFinding) -> bool:
        with self.register.read() as db:
            others = merge_targets(db, finding, with_ended=True)
        if not others:
            raise RowenError("This project has no other finding to merge it into.")
        for one in others[:MAX_MERGE_TARGETS]:
            self.person.show(one_line(f"{one.finding_id}  {one.title} ({one.status})"))
        if not (start := self.person.write("Merge into (the start of an id; none to go back)")):
            return False
        decisions.merge(self.register, [finding.id], start)
        return True

    def decide_correction(self, key: str, correction: Correction) -> None:
        project, candidate = correction.project, correction.candidate
        if key == "d":
            decisions.dismiss(self.register, project, candidate)
        else:
            rule = self.person.write("The rule, in one line", candidate.wording.how_to_apply)
            decisions.make_rule(self.register, project, candidate, rule)


def offered_guard(item: Item) -> StoredGuard | None:
    offer = item.subject.offer if isinstance(item.subject, Topic) else None
    return offer.guard if offer else None


def heading(item: Item) -> str:
    """The name of the group that an item is in."""
    if isinstance(item.subject, Correction):
        return "Corrections seen in one session"
    if item.kind == "conflict":
        return "Conflicts"
    if item.kind == "everywhere":
        return "Taught in more than one project, and suggested for everywhere"
    finding = item.subject.finding
    if item.kind == "suggestion":
        return one_line(f"Suggested for {finding.project}")
    goal = f", goal {finding.goal_id}" if finding.goal_id else ""
    part = "Wins" if finding.status == "win" else "Open findings"
    return one_line(f"{part} of {project_name(finding.project)}{goal}")
