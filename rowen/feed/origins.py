"""What `rowen init` made in order to add its hooks and server, which only a note can tell `--undo`.

The notes hold none of the user's settings, since those may have keys in them.
"""

from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec import Struct

from rowen.files import write_atomically
from rowen.home import Home


class Origin(Struct):
    """How a settings file was before it had Rowen's hooks, or its server."""

    missing: list[str] = []
    """The file, and then the folders above it, as far as they did not exist."""
    had_no_json: bool = False
    empty_containers: dict[str, str] = {}


def load_origin(home: Home, path: Path, part: str = "") -> Origin | None:
    """`part` tells the notes apart where one file holds both the hooks and the server."""
    return _load(home).get(f"{path.resolve()}{part}")


def save_origin(home: Home, path: Path, origin: Origin | None, part: str = "") -> None:
    """None drops the file's note."""
    before = _load(home)
    notes = before | {f"{path.resolve()}{part}": origin}
    after = {name: one for name, one in notes.items() if one}
    if after != before:
        home.feed.mkdir(parents=True, exist_ok=True)
        write_atomically(home.origins, msgspec.json.encode(after))


def missing_parts(path: Path) -> list[str]:
    target = path.resolve()
    return [str(part) for part in (target, *target.parents) if not part.exists()]


def _load(home: Home) -> dict[str, Origin]:
    # Hooks must be removable from a damaged home too.
    with suppress(OSError, msgspec.DecodeError):
        return msgspec.json.decode(home.origins.read_bytes(), type=dict[str, Origin])
    return {}
