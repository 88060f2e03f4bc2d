"""Filling in a payload's defaults. A value that was supplied is always kept."""

from rowen.schemas.memories import AGENT_ID, SCHEMA_VERSION, TRIGGERS, Payload
from rowen.tasks.remember.config import Config
from rowen.tasks.remember.context import Context
from rowen.tasks.remember.rules import METADATA, TOP_LEVEL


def stamp(given: Payload, context: Context, config: Config) -> Payload:
    """A copy with the defaults, and without the keys that the schema lacks."""
    payload = dict(given)
    fill(payload, user_id=config.user_id, agent_id=AGENT_ID)
    fill(payload, app_id=context.app_id, run_id=context.run_id)
    trigger = None
    if isinstance(given.get("metadata"), dict):
        metadata = stamp_metadata(given["metadata"], payload.get("run_id"), context, config)
        payload["metadata"], trigger = metadata, metadata.get("trigger")
    fill(payload, immutable=trigger == "spec-merge")
    return {name: payload[name] for name in TOP_LEVEL if name in payload}


def stamp_metadata(given: Payload, run_id: object, context: Context, config: Config) -> Payload:
    metadata = dict(given)
    fill(metadata, schema_version=SCHEMA_VERSION, env=config.env, cohort=config.cohort)
    fill(metadata, harvest_run=run_id, trigger=context.trigger)
    trigger = TRIGGERS.get(str(metadata.get("trigger")))
    fill(metadata, actor=trigger.actor if trigger else "executive")
    if metadata["actor"] == "worker" and context.worker_vendor:
        fill(metadata, worker_vendor=context.worker_vendor)
    return {name: metadata[name] for name in METADATA if name in metadata}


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
