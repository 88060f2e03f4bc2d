"""The checks that every candidate must pass, whoever proposed it."""

import re

from msgspec.structs import replace

from rowen.privacy.leaks import LeakCheck
from rowen.schemas.events import Event
from rowen.schemas.findings import Candidate, Outcome, Wording
from rowen.schemas.lineage import Lineage
from rowen.text.quotes import find_quote

NO_WORDS = Wording("", "", "")
COPIED_WORDS = 8


def checked(candidate: Candidate, lineage: Lineage, leaks: LeakCheck) -> Candidate:
    """The candidate with its exact quote, or emptied of text and marked with why it fails."""
    event = lineage.by_id[candidate.event_id]
    quote = find_quote(candidate.quote, event.text)
    others = (quote, candidate.cause, candidate.failed_program or "", *candidate.failed_words)
    if names_private_token(candidate.wording, leaks) or leaks.finds(*others):
        return dropped(candidate, "leak")
    if not quote or not _can_be_evidence(event, candidate, lineage):
        return dropped(candidate, "unsupported")
    candidate.quote = quote
    if event.form == "instruction":
        candidate.class_ = "injection-attempt"
    if candidate.class_ == "compact-delta":
        # The loss happened at the compaction, however long before it the words were said.
        compaction = lineage.compactions.get(candidate.compact_event_id or "")
        if not compaction or event.entry_id in compaction.details.preserved:
            return dropped(candidate, "unsupported")
        candidate.occurred_at = compaction.occurred_at
    if candidate.origin == "model" and event.kind in ("tool_result", "tool_error"):
        candidate.wording = without_copied_output(candidate.wording, event.text)
    return candidate


def _can_be_evidence(event: Event, candidate: Candidate, lineage: Lineage) -> bool:
    if event.kind == "prompt" or candidate.class_ in ("correction", "compact-delta"):
        return lineage.is_typed_turn(event)
    return event.form == "handover" or event.kind not in ("thinking", "notice")


def names_private_token(wording: Wording, leaks: LeakCheck) -> bool:
    return leaks.finds(wording.title, wording.why, wording.how_to_apply)


def dropped(candidate: Candidate, outcome: Outcome) -> Candidate:
    unhinted = replace(candidate, failed_program=None, failed_words=[], sign_of_fix="")
    return replace(unhinted, cause="", quote="", wording=NO_WORDS, outcome=outcome)


def without_copied_output(wording: Wording, output: str) -> Wording:
    """Advice that a model copied from a tool's output is recorded, but not given to an agent."""
    advice = _word_runs(wording.title) | _word_runs(wording.how_to_apply)
    return replace(wording, instructive=False) if advice & _word_runs(output) else wording


def _word_runs(text: str) -> set[tuple[str, ...]]:
    words = re.findall(r"\w+", text.casefold())
    return {tuple(words[at : at + COPIED_WORDS]) for at in range(len(words) - COPIED_WORDS + 1)}
