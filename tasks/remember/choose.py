"""From the model's proposals to drafts: through the gates, and within the budget."""

from collections import Counter
from typing import get_args

from rowen.engine.dag import task
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.schemas.memories import Batch, Draft, Importance, Rejection
from rowen.schemas.memory_proposals import ProposedMemory
from rowen.tasks.remember.context import Context, Origin
from rowen.tasks.remember.facts import wording_of
from rowen.tasks.remember.gates import PRIVATE, Gates
from rowen.tasks.remember.identifiers import references_in
from rowen.tasks.remember.read_artifact import WITHHELD, Artifact
from rowen.tasks.remember.rules import MAX_TAGS, TAG
from rowen.text import counted, one_line


@task
def choose(
    proposed: list[ProposedMemory],
    artifact: Artifact,
    context: Context,
    most: int | None,
    leaks: LeakCheck,
) -> Batch:
    origin = artifact.origin
    gates = Gates("".join(artifact.parts), [origin.source, origin.app_id, origin.run_id], leaks)
    batch = Batch(source=origin.source, trigger=origin.trigger)
    if artifact.withheld_lines:
        lines = counted(artifact.withheld_lines, "line")
        batch.warnings.append(f"The model was not shown {lines} with a private token.")

    passed: dict[str, ProposedMemory] = {}
    for memory in proposed:
        reason = gates.reason_against(memory)
        if not reason and not 0 <= memory.confidence <= 1:
            reason = "invalid: its confidence is not from 0 to 1"
        if reason:
            batch.rejected.append(Rejection(WITHHELD if reason == PRIVATE else memory.text, reason))
        else:
            passed.setdefault(wording_of(memory.text), memory)

    # The budget comes before the check for repeats, or each rerun would write the next few.
    best = sorted(passed.values(), key=lambda memory: rank(memory, origin))[:most]
    quoted: Counter[str] = Counter()
    for memory in passed.values():
        if memory in best:
            batch.drafts.append(draft_of(memory, origin, aliases(memory, origin, context, quoted)))
        else:
            reason = f"over budget: the best {most} were kept; --limit allows more"
            batch.rejected.append(Rejection(memory.text, reason))
    return batch


def rank(memory: ProposedMemory, origin: Origin) -> tuple[bool, int, float]:
    is_the_outcome = origin.trigger == "post-run" and memory.type == "episodic"
    return not is_the_outcome, get_args(Importance).index(memory.importance), -memory.confidence


def draft_of(memory: ProposedMemory, origin: Origin, aliases: list[str]) -> Draft:
    statement = without_home_paths(one_line(memory.text))
    references = [name for name in references_in(memory.quote) if name not in statement]
    metadata = memory.model_dump(include={"type", "category", "importance", "confidence"})
    if tags := [tag for tag in dict.fromkeys(memory.tags) if TAG.fullmatch(tag)]:
        metadata["tags"] = tags[:MAX_TAGS]
    if memory.outcome and memory.type == "episodic":
        metadata["outcome"] = memory.outcome
    return Draft(origin.payload(statement, references, **metadata), aliases)


def aliases(
    memory: ProposedMemory, origin: Origin, context: Context, quoted: Counter[str]
) -> list[str]:
    """What recognises the fact on another day, or in another model's words.

    A passage can give several facts, so `quoted` numbers them. Two runs can end alike, so an
    outcome is the same only within one named run.
    """
    statement = f"{origin.app_id} {wording_of(memory.text)}"
    if memory.type == "episodic":
        return [f"{context.run_id} {statement}"]
    passage = f"{origin.app_id} {origin.source} {wording_of(memory.quote)}"
    quoted[passage] += 1
    return [statement, f"{quoted[passage]} {passage}"]
