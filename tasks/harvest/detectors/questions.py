"""Questions that an unattended agent wanted to ask, and was not allowed to."""

from collections.abc import Iterator

from rowen.privacy.leaks import without_home_paths
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.text import clip
from rowen.text.similarity import terms

TITLE_CHARACTERS, CAUSE_TERMS = 100, 12


def blocked_questions(lineage: Lineage) -> Iterator[Candidate]:
    """Each opens a finding at once, because only a person can supply the answer."""
    for event in lineage.main:
        if event.kind == "blocked_question" and event.text:
            question = event.text.partition("\n")[0]
            wording = Wording(
                title=clip(f"The agent had to guess: {question}", TITLE_CHARACTERS),
                why="It asked during a managed goal session, where nobody is there to answer.",
                how_to_apply="Settle this in the goal or the roadmap before the session starts.",
                instructive=False,
            )
            cause = "-".join(terms(without_home_paths(question))[:CAUSE_TERMS]) or "question"
            yield lineage.candidate(
                event, "blocked-question", cause, event.text, wording, standing=True
            )
