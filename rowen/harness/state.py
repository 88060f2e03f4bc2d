"""The harness's small state files."""

import json
import time
from pathlib import Path

from rowen.files import write_atomically
from rowen.harness.workspace import STATE

DEFAULT_CADENCE_HOURS = 4.0


def watermark_path(repo: Path, session_id: str) -> Path:
    return repo / STATE / "watermarks" / f"{session_id}.json"


def read_watermark(repo: Path, session_id: str) -> int:
    return int(_number_in(watermark_path(repo, session_id), "byte_offset"))


def write_watermark(repo: Path, session_id: str, byte_offset: int) -> bool:
    """Whether it moved. It may move back, because a file can be truncated."""
    if byte_offset == read_watermark(repo, session_id):
        return False
    record = {"session_id": session_id, "byte_offset": byte_offset}
    write_atomically(watermark_path(repo, session_id), json.dumps(record))
    return True


def write_harvest_state(repo: Path, cadence_hours: float | None) -> None:
    path = repo / STATE / "harvest_state.json"
    cadence = cadence_hours or _number_in(path, "cadence_hours") or DEFAULT_CADENCE_HOURS
    write_atomically(path, json.dumps({"last_run_ts": time.time(), "cadence_hours": cadence}))


def _number_in(path: Path, key: str) -> float:
    """To the harness, a missing or corrupt file reads as 0."""
    try:
        return max(0.0, float(json.loads(path.read_bytes())[key]))
    except (FileNotFoundError, ValueError, LookupError, TypeError):
        return 0.0
