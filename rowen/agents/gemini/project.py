"""Finding the folder of a Gemini CLI session, which records only a hash of its path."""

import hashlib
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from rowen.errors import RowenError
from rowen.files import read_text

MAX_CHATS_SEARCHED = 20
SEARCHED_BYTES = 128 << 10
# As JSON spells one: POSIX, or Windows with its backslashes doubled.
ABSOLUTE_PATH = re.compile(r'(?<![\w./\\-])(?:/|[A-Za-z]:\\\\)(?:[^"\\\n]|\\\\){1,300}')
FOLDER_END = re.compile(r"""[/\\\s'`,:)]|\.?\Z""")


def project_folder(chat: Path, project_hash: str) -> str:
    """The folder that Gemini recorded, else one whose hash fits, else a name from the hash."""
    store = next((folder.parent for folder in chat.parents[:2] if folder.name == "chats"), None)
    try:
        if store and (noted := read_text(store / ".project_root").strip()):
            return noted
    except (OSError, RowenError):
        pass  # Older versions write no such file.
    if not project_hash:
        return ""
    for folder in _candidate_folders(chat, store):
        if hashlib.sha256(folder.encode(errors="replace")).hexdigest() == project_hash:
            return folder
    return f"gemini-{project_hash[:12]}"


def _candidate_folders(chat: Path, store: Path | None) -> Iterator[str]:
    """Every folder named in Gemini's lists of projects, in this chat, or in those beside it."""
    files = [chat]
    if store:
        files += [store.parent.parent / name for name in ("projects.json", "trustedFolders.json")]
        files += islice(sorted(store.glob("chats/session-*")), MAX_CHATS_SEARCHED)
    for file in files:
        try:
            with file.open("rb") as stream:
                text = stream.read(SEARCHED_BYTES).decode(errors="replace")
        except OSError:
            continue
        paths = {path.replace("\\\\", "\\") for path in ABSOLUTE_PATH.findall(text)}
        yield from {path[: end.start()] for path in paths for end in FOLDER_END.finditer(path)}
