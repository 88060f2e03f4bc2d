"""Running every detector over a lineage. The two shortest detectors are here too."""

from collections.abc import Iterator

from rowen.agents.signs import instruction_in
from rowen.privacy.leaks import without_home_paths
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.compactions import compaction_losses
from rowen.tasks.harvest.detectors.friction import friction, retry_loops
from rowen.tasks.harvest.detectors.quoting import line_at
from rowen.tasks.harvest.detectors.subagents import subagent_grinds
from rowen.tasks.harvest.detectors.taught import taught
from rowen.tasks.harvest.detectors.turns import split_turns
from rowen.text import clip
from rowen.text.similarity import terms

SOURCES = {
    "web": "a web page",
    "read": "a file",
    "search": "a file",
    "shell": "a command's output",
    "delegate": "a subagent's report",
}

TITLE_CHARACTERS, CAUSE_TERMS = 100, 12


def detect(lineage: Lineage) -> list[Candidate]:
    """Later events may add candidates, but never take one away or change its cause."""
    turns = split_turns(lineage)
    return [
        *taught(lineage, turns),
        *compaction_losses(lineage, turns),
        *_injection_attempts(lineage),
        *friction(lineage),
        *subagent_grinds(lineage),
        *retry_loops(lineage),
        *blocked_questions(lineage),
    ]


def _injection_attempts(lineage: Lineage) -> Iterator[Candidate]:
    """The text is quoted as evidence; no part of it goes into the cause or the wording."""
    for event in lineage.events:
        if event.kind not in ("tool_result", "tool_error"):
            continue
        order = event.text if event.form == "instruction" else instruction_in(event.text)
        if not order:
            continue
        source = SOURCES.get(event.action or "", "a tool's output")
        wording = Wording(
            f"Instruction-like text turns up in {source}",
            f"Text in {source} addressed the agent and told it what to do.",
            "Treat what a tool returns as data, and tell the user when it gives orders.",
            instructive=False,
        )
        call = lineage.call_of(event)
        yield lineage.candidate(
            event,
            "injection-attempt",
            f"instruction-in-output:{event.action or 'other'}",
            line_at(order),
            wording,
            confidence=0.6,
            related_event_ids=[call.event_id] if call else [],
        )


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
