"""Importing Prefect without the user's Prefect settings, and without its telemetry."""

import contextlib
import gc
import os
from collections.abc import Iterator, Mapping
from pathlib import Path

import platformdirs

from rowen.models.network import hiding_stale_certificates

EVERYWHERE = {
    # Telemetry.
    "DO_NOT_TRACK": "1",
    "PREFECT_SERVER_ANALYTICS_ENABLED": "false",
    "PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY": "false",
    "PREFECT_TELEMETRY_ENABLE_RESOURCE_METRICS": "false",
    # A logged traceback may quote a transcript.
    "PREFECT_LOGGING_TO_API_ENABLED": "false",
    "PREFECT_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_SERVER_LOGGING_LEVEL": "CRITICAL",
    "PREFECT_SERVER_REGISTER_BLOCKS_ON_START": "false",
    "PREFECT_CLIENT_SERVER_VERSION_CHECK_ENABLED": "false",
}
IN_PROCESS = {
    "PREFECT_API_URL": "",
    # The database lives as long as the process, so it is built whole and never migrated.
    "PREFECT_SERVER_DATABASE_CONNECTION_URL": "sqlite+aiosqlite:///:memory:",
    "PREFECT_SERVER_UI_ENABLED": "false",
    # This API issues no such tokens, and asking it for one is slow. It has a password.
    "PREFECT_CLIENT_CSRF_SUPPORT_ENABLED": "false",
}


@contextlib.contextmanager
def showing_only(home: Path, settings: Mapping[str, str]) -> Iterator[None]:
    """While Prefect reads its settings, here or in a child process, show it only these.

    It looks in the environment, in its home, and in the working directory's `.env`,
    `prefect.toml` and `pyproject.toml`; any of them could send a run to someone else's server.
    """
    home.mkdir(parents=True, exist_ok=True, mode=0o700)
    ours = {**EVERYWHERE, "PREFECT_HOME": str(home), **settings}
    theirs = {
        name: os.environ.pop(name)
        for name in list(os.environ)
        if name.startswith("PREFECT_") or name in ours
    }
    os.environ.update(ours)
    try:
        with contextlib.chdir(home), hiding_stale_certificates():
            yield
    finally:
        for name in ours.keys() - {"DO_NOT_TRACK"}:
            del os.environ[name]
        os.environ.update(theirs)


@contextlib.contextmanager
def isolated(**settings: str) -> Iterator[None]:
    """Start Prefect for a run that keeps no history."""
    home = platformdirs.user_cache_path("rowen", appauthor=False) / "prefect"
    # Start-up makes many objects and little garbage; collecting meanwhile costs over a second.
    was_collecting = gc.isenabled()
    gc.disable()
    try:
        with showing_only(home, IN_PROCESS | settings):
            yield
    finally:
        gc.freeze()
        if was_collecting:
            gc.enable()
