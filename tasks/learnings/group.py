"""Grouping candidates that are about the same thing."""

from collections import defaultdict

from msgspec import Struct

from rowen.engine.asking import Asker
from rowen.engine.dag import task
from rowen.models.request import ModelError, Request, as_data
from rowen.schemas.learnings_replies import Topics
from rowen.tasks.learnings.entries import Entry
from rowen.tasks.learnings.run import Run

OBSERVATIONS_PER_CALL = 60


class Group(Struct):
    entries: list[Entry]
    convention: Entry | None = None
    """A live convention on the same subject."""

    @property
    def slug(self) -> str:
        return self.entries[0].slug


def group_candidates(run: Run, candidates: list[Entry], asker: Asker) -> list[Group]:
    """Equal observations need no model. Groups keep the order of their first candidates."""
    conventions = {entry.slug: entry for entry in run.store.live_conventions(run.today)}
    equal: dict[str, list[Entry]] = defaultdict(list)
    for entry in candidates:
        equal[entry["observation"].casefold()].append(entry)
    groups = [Group(entries, conventions.get(entries[0].slug)) for entries in equal.values()]
    if len(groups) == 1 and not conventions:
        return groups

    batches = [
        {f"c{n}": group for n, group in enumerate(groups[at : at + OBSERVATIONS_PER_CALL], 1)}
        for at in range(0, len(groups), OBSERVATIONS_PER_CALL)
    ]
    replies = asker.ask_all(request_for(batch, conventions) for batch in batches)
    for batch, reply in zip(batches, replies, strict=True):
        if isinstance(reply, ModelError):
            run.report.notes.append(f"Only equal observations were grouped: {reply}")
        else:
            join(batch, reply, conventions)
    return [group for group in groups if group.entries]


def request_for(batch: dict[str, Group], conventions: dict[str, Entry]) -> Request[Topics]:
    observed = (f"{name}: {group.entries[0]['observation']}" for name, group in batch.items())
    live = (f"{slug}: {entry['preference']}" for slug, entry in conventions.items())
    parts = as_data("candidates", "\n".join(observed)), as_data("conventions", "\n".join(live))
    return Request("learnings-group", "\n\n".join(parts), Topics, "fast")


def join(batch: dict[str, Group], reply: Topics, conventions: dict[str, Entry]) -> None:
    """Move each topic's entries into its first group. Unknown and repeated names are ignored."""
    free = dict(batch)
    for topic in reply.topics:
        members = [free.pop(name) for name in batch if name in topic.candidates and name in free]
        if not members:
            continue
        first, *others = members
        first.convention = first.convention or conventions.get(topic.convention)
        for other in others:
            first.entries += other.entries
            first.convention = first.convention or other.convention
            other.entries = []


group = task(group_candidates)
