"""Asking the model what each part of an artifact holds."""

from rowen.engine.asking import Asker
from rowen.errors import RowenError
from rowen.models.request import ModelError, Request, RequestTooLong, as_data
from rowen.schemas.memories import TRIGGERS
from rowen.schemas.memory_proposals import ProposedMemories, ProposedMemory
from rowen.tasks.remember.read_artifact import Artifact

# With no budget, this many still fit in one reply.
MAX_IN_A_PART = 10


def propose(asker: Asker, artifact: Artifact, most: int | None) -> list[ProposedMemory]:
    """Every part's proposals. If a part goes unread the rest would be a sample, so none is used."""
    asker.require_model("Reading an artifact")
    count = len(artifact.parts)
    proposed: list[ProposedMemory] = []
    replies = asker.ask_all(request_for(artifact, index, most) for index in range(count))
    for number, reply in enumerate(replies, start=1):
        if isinstance(reply, ModelError):
            hint = " Lower models.chunk_tokens." if isinstance(reply, RequestTooLong) else ""
            raise RowenError(
                f"Part {number} of {count} of {artifact.origin.source} was not read: {reply}{hint}"
                "\nNothing was written. A rerun asks only about the parts that have no answer."
            )
        proposed += reply.memories
    return proposed


def request_for(artifact: Artifact, index: int, most: int | None) -> Request[ProposedMemories]:
    """Leaves out the run id, whose date would make tomorrow's rerun a new request."""
    origin, count = artifact.origin, len(artifact.parts)
    fewest = TRIGGERS[origin.trigger].fewest
    budget = f"at most {most or MAX_IN_A_PART}"
    if count == 1 and most and 0 < fewest < most:
        budget += f"; {fewest} or more is usual"
    extent = "The whole artifact" if count == 1 else f"Part {index + 1} of {count} of the artifact"
    text = (
        f"Trigger: {origin.trigger}\nBudget: {budget}\n\n"
        f"{extent}:\n{as_data(origin.source, artifact.parts[index])}"
    )
    return Request("remember", text, ProposedMemories)
