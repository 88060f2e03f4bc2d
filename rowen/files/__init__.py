"""Reading text as people save it, and replacing files so that a crash loses nothing."""

import json
import os
from pathlib import Path

from rowen.errors import RowenError


def encoding_of(data: bytes) -> str:
    """UTF-8, unless the first bytes show a byte order mark or UTF-16."""
    return json.detect_encoding(data)


def decode(data: bytes, source: object) -> str:
    """Decode a text file's bytes, leaving its line ends as they are."""
    try:
        return data.decode(encoding_of(data))
    except UnicodeDecodeError as error:
        raise RowenError(
            f"{source} is not Unicode text (at byte {error.start}). Save it as UTF-8."
        ) from None


def read_text(path: Path) -> str:
    """A text file's content, with LF line ends."""
    return decode(path.read_bytes(), path).replace("\r\n", "\n")


def write_atomically(path: Path, content: str | bytes) -> None:
    """Readers see the old file or the new one, never a part. Links and permissions are kept."""
    # Slow to import, and an idle harvest writes nothing.
    import shutil
    import tempfile

    target = path.resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    descriptor, name = tempfile.mkstemp(dir=target.parent, prefix=f".{target.name}.", suffix=".tmp")
    draft = Path(name)
    try:
        with open(descriptor, "wb") as file:
            file.write(content.encode() if isinstance(content, str) else content)
        if target.exists():
            shutil.copymode(target, draft)
        publish(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def publish(draft: Path, target: Path) -> None:
    """Put a finished file in place: sync it, then rename it."""
    with draft.open("rb+") as file:
        os.fsync(file.fileno())
    os.replace(draft, target)
