"""The memory schema, version 1.0.0, as rules. A check gives the reason for a failure, or None."""

import re
from collections.abc import Callable, Iterator, Sequence
from typing import get_args

from rowen.schemas import memories
from rowen.schemas.memories import Payload
from rowen.tasks.remember.sources import WHY_REFUSED, is_operational

Check = Callable[[object], str | None]
SLUG = "[a-z0-9][a-z0-9-]*"
DATE = "[0-9]{4}-[0-9]{2}-[0-9]{2}"
TAG = re.compile("[A-Za-z0-9][A-Za-z0-9_-]*")
MAX_TAGS = 8


def _must_be(wanted: str, passes: Callable[[object], object]) -> Check:
    return lambda value: None if passes(value) else f"must be {wanted}"


def _is_share(value: object) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool) and 0 <= value <= 1


def _one_of(choices: Sequence[str]) -> Check:
    return _must_be(f"one of: {', '.join(choices)}", lambda value: value in choices)


def _matching(pattern: str, reason: str) -> Check:
    form = re.compile(pattern, re.DOTALL)
    return lambda value: None if isinstance(value, str) and form.fullmatch(value) else reason


text = _must_be("a non-empty string", lambda value: isinstance(value, str) and value.strip())
dated = _matching(f"{DATE}.*", "must start with a date, YYYY-MM-DD")
tag = _matching(TAG.pattern, "must be letters, digits, - and _, starting with a letter or digit")
TOP_LEVEL: dict[str, Check] = {
    "text": text,
    "user_id": text,
    "agent_id": _one_of([memories.AGENT_ID]),
    "app_id": _matching(
        f"_global|_executive|(?:_skill-)?{SLUG}",
        "must be a slug (a-z, 0-9 and -), _global, _executive or _skill-SLUG",
    ),
    "run_id": dated,
    "immutable": _must_be("true or false", lambda value: isinstance(value, bool)),
    "metadata": _must_be("an object", lambda value: isinstance(value, dict)),
}
METADATA: dict[str, Check] = {
    "schema_version": text,
    "env": _one_of(memories.ENVIRONMENTS),
    "cohort": text,
    "type": _one_of(get_args(memories.Type)),
    "category": _one_of(get_args(memories.Category)),
    "importance": _one_of(get_args(memories.Importance)),
    "confidence": _must_be("a number from 0 to 1", _is_share),
    "trigger": _one_of(list(memories.TRIGGERS)),
    "actor": _one_of(memories.ACTORS),
    "worker_vendor": _one_of(memories.WORKER_VENDORS),
    "source": text,
    "harvest_run": dated,
    "outcome": _one_of(get_args(memories.Outcome)),
    "tags": _must_be(
        f"an array of at most {MAX_TAGS} tags",
        lambda value: isinstance(value, list) and len(value) <= MAX_TAGS,
    ),
    "expires_at": _matching(
        f"{DATE}T[0-9]{{2}}:[0-9]{{2}}:[0-9]{{2}}.*", "must start with YYYY-MM-DDTHH:MM:SS"
    ),
}
OPTIONAL = {"cohort", "worker_vendor", "outcome", "tags", "expires_at"}


def broken_rules(payload: object) -> Iterator[tuple[str, str]]:
    """The field and the reason for every rule that a stamped payload breaks."""
    if not isinstance(payload, dict):
        yield "(root)", "must be an object"
        return
    yield from _broken_checks(payload, TOP_LEVEL, prefix="")
    if isinstance(metadata := payload.get("metadata"), dict):
        yield from _broken_checks(metadata, METADATA, prefix="metadata.")
        yield from _broken_relations(payload, metadata)


def _broken_checks(
    fields: Payload, checks: dict[str, Check], prefix: str
) -> Iterator[tuple[str, str]]:
    for name, check in checks.items():
        if name in fields:
            if reason := check(fields[name]):
                yield prefix + name, reason
        elif name not in OPTIONAL:
            yield prefix + name, f"is missing, and {check(None)}"


def _broken_relations(payload: Payload, metadata: Payload) -> Iterator[tuple[str, str]]:
    if metadata.get("type") == "principle" and payload.get("immutable") is False:
        yield "immutable", "must be true for a principle"
    is_worker = metadata.get("actor") == "worker"
    if is_worker != ("worker_vendor" in metadata):
        reason = "is required when" if is_worker else "is forbidden unless"
        yield "metadata.worker_vendor", f"{reason} the actor is worker"
    if metadata.get("harvest_run") != payload.get("run_id"):
        yield "metadata.harvest_run", "must equal run_id"
    if isinstance(tags := metadata.get("tags"), list):
        for index, value in enumerate(tags):
            if problem := tag(value):
                yield f"metadata.tags[{index}]", problem
    if isinstance(source := metadata.get("source"), str) and is_operational(source):
        yield "metadata.source", WHY_REFUSED
