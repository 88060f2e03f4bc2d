"""Ending earlier firings of the harness's scheduled harvest that never exited."""

import json
import re
import time
from contextlib import suppress
from pathlib import Path

import psutil

from rowen.files import read_text, write_atomically
from rowen.projects.workspaces import STATE

OLD_ENOUGH_SECONDS = 1800
IDLE_CPU_PERCENT = 1.0
CPU_SAMPLE_SECONDS = 0.5
# Start times are derived from the boot time, which is only known to about a second.
SAME_START_SECONDS = 1.5
# The command, npm's script, or a version that the native installer keeps.
CLAUDE_PROGRAM = re.compile(r"(?:^|/)claude(?:\.exe|-code/cli\.js|/versions/[^/]+)?$")


def reap(repo: Path, dry_run: bool) -> list[int]:
    """Send SIGTERM to each leaked firing, log this one, and return the leaked ones' ids."""
    log = repo / STATE / "harvest_pids.log"
    starts_file = log.with_name("harvest_pids.starts.json")
    lines = read_text(log).split() if log.exists() else []
    starts = _recorded_starts(starts_file)
    ancestry = [psutil.Process(), *psutil.Process().parents()]
    own_pids = {process.pid for process in ancestry}

    leaked, survivors = [], {}
    for pid in dict.fromkeys(int(line) for line in lines if line.isdecimal()):
        with suppress(psutil.NoSuchProcess, psutil.AccessDenied):
            process, start = psutil.Process(pid), starts.get(str(pid))
            if start is not None and abs(process.create_time() - start) > SAME_START_SECONDS:
                continue
            # With no recorded start, nothing shows that the id has not been used again.
            if start is not None and pid not in own_pids and _is_leaked(process):
                if not dry_run:
                    process.terminate()
                leaked.append(pid)
            else:
                survivors[pid] = start
    if not dry_run:
        firing = next(filter(_is_claude, ancestry[1:]), ancestry[0])
        survivors[firing.pid] = firing.create_time()
        write_atomically(starts_file, json.dumps(survivors))
        write_atomically(log, "".join(f"{pid}\n" for pid in survivors))
    return leaked


def _recorded_starts(path: Path) -> dict[str, float | None]:
    try:
        return dict(json.loads(path.read_bytes()))
    except (FileNotFoundError, ValueError, TypeError):
        return {}


def _is_leaked(process: psutil.Process) -> bool:
    return (
        time.time() - process.create_time() >= OLD_ENOUGH_SECONDS
        and _is_claude(process)
        and process.status() == psutil.STATUS_SLEEPING
        and process.cpu_percent(CPU_SAMPLE_SECONDS) < IDLE_CPU_PERCENT
    )


def _is_claude(process: psutil.Process) -> bool:
    """By the program or its script alone: the shells that it starts name `.claude` further on."""
    try:
        return any(map(CLAUDE_PROGRAM.search, process.cmdline()[:2]))
    except psutil.Error:
        return False
