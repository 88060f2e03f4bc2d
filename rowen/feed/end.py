"""The session-end hook: a harvest that outlives the agent, and keeps nobody waiting."""

import subprocess
import sys
from pathlib import Path

from rowen.home import Home

# Without -P, a folder called `rowen` in the working directory would be run instead.
ROWEN = (sys.executable, "-P", "-m", "rowen")
NO_CONSOLE = getattr(subprocess, "DETACHED_PROCESS", 0)


def harvest_in_background(home: Home, transcript_path: str) -> None:
    transcript = Path(transcript_path).expanduser().absolute()
    if not transcript.is_file():
        return  # The session ended before its first turn.
    # The project's folder also holds the subagents, and sessions that died without this hook.
    is_in_usual_place = transcript.parent.parent.name == "projects"
    source = transcript.parent if is_in_usual_place else transcript
    home.create()
    home.feed.mkdir(exist_ok=True)
    with (home.feed / "session-end.log").open("wb") as log:
        subprocess.Popen(
            [*ROWEN, "harvest", source, "--home", home.path],
            cwd=home.path,
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
            start_new_session=True,
            creationflags=NO_CONSOLE,
        )
