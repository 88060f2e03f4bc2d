"""Turns that a person takes back, by rewinding the conversation or by sending one again.

Stored events never change, so a later `rewind` notice names the turns that no longer count.
"""

from collections.abc import Iterable, Iterator

from msgspec import Struct
from msgspec.structs import replace

from rowen.agents.calls import forget_oldest
from rowen.agents.ids import digest
from rowen.schemas.events import Detail, Event, as_detail


class Turn(Struct, array_like=True):
    entry_id: str
    words: str
    """A digest of its text."""
    anchor: str | None
    """The name by which the agent's records go back to it."""


class Turns(Struct, omit_defaults=True):
    standing: list[Turn] = []
    """The latest turns that have not been taken back, oldest first."""
    is_answered: bool = False
    """Whether the agent has replied or acted since the last one."""

    def add(self, event: Event, anchor: str | None = None) -> Iterator[Event]:
        """A turn's event; and before it a rewind, if it repeats a turn that got no answer."""
        if all(turn.entry_id != event.entry_id for turn in self.standing):
            turn = Turn(event.entry_id, _short(event.text), anchor)
            if self.standing and not self.is_answered and self.standing[-1].words == turn.words:
                yield from self.take_back(1, event)
            self.standing.append(turn)
            forget_oldest(self.standing)
            self.is_answered = False
        yield event

    def count_from(self, anchor: str | None) -> int:
        """How many turns a rewind to an anchor takes back."""
        anchors = [turn.anchor for turn in self.standing]
        return len(anchors) - anchors.index(anchor) if anchor and anchor in anchors else 0

    def take_back(self, count: int, here: Event) -> Iterator[Event]:
        """The notice of a rewind, at the time and place of `here`."""
        if count > 0 and (entry_ids := [turn.entry_id for turn in self.standing[-count:]]):
            del self.standing[-count:]
            self.is_answered = True
            yield replace(
                here,
                entry_id=digest("rewind", *entry_ids),
                block=0,
                kind="notice",
                form="rewind",
                text="",
                detail=as_detail(Detail(taken_back=entry_ids)),
            )

    def saying(self, texts: Iterable[str]) -> list[str]:
        """The entry ids of the turns that have any of these texts."""
        wanted = set(map(_short, texts))
        return [turn.entry_id for turn in self.standing if turn.words in wanted]


def _short(text: str) -> str:
    return digest(text)[:8]
