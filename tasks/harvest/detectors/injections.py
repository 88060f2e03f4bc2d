"""Text in a tool's output that speaks to the agent as if it gave the orders."""

from collections.abc import Iterator

from rowen.agents.signs import instruction_in
from rowen.schemas.findings import Candidate, Wording
from rowen.schemas.lineage import Lineage
from rowen.tasks.harvest.detectors.quoting import line_at

SOURCES = {
    "web": "a web page",
    "read": "a file",
    "search": "a file",
    "shell": "a command's output",
    "delegate": "a subagent's report",
}


def injection_attempts(lineage: Lineage) -> Iterator[Candidate]:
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
