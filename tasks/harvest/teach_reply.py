"""Applying a reply of the teaching pass. What the lifecycle forbids is not done."""

from collections import Counter

from msgspec.structs import replace

from rowen.findings.lifecycle import Findings
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.register import findings as stored
from rowen.register.candidates import add_candidates, save_candidates
from rowen.register.selection import add_opposites
from rowen.register.turns import mark_as_noise, refile_candidates
from rowen.schemas.findings import EVERYWHERE, Candidate, Class, Finding, Wording
from rowen.schemas.replies import TEXT_CHARACTERS, TITLE_CHARACTERS, Teaching, Teachings
from rowen.schemas.turns import TypedTurn
from rowen.tasks.harvest.check import dropped, without_copied_output
from rowen.tasks.harvest.teach_request import KnownLesson, TurnBatch
from rowen.text import clip, one_line
from rowen.text.polarity import are_opposed
from rowen.text.quotes import find_quote
from rowen.text.similarity import terms

CONFIDENCE = {"stated": 1.0, "clear": 0.9, "maybe": 0.6}
CAUSE_TERMS = 8
WHY = "A person asked for this, and it holds beyond the task at hand."
BARE_CORRECTION = Wording("The user corrects the agent", "", "", "task", instructive=False)


class Filer:
    """Files what a model made of one batch."""

    def __init__(self, batch: TurnBatch, findings: Findings, leaks: LeakCheck) -> None:
        self.batch, self.findings, self.leaks = batch, findings, leaks
        self.decided = stored.decided_ids(findings.db)
        self.filed: dict[str, Candidate] = {}
        self.outcomes: list[str | None] = []
        self.withdrawn = 0

    def apply(self, reply: Teachings) -> None:
        for lesson in sorted(reply.lessons, key=lambda lesson: lesson.action == "withdraw"):
            if lesson.action == "withdraw":
                self._withdraw(lesson)
            else:
                self._file(lesson, reply.corrections)
        turns = filter(None, map(self.batch.numbered.get, reply.corrections))
        bare = [self._bare_correction(turn) for turn in turns if turn.event_id not in self.filed]
        add_candidates(self.findings.db, bare)
        self.findings.save()

    def _shown(self, name: str | None) -> KnownLesson | None:
        return self.batch.lessons.get((name or "").strip().upper())

    def _known(self, name: str | None) -> Finding | None:
        """The finding as it is now: a person may have changed it while the model was answering."""
        known = self._shown(name)
        return self.findings.get(known.finding.id) if known else None

    def _withdraw(self, lesson: Teaching) -> None:
        finding = self._known(lesson.known)
        # To withdraw a lesson that has just been absorbed must not take its heir.
        shown = self._shown(lesson.known)
        if finding and shown and finding.id == shown.finding.id and finding.id not in self.decided:
            self.findings.save()
            mark_as_noise(self.findings.db, finding.id)
            self.findings.withdraw(finding, "a model read it among its turns, and found no lesson")
            self.withdrawn += 1

    def _file(self, lesson: Teaching, corrections: list[int]) -> None:
        known = self._known(lesson.known) if lesson.action != "new" else None
        if not (wording := self._wording(lesson, known)):
            self.outcomes.append("unsupported")
            return
        if self.leaks.finds(wording.how_to_apply):
            self.outcomes.append("leak")
            return
        evidence = self._evidence(lesson, wording, corrections)
        is_reversal = known and (
            lesson.action == "reverse"
            or are_opposed(wording.how_to_apply, known.wording.how_to_apply)
        )
        finding = None if is_reversal else known or self._decided_holder(evidence)
        # Only a person's checked words can bring a lesson about, or make a guess a rule.
        if not evidence and not (
            finding and (finding.wording.instructive or not wording.instructive)
        ):
            return
        if finding is None:
            # It would have no evidence of its own, and bring back what a person has settled.
            if len(self._decided_holders(evidence)) == len(evidence):
                return
            finding = self.findings.open(self.batch.project, evidence[0], wording, "agent-reviewed")
        elif finding.project != EVERYWHERE:
            self.findings.review(finding, wording, "a model read it among the project's turns")
        if known and is_reversal:
            add_opposites(self.findings.db, known.id, finding.id)
        for candidate in evidence:
            self._add_occurrence(finding, candidate)
        save_candidates(self.findings.db, evidence)
        for other in filter(None, map(self._known, lesson.absorbs)):
            if other is not known and not are_opposed(
                other.wording.how_to_apply, wording.how_to_apply
            ):
                self.findings.absorb(other, finding, "a model found one lesson")

    def _wording(self, lesson: Teaching, known: Finding | None) -> Wording | None:
        is_sure = lesson.strength != "maybe"
        rule = clip(one_line(without_home_paths(lesson.rule or "")), TEXT_CHARACTERS)
        is_told = known and known.tier != "automatic" and known.wording.instructive
        if known and (lesson.action == "repeat" or (not rule and lesson.action != "reverse")):
            wording = replace(known.wording, instructive=bool(is_told) or is_sure)
        elif rule:
            wording = Wording(clip(rule, TITLE_CHARACTERS), WHY, rule, instructive=is_sure)
        else:
            return None
        # The agent's words may repeat anything that it has read.
        agents_words = "\n".join(turn.before or "" for turn in self.batch.turns)
        typed = "\n".join(turn.text for turn in self.batch.numbered.values())
        if known and known.wording.instructive:
            typed += f"\n{known.wording.how_to_apply}"  # An agent echoes what it is told.
        is_typed = not without_copied_output(replace(wording, instructive=True), typed).instructive
        return wording if is_typed else without_copied_output(wording, agents_words)

    def _evidence(
        self, lesson: Teaching, wording: Wording, corrections: list[int]
    ) -> list[Candidate]:
        """A candidate for each cited turn that holds its quote, oldest first."""
        evidence = []
        for cited in lesson.turns:
            turn = self.batch.numbered.get(cited.turn)
            quote = find_quote(cited.quote, turn.text) if turn else None
            if not (turn and quote) or self.leaks.finds(quote):
                self.outcomes.append("leak" if quote else "unsupported")
            elif turn.event_id not in self.filed:
                class_: Class = "correction" if cited.turn in corrections else "instruction"
                candidate = _candidate(turn, class_, quote, wording, CONFIDENCE[lesson.strength])
                candidate.standing = lesson.strength == "stated"
                evidence.append(self.filed.setdefault(turn.event_id, candidate))
        return sorted(evidence, key=lambda candidate: candidate.occurred_at)

    def _decided_holders(self, evidence: list[Candidate]) -> list[str]:
        holders = filter(None, map(self.findings.holder, evidence))
        return [holder.id for holder in holders if holder.id in self.decided]

    def _decided_holder(self, evidence: list[Candidate]) -> Finding | None:
        """The finding that a person has decided on, if it has half of these turns already."""
        counts = Counter(self._decided_holders(evidence))
        best = max(counts, key=counts.__getitem__, default=None)
        return self.findings.get(best) if best and 2 * counts[best] >= len(evidence) else None

    def _add_occurrence(self, finding: Finding, candidate: Candidate) -> None:
        """A model that has read a turn among the others knows best what it is evidence of."""
        holder = self.findings.holder(candidate)
        if holder and holder is not finding and holder.id not in self.decided:
            self.findings.release(candidate)
            refile_candidates(self.findings.db, candidate.event_id, finding.id)
            stored.mark_outdated(self.findings.db, [holder.id])
        self.findings.add_occurrence(finding, candidate, "stacked")
        self.outcomes.append(candidate.outcome)

    def _bare_correction(self, turn: TypedTurn) -> Candidate:
        quote = turn.text.strip().partition("\n")[0][:TEXT_CHARACTERS]
        candidate = _candidate(turn, "correction", quote, BARE_CORRECTION, 0.1)
        candidate.cause, candidate.outcome = f"turn:{turn.event_id}", "waiting"
        return dropped(candidate, "leak") if self.leaks.finds(quote) else candidate


def _candidate(
    turn: TypedTurn, class_: Class, quote: str, wording: Wording, confidence: float
) -> Candidate:
    return Candidate(
        event_id=turn.event_id,
        session_id=turn.session_id,
        occurred_at=turn.occurred_at,
        class_=class_,
        cause="taught:" + "-".join(terms(wording.how_to_apply)[:CAUSE_TERMS]),
        origin="model",
        quote=quote,
        wording=wording,
        confidence=confidence,
    )
