"""Says in plain words what each guard would do about a call, and why."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from rowen.guards.acts import Act
from rowen.guards.check import Progress, first_match, follow, is_on_branch, matches
from rowen.text import clip


class Explanation(NamedTuple):
    guard_id: str
    action: str
    """`block`, `remind`, or empty if the call would pass in silence."""
    why: str


def explain(guards: Iterable[dict[str, Any]], acts: list[Act]) -> list[Explanation]:
    """Judges the acts as the first call of a session, and names what a later one would change."""
    return [Explanation(guard["id"], *_judge(guard, acts)) for guard in guards]


def _judge(guard: dict[str, Any], acts: list[Act]) -> tuple[str, str]:
    if not guard["call"]:
        return "", f"Stops no call: it reminds when the agent stops.{_bearing(guard, acts)}"
    hits = [(act, pattern) for act in acts if (pattern := first_match(guard["call"], act))]
    if not hits:
        return "", f"Lets it pass: {_miss(guard, acts)}.{_bearing(guard, acts)}"
    firing, events = follow(guard, acts, Progress())
    act, pattern = next((h for h in hits if firing and h[0].subject == firing.subject), hits[0])
    hit = f"{_quoted(act)} matches `{pattern['source']}`"
    unless = f", unless {_sources(guard['unless'])} came first" if guard["unless"] else ""
    if firing:
        hit += f" on the branch {act.branch}" if guard["branch"] and act.branch else ""
        if firing.action == "remind":
            return "remind", f"Lets it run, and reminds once a session{unless}: {hit}."
        how = " once, and lets the retry pass" if firing.may_retry else ""
        return "block", f"Blocks it{how}{unless}: {hit}."
    if not is_on_branch(guard, act):
        branch = f"{act.branch}, which does not match `{guard['branch']['source']}`"
        return "", f"Lets it pass: {hit}, but the branch is {branch if act.branch else 'unknown'}."
    if guard["text"] and not matches(guard["text"], act.text):
        return "", f"Lets it pass: {hit}, but its text does not match `{guard['text']['source']}`."
    if {"unless", "excused"} & set(events):
        return "", f"Lets it pass: {hit}, but the line itself does {_sources(guard['unless'])}."
    return "", (
        f"Lets it pass for now: {hit}, but it would {guard['then']} only after "
        f"{_sources(guard['after'])}{unless}."
    )


def _miss(guard: dict[str, Any], acts: list[Act]) -> str:
    kinds = {pattern["kind"] for pattern in guard["call"]}
    near = [act for act in acts if act.kind in kinds]
    sources = _sources(guard["call"])
    if not acts:
        return "it does nothing in this project"
    if not near:
        return f"it watches only for {sources}"
    seen = ", ".join(map(_quoted, near[:5])) + (" and more" if near[5:] else "")
    return f"{sources} does not match {seen}"


def _bearing(guard: dict[str, Any], acts: list[Act]) -> str:
    """What the call means for a later firing."""
    for act in reversed(acts):
        if first_match(guard["unless"], act):
            return f" {_quoted(act)} is what it asks for."
        if first_match(guard["after"], act):
            return f" {_quoted(act)} makes it due."
    return ""


def _quoted(act: Act) -> str:
    return f"`{clip(act.subject, 80)}`"


def _sources(patterns: list[dict[str, Any]]) -> str:
    return " or ".join(f"`{pattern['source']}`" for pattern in patterns)
