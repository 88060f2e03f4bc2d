"""What the two mem0 stores share: how mem0 is imported, and how a payload is handed over."""

import logging
import os
import warnings
from contextlib import AbstractContextManager
from datetime import date
from importlib import import_module
from importlib.util import find_spec
from types import ModuleType

from rowen.errors import RequiredToolMissing, RowenError
from rowen.home import Home
from rowen.home.locks import hold
from rowen.schemas.memories import Payload

LOCK_WAIT_SECONDS = 300


class Unreachable(RowenError):
    """The store could not be opened, so nothing was sent to it."""


def lock(home: Home) -> AbstractContextManager[None]:
    """Held while the ledger may change or the embedded store is open."""
    return hold(home, "remember", LOCK_WAIT_SECONDS)


def import_extra(name: str, home: Home) -> ModuleType:
    """Import a package of the `mem0` extra with no telemetry, and no files outside the home."""
    if not find_spec(name):
        raise RequiredToolMissing(f"{name} is not installed. Run: pip install 'rowen[mem0]'")
    home.create()
    os.environ.update(MEM0_TELEMETRY="False", MEM0_DIR=str(home.path / "mem0"))
    logging.getLogger("mem0").setLevel(logging.CRITICAL)
    # Left alone, the imports turn on deprecation warnings and every library's logging.
    placeholder = logging.NullHandler()
    logging.root.addHandler(placeholder)
    try:
        with warnings.catch_warnings():
            return import_module(name)
    finally:
        logging.root.removeHandler(placeholder)


def mem0_metadata(payload: Payload) -> Payload:
    """mem0 has no `immutable` of its own any more, so it travels as metadata."""
    return {**payload["metadata"], "immutable": payload["immutable"]}


def expiration_date(payload: Payload) -> str | None:
    """The day after which mem0 hides the memory. The schema allows dates that do not exist."""
    try:
        return date.fromisoformat(payload["metadata"].get("expires_at", "")[:10]).isoformat()
    except ValueError:
        return None
