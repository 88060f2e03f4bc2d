"""What a guard would have done: stored sessions, replayed through the hook's own functions."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from rowen.findings.replay import Moment, moments_of
from rowen.guards.check import Firing, State, at_call, at_stop, first_match, matches
from rowen.guards.language import Guard, compiled
from rowen.register.replaying import Session, Telling, load_sessions, load_tellings
from rowen.register.store import Connection
from rowen.schemas.guards import Backtest, Example
from rowen.text import clip, clip_middle, counted, one_line

EXAMPLES = 3
SHOWN_CHARACTERS = 200


class Replayed(Struct):
    """One guard in one session."""

    session: Session
    firings: int = 0
    first: Example | None = None
    turns: int = 0
    turns_after_firing: int = 0
    had_fired_when_told: bool | None = None
    unmatched: set[str] = set()
    """Of `call` and `after`, those that matched nothing before the first firing."""


def backtest(
    db: Connection,
    project: str,
    guards: Sequence[Guard],
    finding_ids: Mapping[str, str | None] | None = None,
) -> list[Backtest]:
    """A result for each guard, as if it alone had been on. `finding_ids` is by guard id."""
    findings = [(finding_ids or {}).get(guard.id) for guard in guards]
    tellings = [load_tellings(db, one) if one else [] for one in findings]
    checks = [compiled(guard) for guard in guards]
    replays: list[list[Replayed]] = [[] for _ in guards]
    without_details = 0
    for session in load_sessions(db, project):
        moments = list(moments_of(session))
        without_details += any(step.lacks_details for step in session.steps)
        session.steps = []  # Or the results would hold the whole history in memory.
        for check, told, replayed in zip(checks, tellings, replays, strict=True):
            telling = next((one for one in told if one.session_id == session.session_id), None)
            replayed.append(_replay(check, session, moments, telling))
    return [
        _summed(
            Backtest(guard.id, project, finding_id, sessions_without_details=without_details),
            replayed,
            told,
        )
        for guard, finding_id, replayed, told in zip(
            guards, findings, replays, tellings, strict=True
        )
    ]


def _replay(
    guard: dict[str, Any], session: Session, moments: Iterable[Moment], telling: Telling | None
) -> Replayed:
    result = Replayed(session, unmatched={key for key in ("call", "after") if guard[key]})
    state = State()
    asked = after = ""
    for moment in moments:
        step = moment.step
        if step.kind == "prompt":
            asked = step.text
            result.turns += 1
            result.turns_after_firing += bool(result.firings)
            if result.first and not result.first.answered:
                result.first.answered = _shown(asked)
        is_telling = telling and step.event_id == telling.event_id
        if is_telling and step.kind == "prompt":
            result.had_fired_when_told = bool(result.firings)
        for firing in _fire(guard, moment, state):
            result.firings += 1
            result.first = result.first or Example(
                session.session_id,
                step.event_id,
                step.occurred_at,
                firing.action,
                "call" if moment.last_message is None else "stop",
                _shown(firing.subject or moment.last_message or ""),
                _shown(after),
                clip(one_line(asked), SHOWN_CHARACTERS),
                matched=_shown(_matched_line(guard, moment, firing)),
            )
        if is_telling and result.had_fired_when_told is None:
            result.had_fired_when_told = bool(result.firings)
        for act in moment.acts if not result.first else ():
            if first_match(guard["after"], act):
                after = f"{act.kind} {act.subject}"
                result.unmatched.discard("after")
            if first_match(guard["call"], act):
                result.unmatched.discard("call")
    if telling and result.had_fired_when_told is None:
        first = result.first
        result.had_fired_when_told = bool(first and first.fired_at <= telling.occurred_at)
    return result


def _fire(guard: dict[str, Any], moment: Moment, state: State) -> list[Firing]:
    if moment.last_message is not None:
        return at_stop([guard], moment.last_message, state)
    firings = at_call([guard], moment.acts, state) if moment.acts else []
    if any(firing.may_retry for firing in firings):
        # The call did run, which under this guard it would have done as a retry.
        at_call([guard], moment.acts, state)
    return firings


def _matched_line(guard: dict[str, Any], moment: Moment, firing: Firing) -> str:
    if not guard["text"]:
        return ""
    texts = (act.text for act in moment.acts if act.subject == firing.subject)
    lines = (moment.last_message or "\n".join(texts)).splitlines()
    return next((line for line in lines if matches(guard["text"], line)), "")


def _summed(result: Backtest, replays: Sequence[Replayed], tellings: Sequence[Telling]) -> Backtest:
    firsts = [one.first for one in replays if one.first]
    result.sessions, result.sessions_fired = len(replays), len(firsts)
    result.firings = sum(one.firings for one in replays)
    result.most_in_a_session = max((one.firings for one in replays), default=0)
    if replays and not firsts:
        result.has_unused_patterns = bool(set.intersection(*(one.unmatched for one in replays)))
    # Drawn by a digest, so that they are neither the most flattering nor new at each run.
    firsts.sort(key=lambda one: hashlib.sha256(one.event_id.encode()).digest())
    result.examples = sorted(firsts[:EXAMPLES], key=lambda one: one.fired_at)
    if not tellings:
        return result
    had_fired = {one.session.session_id: one.had_fired_when_told for one in replays}
    result.fired_when_taught = had_fired.get(tellings[0].session_id)
    repeats = [had_fired[one.session_id] for one in tellings[1:] if one.session_id in had_fired]
    result.repeats, result.repeats_caught = len(repeats), repeats.count(True)
    told_in = {one.lineage_id for one in tellings}
    others = [
        one
        for one in replays
        if one.session.lineage_id not in told_in
        and one.session.started_at >= tellings[0].occurred_at
    ]
    if turns := sum(one.turns for one in others):
        share = sum(one.turns_after_firing for one in others) / turns
        result.caught_by_chance = round(share * result.repeats, 2)
    return result


def _shown(text: str) -> str:
    return clip_middle(one_line(text), SHOWN_CHARACTERS)


def describe_backtest(result: Backtest) -> list[str]:
    """In sentences. The catches never stand without the rate, since always firing catches all."""
    if not result.sessions:
        return ["No session of this project is stored, so there is nothing to test it on."]
    rate = f"Would have fired in {result.sessions_fired:,} of {counted(result.sessions, 'session')}"
    if result.firings > result.sessions_fired:
        rate += f": {result.firings:,} times, and at most {result.most_in_a_session:,} in one"
    lines = [f"{rate}."]
    if result.has_unused_patterns:
        lines.append("No stored call matches its `call` or its `after`: check those patterns.")
    if result.repeats:
        chance = (
            "there are no other sessions to tell what chance would give"
            if result.caught_by_chance is None
            else f"chance would give {result.caught_by_chance:.1f}"
        )
        lines.append(
            f"It had fired before {result.repeats_caught:,} of the "
            f"{counted(result.repeats, 'time')} that this came up again; {chance}."
        )
    elif result.finding_id:
        lines.append("This has not come up again, so there was no repeat to catch.")
    if result.fired_when_taught is not None:
        had = "had" if result.fired_when_taught else "had not"
        lines.append(f"It {had} fired by the time that this first came up.")
    if result.sessions_without_details:
        lines.append(
            f"An earlier Rowen stored {counted(result.sessions_without_details, 'session')} "
            "without the text of edits or the branch, so it may have fired more often."
        )
    return lines


def describe_example(example: Example) -> list[str]:
    """A heading, and then what happened, in order."""
    did = "blocked" if example.action == "block" else "reminded"
    parts = {
        "You asked": example.asked,
        "After": example.after,
        "At the call" if example.moment == "call" else "Agent stopped": example.subject,
        "Text matched": example.matched,
        "You said next": example.answered,
    }
    return [
        f"{example.fired_at:%Y-%m-%d %H:%M}, session {example.session_id[:8]}: would have {did}",
        *(f"  {label + ':':<15}{text}" for label, text in parts.items() if text),
    ]
