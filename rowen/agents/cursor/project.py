"""Finding the folder of a Cursor session. Only a slug of it is kept, which cannot be reversed."""

import os
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from rowen.agents.calls import nested

SEARCHED_BYTES = 1 << 20
# As JSON spells one: POSIX, or Windows with its backslashes doubled.
CALL_PATH = re.compile(
    r'"(path|working_directory|target_directory)":\s*"((?:/|[A-Za-z]:)(?:[^"\\\n]|\\\\){1,300})"'
)
FOLDER_END = re.compile(r"/|\Z")


def project_folder(transcript: Path, head: bytes) -> str:
    """The folder that Cursor noted, else one that has the slug, else a name from the slug."""
    found = CALL_PATH.findall(head.decode(errors="replace"))
    paths = [(key, path.replace("\\\\", "/")) for key, path in found]
    store = next(
        (one.parent for one in transcript.parents if one.name == "agent-transcripts"), None
    )
    if not store:
        return _likeliest(paths)
    with suppress(OSError, ValueError, msgspec.DecodeError):
        noted = msgspec.json.decode((store / ".workspace-trusted").read_bytes())
        if isinstance(folder := nested(noted, "workspacePath"), str) and folder:
            return folder
    wanted = slug(store.name)
    named = (one for _, path in paths for one in _folders_of(path) if slug(one) == wanted)
    root = f"{wanted[:1]}:/" if os.name == "nt" else "/"
    return next(named, "") or next(_on_disk(root, wanted), f"cursor-{store.name}")


def slug(path: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", path.lower()))


def _folders_of(path: str) -> list[str]:
    return [path[: end.start()] for end in FOLDER_END.finditer(path, 1)]


def _on_disk(folder: str, wanted: str) -> Iterator[str]:
    """The folders from this one down that have a slug."""
    own = slug(folder)
    if own == wanted:
        yield folder
    elif not own or wanted.startswith(f"{own}-"):
        with suppress(OSError):
            for name in sorted(filter(slug, os.listdir(folder))):
                inner = os.path.join(folder, name)
                if f"{wanted}-".startswith(f"{slug(inner)}-") and os.path.isdir(inner):
                    yield from _on_disk(inner, wanted)


def _likeliest(paths: list[tuple[str, str]]) -> str:
    """For a moved transcript: where a command ran, else the deepest folder of nearly all paths."""
    if ran := next((path for key, path in paths if key == "working_directory"), None):
        return ran
    own = {path for _, path in paths if "/." not in path}
    counts = Counter(folder for path in own for folder in _folders_of(path)[:-1])
    shared = (folder for folder, count in counts.items() if count > 0.8 * len(own))
    return max(shared, key=len, default="")
