"""Keeping secrets and private tokens out of what is sent and recorded."""

from collections.abc import Iterator
from typing import Any

from rowen.privacy.leaks import LeakCheck
from rowen.privacy.secrets import REDACTED, redact
from rowen.schemas.memories import Payload
from rowen.tasks.remember.config import Config

# A shorter key is a placeholder, and replacing it would garble ordinary words.
SHORTEST_KEY_CHARACTERS = 8


def without_secrets(value: Any, config: Config) -> Any:
    """A JSON value with every secret in its strings redacted, the mem0 key among them."""
    if isinstance(value, dict):
        return {key: without_secrets(item, config) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, config) for item in value]
    if not isinstance(value, str):
        return value
    if config.api_key and len(config.api_key) >= SHORTEST_KEY_CHARACTERS:
        value = value.replace(config.api_key, REDACTED)
    return redact(value)


def private_fields(payload: Payload, leaks: LeakCheck) -> Iterator[str]:
    """The free-text fields that name a private token. `user_id` is the address, so it may."""
    metadata = payload["metadata"] if isinstance(payload.get("metadata"), dict) else {}
    fields = {name: payload.get(name) for name in ("text", "app_id", "run_id")}
    for name in ("source", "cohort", "schema_version", "expires_at"):
        fields[f"metadata.{name}"] = metadata.get(name)
    if isinstance(tags := metadata.get("tags"), list):
        fields |= {f"metadata.tags[{index}]": tag for index, tag in enumerate(tags)}
    return (name for name, text in fields.items() if isinstance(text, str) and leaks.finds(text))
