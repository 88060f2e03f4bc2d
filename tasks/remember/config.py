"""The `V3_` settings, from the environment and `.env.executive`, and hiding the mem0 key."""

import io
import math
import os
from pathlib import Path
from typing import Any

from dotenv import dotenv_values
from msgspec import Struct

from rowen.errors import RowenError
from rowen.files import read_text
from rowen.privacy.secrets import REDACTED, redact
from rowen.schemas.memories import StoreName

ENV_FILE = ".env.executive"
DISABLED = "V3_MEMORY_ENABLED=false"
PLATFORM_HOST = "https://api.mem0.ai"
MAX_POLL_SECONDS = 60.0
# A shorter key is a placeholder, and replacing it would garble ordinary words.
MIN_KEY_CHARACTERS = 8


class Config(Struct, frozen=True, kw_only=True):
    enabled: bool = True
    api_key: str | None = None
    user_id: str | None = None
    env: str = "prod"
    cohort: str | None = None
    host: str = PLATFORM_HOST
    poll_seconds: float = MAX_POLL_SECONDS
    top_k: int = 10

    @property
    def store(self) -> StoreName:
        return "platform" if self.api_key else "embedded"

    def __repr__(self) -> str:
        return "Config(...)"  # Keeps the key out of tracebacks and logs.


def load_config() -> Config:
    values = _read_env_file() | dict(os.environ)
    # A file that came with a clone must not be able to send the user's key elsewhere.
    host = os.environ.get("V3_MEM0_HOST", "").strip() or PLATFORM_HOST
    if not host.startswith(("https://", "http://")):
        raise RowenError(f"V3_MEM0_HOST must start with https:// or http://, unlike {host!r}.")
    api_key = values.get("V3_MEM0_API_KEY", "").strip()
    if not (api_key.isascii() and api_key.isprintable()):
        raise RowenError("V3_MEM0_API_KEY has characters that no key has. Copy it again.")
    poll_seconds = _positive(values, "V3_MEM0_POLL_SECONDS", MAX_POLL_SECONDS)
    return Config(
        enabled=values.get("V3_MEMORY_ENABLED", "").strip().lower() != "false",
        api_key=api_key or None,
        user_id=values.get("V3_MEM0_USER_ID", "").strip() or None,
        env=values.get("V3_MEM0_ENV", "prod").strip().lower(),
        cohort=values.get("V3_MEM0_COHORT"),
        host=host,
        poll_seconds=min(poll_seconds, MAX_POLL_SECONDS),
        top_k=math.ceil(_positive(values, "V3_MEM0_TOP_K", 10)),
    )


def _read_env_file() -> dict[str, str]:
    path = (find_repository(Path.cwd()) or Path.cwd()) / ENV_FILE
    if not path.is_file():
        return {}
    values = dotenv_values(stream=io.StringIO(read_text(path)), interpolate=False)
    return {name.upper(): value for name, value in values.items() if value is not None}


def find_repository(path: Path) -> Path | None:
    return next((folder for folder in (path, *path.parents) if (folder / ".git").exists()), None)


def _positive(values: dict[str, str], name: str, default: float) -> float:
    try:
        number = float(values.get(name) or default)
    except ValueError:
        number = math.nan
    if not 0 < number < math.inf:
        raise RowenError(f"{name} must be a number above zero, not {values[name]!r}.")
    return number


def without_secrets(value: Any, config: Config) -> Any:
    """A JSON value with every secret in its strings redacted, the mem0 key among them."""
    if isinstance(value, dict):
        return {key: without_secrets(item, config) for key, item in value.items()}
    if isinstance(value, list):
        return [without_secrets(item, config) for item in value]
    if not isinstance(value, str):
        return value
    if config.api_key and len(config.api_key) >= MIN_KEY_CHARACTERS:
        value = value.replace(config.api_key, REDACTED)
    return redact(value)
