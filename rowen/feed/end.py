"""The session-end hook: a harvest that outlives the agent, and keeps nobody waiting.

Each session leaves a note, and a small process that waits its turn. Whichever has the turn harvests
for all the notes, so sessions that end together share a harvest.
"""

import hashlib
import os
import subprocess
import sys
from pathlib import Path

from rowen.files import write_atomically
from rowen.home import Home
from rowen.home.locks import FOREVER, hold

# Without -P, a folder called `rowen` in the working directory would be run instead.
RUN_MODULE = (sys.executable, "-P", "-m")
ROWEN = (*RUN_MODULE, "rowen")
NO_CONSOLE = getattr(subprocess, "DETACHED_PROCESS", 0)
MAX_LOG_BYTES = 1 << 20


def harvest_in_background(home: Home, transcript_path: str) -> None:
    transcript = Path(transcript_path).expanduser().absolute()
    if not transcript.is_file():
        return  # The session ended before its first turn.
    # The project's folder also holds the subagents, and sessions that died without this hook.
    is_in_usual_place = transcript.parent.parent.name == "projects"
    source = transcript.parent if is_in_usual_place else transcript
    leave_note(home, source)
    log_file = home.feed / "session-end.log"
    if log_file.exists() and log_file.stat().st_size > MAX_LOG_BYTES:
        log_file.write_bytes(b"")
    with log_file.open("ab") as log:
        subprocess.Popen(
            [*RUN_MODULE, "rowen.feed.end", home.path],
            cwd=home.path,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=NO_CONSOLE,
        )


def leave_note(home: Home, source: Path) -> None:
    home.create()
    _notes(home).mkdir(parents=True, exist_ok=True)
    path = os.fsencode(source)
    write_atomically(_notes(home) / f"{hashlib.sha256(path).hexdigest()}.new", path)


def harvest_noted(home: Home) -> None:
    """A note stays until its harvest succeeds, but only a new one starts a harvest."""
    with hold(home, "session-end", FOREVER):
        # A harvest gives up on another after seconds, and that one may take an hour.
        with hold(home, "harvest", FOREVER):
            new = list(_notes(home).glob("*.new"))
        if not new:
            return
        for note in new:
            note.replace(note.with_suffix(".tried"))
        notes = sorted(_notes(home).glob("*.tried"))
        sources = [*filter(_has_transcript, (os.fsdecode(note.read_bytes()) for note in notes))]
        if sources and not _harvest(home, sources):
            print("That harvest failed. It is tried again when the next session ends.")
            return
        for note in notes:
            note.unlink()


def _has_transcript(source: str) -> bool:
    """A harvest refuses all its paths if one has none, and agents delete old transcripts."""
    return os.path.isfile(source) or any(Path(source).rglob("*.jsonl"))


def _harvest(home: Home, sources: list[str]) -> bool:
    command = [*ROWEN, "harvest", *sources, "--home", str(home.path)]
    done = subprocess.run(command, stdout=sys.stdout, stderr=sys.stderr, creationflags=NO_CONSOLE)
    return not done.returncode


def _notes(home: Home) -> Path:
    return home.feed / "ended"


if __name__ == "__main__":
    harvest_noted(Home(sys.argv[1]))
