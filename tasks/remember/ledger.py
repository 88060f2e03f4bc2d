"""The ledger: a line for each attempt to write a memory, in a file for each day.

It is the only record of what has been sent, so a line is on disk before its memory leaves, and
is brought up to date in place. Whoever changes it holds the `remember` lock.
"""

import hashlib
import json
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec

from rowen import clock
from rowen.errors import RowenError
from rowen.files import read_text, write_atomically
from rowen.home import Home
from rowen.schemas.memories import SUCCEEDED, Answer, Attempt, Draft, StoreName
from rowen.text import one_line


class Ledger:
    def __init__(self, home: Home) -> None:
        self.folder = home.path / "ledgers" / "harvest-runs"
        self._days = {path: list(_read_day(path)) for path in sorted(self.folder.glob("*.jsonl"))}
        self._latest = {key: attempt for attempt in self for key in attempt.fact_keys}
        self._stored = {key: each for each in self if each.ok for key in each.fact_keys}

    def __iter__(self) -> Iterator[Attempt]:
        return (attempt for day in self._days.values() for attempt in day)

    def earlier_attempt(self, fact_keys: Sequence[str]) -> Attempt | None:
        """The attempt that may have stored this fact, else one that did."""
        doubted = [self._latest[key] for key in fact_keys if key in self._latest]
        stored = (self._stored[key] for key in fact_keys if key in self._stored)
        return next((each for each in doubted if each.in_doubt), None) or next(stored, None)

    def unsettled(self) -> list[Attempt]:
        """The attempts in doubt, less those that a person has overruled with `--again`."""
        return [
            attempt
            for attempt in self
            if attempt.in_doubt and all(self._latest[key] is attempt for key in attempt.fact_keys)
        ]

    def add(self, attempt: Attempt) -> None:
        path = self.folder / f"{attempt.ts[:10]}.jsonl"
        self._days.setdefault(path, []).append(attempt)
        self._latest |= dict.fromkeys(attempt.fact_keys, attempt)
        self._save(path)

    def update(self, attempt: Attempt, answer: Answer) -> None:
        attempt.ok, attempt.status = answer.status == SUCCEEDED, answer.status
        attempt.event_id = answer.event_id or attempt.event_id
        attempt.memory_id, attempt.body = answer.memory_id, answer.body
        attempt.error, attempt.in_doubt = answer.error, answer.in_doubt
        if attempt.ok:
            self._stored |= dict.fromkeys(attempt.fact_keys, attempt)
        self._save(next(path for path, day in self._days.items() if any(e is attempt for e in day)))

    def _save(self, path: Path) -> None:
        write_atomically(path, "".join(f"{ledger_line(attempt)}\n" for attempt in self._days[path]))


def _read_day(path: Path) -> Iterator[Attempt]:
    for number, line in enumerate(read_text(path).split("\n"), start=1):
        if not line.strip():
            continue
        try:
            yield msgspec.json.decode(line, type=Attempt)
        except msgspec.DecodeError as error:
            raise RowenError(
                f"Line {number} of {path} is damaged: {error}. Without it a memory could be "
                "written twice, so nothing was sent. Mend the line, or delete it."
            ) from None


def ledger_line(attempt: Attempt) -> str:
    """Readers of this format know the memory's id and the latency under two names each."""
    fields = msgspec.to_builtins(attempt) | {"latency_ms": attempt.ms}
    if attempt.memory_id:
        fields["memory_id"] = attempt.memory_id
    return msgspec.json.encode(fields).decode()


def timestamp() -> str:
    return f"{clock.now().isoformat(timespec='milliseconds')}Z"


def normalise_wording(text: str) -> str:
    """A text less its letter case, spacing and closing full stop."""
    return one_line(unicodedata.normalize("NFKC", text)).casefold().rstrip(".!。 ")


def fact_keys(draft: Draft, store: StoreName) -> list[str]:
    """One key for each name of the fact, within its store, user, environment and cohort."""
    payload, metadata = draft.payload, draft.payload["metadata"]
    scope = [store, payload["user_id"], metadata["env"], metadata.get("cohort")]
    names = [f"{payload['app_id']} {normalise_wording(payload['text'])}", *draft.aliases]
    return [hashlib.sha256(json.dumps([*scope, name]).encode()).hexdigest()[:20] for name in names]
