"""Corrections by the user. A logistic model over named signals says which turns they are."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from functools import cache

from rowen.data import DATA
from rowen.schemas.events import Event
from rowen.tasks.harvest.detectors.turns import RULE_CUES, Turn, find_cues, is_change

WEIGHTS = DATA / "detectors" / "correction_weights.json"
# F1 is highest where the threshold is half of it.
THRESHOLD = 0.33
AFTERWARDS = "then_"
"""Starts the name of a signal that comes after the turn. Its weight is never negative."""
REPLY_CHARACTERS = 240
RESPONSE_EVENTS = 8
LEAD_CHARACTERS, TONE_CHARACTERS = 60, 300
LONG_CHARACTERS, SHORT_CHARACTERS = 600, 16
CLEAR_SIGNALS = frozenset({"contradicts", "opens_wrong", "opens_ban", "prefers", "blames"})
UNDOES = re.compile(r"\bgit (?:revert|restore|reset|checkout (?:HEAD )?--)")


@cache
def _fitted_weights() -> dict[str, float]:
    weights: dict[str, float] = json.loads(WEIGHTS.read_text(encoding="utf-8"))
    return weights


def likelihood(signals: Iterable[str], weights: Mapping[str, float] | None = None) -> float:
    weights = weights or _fitted_weights()
    return 1 / (1 + math.exp(-math.fsum(weights.get(signal, 0.0) for signal in signals)))


def confidence(turn: Turn, signals: Set[str], weights: Mapping[str, float] | None = None) -> float:
    """The model's likelihood, raised for a turn that leaves no doubt of what it is."""
    # "Why did you delete it?" is no mere question, if the agent has just changed something.
    is_inquiry = "asks" in signals and not signals >= {"blames", "after_changes"}
    is_clear = turn.is_brief and signals & CLEAR_SIGNALS and not is_inquiry
    return max(likelihood(signals, weights), THRESHOLD if is_clear or turn.is_standing else 0.0)


def turn_signals(turn: Turn) -> set[str]:
    # A first turn has nothing to correct, however it is worded.
    if turn.is_opening:
        return {"always", "opening"}
    return (
        {"always"}
        | turn.cues
        | find_cues(turn.words[:LEAD_CHARACTERS], "lead")
        | find_cues(turn.words[:TONE_CHARACTERS], "tone")
        | _context_signals(turn)
        | {AFTERWARDS + s for s in _response_signals(turn)}
    )


def _context_signals(turn: Turn) -> set[str]:
    """Where the turn stands in the conversation, and its shape."""
    text, last = turn.prompt.text, turn.before[-1] if turn.before else None
    closing = last.text if last and last.kind == "reply" else ""
    is_answer = turn.prompt.form == "answer" or "?" in closing[-REPLY_CHARACTERS:]
    after_changes = any(map(is_change, turn.before))
    holds = {
        "restates": _restates_a_rule(turn),
        "contradicts": "opens_no" in turn.cues and not is_answer and len(turn.terms) > 1,
        "feedback": turn.prompt.form == "feedback",
        "after_stop": turn.stop is not None,
        "after_changes": after_changes,
        "fails_after_changes": after_changes and turn.shows_failure,
        "failure": turn.shows_failure,
        "after_question": is_answer,
        "nothing_changed_yet": not turn.follows_changes,
        "asks": turn.words.endswith(("?", "？")),
        "long": len(turn.words) > LONG_CHARACTERS,
        "short": len(text.encode()) < SHORT_CHARACTERS,
    }
    return {name for name, is_so in holds.items() if is_so}


def _restates_a_rule(turn: Turn) -> bool:
    return bool(turn.cues & RULE_CUES) and any(
        2 * len(turn.terms & earlier.terms) >= len(turn.terms | earlier.terms)
        for earlier in turn.earlier_rules
    )


def _response_signals(turn: Turn) -> set[str]:
    """How the agent took the turn. More events can only add to these."""
    response = turn.after[:RESPONSE_EVENTS]
    signals = find_cues(_first_text(response, "reply"), "reply")
    signals |= find_cues(_first_text(response, "thinking"), "thinking")
    changed = {event.text for event in turn.before if is_change(event)}
    for event in response:
        if is_change(event) and event.text in changed:
            signals.add("reworks")
        elif event.kind == "tool_call" and event.action == "shell" and UNDOES.search(event.text):
            signals.add("undoes")
    return signals


def _first_text(events: Sequence[Event], kind: str) -> str:
    return next((event.text[:REPLY_CHARACTERS] for event in events if event.kind == kind), "")
