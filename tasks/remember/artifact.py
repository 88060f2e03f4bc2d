"""From an artifact to drafts: read it in parts, ask a model, and keep the best that pass."""

import re
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import get_args

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.files import read_text
from rowen.home.settings import Settings
from rowen.models.request import ModelError, Request, RequestTooLong, as_data, estimate_tokens
from rowen.privacy.leaks import LeakCheck, without_home_paths
from rowen.projects import find_project
from rowen.schemas.memories import TRIGGERS, Batch, Draft, Importance, Rejection
from rowen.schemas.memory_proposals import ProposedMemories, ProposedMemory
from rowen.schemas.runs import Value
from rowen.tasks.remember.config import Config, without_secrets
from rowen.tasks.remember.gates import PRIVATE, Gates, references_in
from rowen.tasks.remember.ledger import normalise_wording
from rowen.tasks.remember.rules import MAX_TAGS, TAG
from rowen.tasks.remember.sources import Context, Origin, check_file, make_origin, source_name
from rowen.text import counted, one_line

WITHHELD = "[withheld]"
# Where to cut, best first: before a heading, after a paragraph, a line, a sentence, a word.
BREAKS = tuple(map(re.compile, (r"\n(?=#{1,6} )", r"\n\n", r"\n", r"[.!?] |[。！？]", r"\s")))
# With no budget, this many still fit in one reply.
MAX_IN_A_PART = 10


class Artifact(Value, frozen=True):
    origin: Origin
    parts: list[str]
    withheld_lines: int = 0


@task
def read_artifact(path: Path, context: Context, config: Config, settings: Settings) -> Artifact:
    check_file(path)
    text = read_text(path)
    if "\0" in text:
        raise RowenError(f"{path} is not a text file.")
    project = find_project(path.parent, settings.projects)
    origin = make_origin(context, source_name(path), project, topic=path.stem)
    leaks = LeakCheck(settings.privacy.private_tokens)
    lines = without_home_paths(without_secrets(text, config)).split("\n")
    shown = [WITHHELD if leaks.finds(line) else line for line in lines]
    parts = split("\n".join(shown), settings.models.chunk_tokens)
    return Artifact(origin, [part for part in parts if part.strip()], shown.count(WITHHELD))


def split(text: str, max_tokens: int) -> Iterator[str]:
    """Parts that add up to `text` exactly."""
    while (tokens := estimate_tokens(text)) > max_tokens:
        room = len(text) * max_tokens // tokens
        while estimate_tokens(text[:room]) > max_tokens:
            room = room * 9 // 10
        cut = _last_break(text, room // 2, room)
        yield text[:cut]
        text = text[cut:]
    yield text


def _last_break(text: str, earliest: int, latest: int) -> int:
    for pattern in BREAKS:
        if found := list(pattern.finditer(text, earliest, latest)):
            return found[-1].end()
    return latest


def propose(asker: Asker, artifact: Artifact, most: int | None) -> list[ProposedMemory]:
    """Every part's proposals. One unread part fails the run: it may hold the best fact.

    Each call is a task, but this is not: Prefect drops what was cached inside a task that fails.
    """
    asker.require_model("Reading an artifact")
    count = len(artifact.parts)
    proposed: list[ProposedMemory] = []
    replies = asker.ask_all(_request_for(artifact, index, most) for index in range(count))
    for number, reply in enumerate(replies, start=1):
        if isinstance(reply, ModelError):
            hint = " Lower models.chunk_tokens." if isinstance(reply, RequestTooLong) else ""
            raise RowenError(
                f"Part {number} of {count} of {artifact.origin.source} was not read: {reply}{hint}"
                "\nNothing was written. A rerun asks only about the parts that have no answer."
            )
        proposed += reply.memories
    return proposed


def _request_for(artifact: Artifact, index: int, most: int | None) -> Request[ProposedMemories]:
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
        if reason := gates.reason_against(memory):
            batch.rejected.append(Rejection(WITHHELD if reason == PRIVATE else memory.text, reason))
        else:
            passed.setdefault(normalise_wording(memory.text), memory)

    # The budget comes before the check for repeats, or each rerun would write the next few.
    best = sorted(passed.values(), key=lambda memory: rank(memory, origin))[:most]
    quoted: Counter[str] = Counter()
    for memory in passed.values():
        if memory in best:
            names = aliases(memory, origin, context, quoted)
            batch.drafts.append(_memory_draft(memory, origin, names))
        else:
            reason = f"over budget: the best {most} were kept; --limit allows more"
            batch.rejected.append(Rejection(memory.text, reason))
    return batch


def rank(memory: ProposedMemory, origin: Origin) -> tuple[bool, int, float]:
    is_the_outcome = origin.trigger == "post-run" and memory.type == "episodic"
    return not is_the_outcome, get_args(Importance).index(memory.importance), -memory.confidence


def _memory_draft(memory: ProposedMemory, origin: Origin, aliases: list[str]) -> Draft:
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
    statement = f"{origin.app_id} {normalise_wording(memory.text)}"
    if memory.type == "episodic":
        return [f"{context.run_id} {statement}"]
    passage = f"{origin.app_id} {origin.source} {normalise_wording(memory.quote)}"
    quoted[passage] += 1
    return [statement, f"{quoted[passage]} {passage}"]
