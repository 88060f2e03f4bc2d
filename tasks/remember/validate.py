"""Filling in defaults and validating a whole batch, before any of it is written."""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from rowen.engine.dag import task
from rowen.errors import RowenError
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.memories import (
    AGENT_ID,
    SCHEMA_VERSION,
    TRIGGERS,
    Batch,
    Draft,
    Payload,
    Problem,
    Rejection,
)
from rowen.tasks.remember.config import Config, without_secrets
from rowen.tasks.remember.rules import METADATA, TOP_LEVEL, broken_rules
from rowen.tasks.remember.sources import Context, Origin
from rowen.text import counted

DEFAULT_SETTINGS = {
    "user_id": "V3_MEM0_USER_ID",
    "metadata.env": "V3_MEM0_ENV",
    "metadata.cohort": "V3_MEM0_COHORT",
}
MANY_MEMORIES = 10
LOCAL_USER = "local"


class InvalidBatch(RowenError):
    def __init__(self, problems: Sequence[Problem], warnings: Sequence[str] = ()) -> None:
        super().__init__(problems, warnings)
        self.problems = problems
        self.warnings = warnings

    def __str__(self) -> str:
        lines = (f"  [{each.index}] {each.field}: {each.reason}" for each in self.problems)
        heading = f"Nothing was written, because of {counted(len(self.problems), 'error')}:"
        return "\n".join([heading, *lines])


@task
def validate(batch: Batch, context: Context, config: Config, leaks: LeakCheck) -> Batch:
    """The batch as it will be sent. Raises with every problem of every payload."""
    drafts: list[Draft] = []
    problems: list[Problem] = []
    warnings = list(batch.warnings)
    for index, draft in enumerate(batch.drafts):
        payload = draft.payload
        if isinstance(payload, dict):
            warnings += [f"[{index}] Unknown key {key} ignored." for key in unknown_keys(payload)]
            stamped = stamp(payload, context, config)
            payload = without_secrets(stamped, config)
            if payload != stamped:
                warnings.append(f"[{index}] A secret was redacted.")
        drafts.append(Draft(payload, draft.aliases))
        problems += [Problem(index, *broken) for broken in _find_faults(payload, leaks)]
    if problems:
        raise InvalidBatch(problems, warnings)
    if len(drafts) > MANY_MEMORIES:
        warnings.append(f"{len(drafts)} memories in one call is a lot. Is each worth keeping?")
    return replace(
        batch,
        drafts=drafts,
        source=batch.source or _join_values(drafts, "source"),
        trigger=batch.trigger or _join_values(drafts, "trigger"),
        rejected=[Rejection(without_secrets(r.text, config), r.reason) for r in batch.rejected],
        warnings=warnings,
    )


def check_origin(origin: Origin, context: Context, config: Config, leaks: LeakCheck) -> None:
    """Refuse what would fail every memory of an artifact, before a model is paid to read it."""
    trial = origin.payload(
        "", [], type="semantic", category="technical", importance="low", confidence=1
    )
    faults = _find_faults(stamp(trial, context, config), leaks)
    # The text and the harvest run only repeat other fields.
    if reasons := [f"{f}: {why}" for f, why in faults if f not in ("text", "metadata.harvest_run")]:
        raise RowenError("\n  ".join([f"No memory of {origin.source} would be valid:", *reasons]))


def _find_faults(payload: object, leaks: LeakCheck) -> list[tuple[str, str]]:
    faults = []
    for field, reason in broken_rules(payload):
        setting = DEFAULT_SETTINGS.get(field)
        faults.append((field, f"{reason} (its default is {setting})" if setting else reason))
    if isinstance(payload, dict):
        faults += [(field, "names a private token") for field in _private_fields(payload, leaks)]
    return faults


def _join_values(drafts: Sequence[Draft], name: str) -> str | None:
    return ", ".join(dict.fromkeys(draft.payload["metadata"][name] for draft in drafts)) or None


def _private_fields(payload: Payload, leaks: LeakCheck) -> Iterator[str]:
    """The free-text fields that name a private token. `user_id` may, as it names the owner."""
    metadata = payload["metadata"] if isinstance(payload.get("metadata"), dict) else {}
    fields = {name: payload.get(name) for name in ("text", "app_id", "run_id")}
    for name in ("source", "cohort", "schema_version", "expires_at"):
        fields[f"metadata.{name}"] = metadata.get(name)
    if isinstance(tags := metadata.get("tags"), list):
        fields |= {f"metadata.tags[{index}]": tag for index, tag in enumerate(tags)}
    return (name for name, text in fields.items() if isinstance(text, str) and leaks.finds(text))


def stamp(given: Payload, context: Context, config: Config) -> Payload:
    """A copy with the defaults, and without the keys that the schema lacks."""
    payload = dict(given)
    # The Platform's memories may be shared, so there the owner must be named.
    owner = config.user_id or (LOCAL_USER if config.store == "embedded" else None)
    fill(payload, user_id=owner, agent_id=AGENT_ID)
    fill(payload, app_id=context.app_id, run_id=context.run_id)
    metadata: Payload = {}
    if isinstance(given.get("metadata"), dict):
        metadata = dict(given["metadata"])
        fill(metadata, schema_version=SCHEMA_VERSION, env=config.env, cohort=config.cohort)
        fill(metadata, harvest_run=payload.get("run_id"), trigger=context.trigger)
        trigger = TRIGGERS.get(str(metadata.get("trigger")))
        fill(metadata, actor=trigger.actor if trigger else "executive")
        if metadata["actor"] == "worker" and context.worker_vendor:
            fill(metadata, worker_vendor=context.worker_vendor)
        payload["metadata"] = {name: metadata[name] for name in METADATA if name in metadata}
    fill(payload, immutable=metadata.get("trigger") == "spec-merge")
    return {name: payload[name] for name in TOP_LEVEL if name in payload}


def fill(fields: Payload, **defaults: object) -> None:
    """Give each field that is missing or null its default. With no default, it is left out."""
    for name, default in defaults.items():
        if fields.get(name) is None:
            fields.pop(name, None)
            if default is not None:
                fields[name] = default


def unknown_keys(given: Payload) -> list[str]:
    metadata = given["metadata"] if isinstance(given.get("metadata"), dict) else {}
    return [
        *(name for name in given if name not in TOP_LEVEL),
        *(f"metadata.{name}" for name in metadata if name not in METADATA),
    ]
