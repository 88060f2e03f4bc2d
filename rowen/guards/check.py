"""Decides which guards fire. The hooks and the backtest both call `at_call` and `at_stop`."""

import re
from collections.abc import Iterable

from rowen.guards.acts import Act

TYPE_CHECKING = False  # A hook has no time to import `typing`.
if TYPE_CHECKING:
    from typing import Any

    Compiled = dict[str, Any]

MAX_TEXT_CHARACTERS = 100_000
PIECE_CHARACTERS = 1_000
MAX_STOP_REMINDERS = 10


class Firing:
    """`action` is remind or block. `may_retry` says that the same call will pass next time."""

    __slots__ = ("action", "guard_id", "may_retry", "say", "subject")

    def __init__(
        self, guard_id: str, action: str, say: str, may_retry: bool = False, subject: str = ""
    ) -> None:
        self.guard_id = guard_id
        self.action = action
        self.say = say
        self.may_retry = may_retry
        self.subject = subject

    def __repr__(self) -> str:
        return f"Firing{self.guard_id, self.action, self.say}"


class Progress:
    """What one guard has seen of a session."""

    def __init__(self) -> None:
        self.has_changed = False  # An `after` act has happened.
        self.is_met = False  # An `unless` act has happened since.
        self.is_excused = False  # An `unless` edit has happened, at any time.
        self.is_told = False  # It has fired for this change.
        self.awaits_answer = False  # It has fired, and the retry or the next stop is yet to come.
        self.firings = 0

    def apply(self, event: str) -> None:
        if event == "after":
            self.has_changed, self.is_met = True, False
            self.is_told = self.is_told and self.awaits_answer
        elif event == "unless":
            self.is_met = True
        elif event == "excused":
            self.is_excused = True
        elif event in ("fired", "denied"):
            self.is_told, self.awaits_answer = True, event == "denied"
            self.firings += 1
        elif event == "answered":
            self.awaits_answer = False
        elif event == "settled":
            self.is_told = True


class State:
    """A session's marks, folded. `new` holds those made since, one line each, to be appended."""

    def __init__(self, marks: Iterable[str] = ()) -> None:
        self.new: list[str] = []
        self.guards: dict[str, Progress] = {}
        for mark in marks:
            event, _, guard_id = mark.strip().partition(" ")
            self.of(guard_id).apply(event)

    def of(self, guard_id: str) -> Progress:
        if guard_id not in self.guards:
            self.guards[guard_id] = Progress()
        return self.guards[guard_id]

    def mark(self, event: str, guard_id: str) -> None:
        progress = self.of(guard_id)
        before = vars(progress).copy()
        progress.apply(event)
        if vars(progress) != before:
            self.new.append(f"{event} {guard_id}")


def at_call(guards: "Iterable[Compiled]", acts: list[Act], state: State) -> list[Firing]:
    """The firings for all the acts of one call: its blocks if it has any, else its reminders."""
    firings, events = [], []
    for guard in guards:
        progress = Progress()
        vars(progress).update(vars(state.of(guard["id"])))
        firing, seen = follow(guard, acts, progress)
        firings += [firing] if firing else []
        events += [(event, guard["id"]) for event in seen]
    blocks = [firing for firing in firings if firing.action == "block"]
    if blocks:  # The call will not run, so none of its acts counts.
        events = [("denied", block.guard_id) for block in blocks if block.may_retry]
    for event, guard_id in events:
        state.mark(event, guard_id)
    return blocks or firings


def at_stop(
    guards: "Iterable[Compiled]", last_message: str, state: State, is_continuation: bool = False
) -> list[Firing]:
    """The reminders that are due. A stop that follows a refused one gets none."""
    firings = []
    for guard in guards:
        progress = state.of(guard["id"])
        if guard["call"]:
            continue
        if is_continuation:
            if progress.firings:  # What the agent changed in answer is no new change.
                state.mark("settled", guard["id"])
        elif (
            is_due(guard, progress)
            and not progress.is_told
            and progress.firings < MAX_STOP_REMINDERS
            and (not guard["text"] or matches(guard["text"], last_message[-MAX_TEXT_CHARACTERS:]))
        ):
            state.mark("fired", guard["id"])
            firings.append(Firing(guard["id"], "remind", guard["say"]))
    return firings


def follow(
    guard: "Compiled", acts: list[Act], progress: Progress
) -> tuple[Firing | None, list[str]]:
    """Takes a call's acts in order, so that a line can meet its own condition."""
    firing, events = None, []
    has_text: dict[str, bool] = {}  # The commands of a line share one text.
    for act in acts:
        seen = []
        if not firing and first_match(guard["call"], act) and is_on_branch(guard, act):
            if act.text not in has_text:
                has_text[act.text] = not guard["text"] or matches(guard["text"], act.text)
            if has_text[act.text]:
                firing = _firing(guard, act, progress)
                if firing or progress.awaits_answer:
                    seen.append("fired" if firing else "answered")
        if first_match(guard["after"], act) and (guard["call"] or is_on_branch(guard, act)):
            seen.append("after")
        if first_match(guard["unless"], act):
            seen.append("excused" if act.kind == "edit" else "unless")
        for event in seen:
            # A line that commits twice must not be denied again on its retry.
            if event != "answered":
                progress.apply(event)
        events += seen
    return firing, events


def _firing(guard: "Compiled", act: Act, progress: Progress) -> Firing | None:
    may_retry = guard["then"] == "block" and has_condition(guard)
    if not is_due(guard, progress) or (may_retry and progress.is_told):
        return None
    if guard["then"] == "remind" and progress.firings:
        return None
    return Firing(guard["id"], guard["then"], guard["say"], may_retry, act.subject)


def has_condition(guard: "Compiled") -> bool:
    return bool(guard["after"] or guard["unless"] or guard["branch"])


def is_due(guard: "Compiled", progress: Progress) -> bool:
    return (progress.has_changed or not guard["after"]) and not (
        progress.is_met or progress.is_excused
    )


def is_on_branch(guard: "Compiled", act: Act) -> bool:
    return not guard["branch"] or bool(act.branch and matches(guard["branch"], act.branch))


def first_match(patterns: "list[Compiled]", act: Act) -> "Compiled | None":
    for pattern in patterns:
        if pattern["kind"] == act.kind and any(matches(pattern, one) for one in act.spellings):
            return pattern
    return None


def matches(pattern: "Compiled", text: str) -> bool:
    """A pattern whose time can grow with the square of the text gets it in overlapping pieces."""
    regex = re.compile(pattern["regex"], pattern["flags"])
    text = text[:MAX_TEXT_CHARACTERS]
    if pattern["is_linear"] or len(text) <= 2 * PIECE_CHARACTERS:
        return bool(regex.search(text))
    for start in range(0, len(text), PIECE_CHARACTERS):
        at, end = start, start + PIECE_CHARACTERS * 5 // 4
        while at < start + PIECE_CHARACTERS and (found := regex.search(text, at, end)):
            # The end of a piece is not the end of the text, so look further before believing it.
            if regex.match(text, found.start(), found.start() + 2 * PIECE_CHARACTERS):
                return True
            at = found.start() + 1
    return False
