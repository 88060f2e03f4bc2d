"""Time the signal scan of `rowen lessons` against `git log`, on a generated history.

python benchmarks/lessons_scan.py [--commits 50000] [--messages FILE.jsonl]
"""

import argparse
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from rowen.tasks.lessons.repository import Repository
from rowen.tasks.lessons.signals import Keywords, scan_window
from rowen.tasks.lessons.window import find_window

MAX_RATIO = 2.0
BODY = "The worker now reads its limits from the settings, and the tests cover both paths.\n" * 4
SUBJECTS = (
    "feat(api): add paging to the order list",
    "docs: describe the broker's prefix option",
    "fix(store): flush before renaming",
    "refactor: split the scheduler",
    "test: cover the empty basket",
    "chore: update dependencies",
)


def messages_from(path: Path | None) -> list[str]:
    if path is None:
        return [f"{subject}\n\n{BODY}" for subject in SUBJECTS]
    rows = map(json.loads, path.read_bytes().splitlines())
    return [f"{row['subject']}\n\n{row['body']}" for row in rows]


def make_history(folder: str, messages: list[str], commits: int) -> None:
    stream = b"".join(
        b"commit refs/heads/main\ncommitter A <a@example.com> %d +0000\ndata %d\n%s\n"
        % (1_600_000_000 + number, len(message), message)
        for number, message in zip(range(commits), itertools.cycle(map(str.encode, messages)))
    )
    subprocess.run(["git", "init", "--quiet", "--initial-branch=main", folder], check=True)
    subprocess.run(["git", "-C", folder, "fast-import", "--quiet"], input=stream, check=True)


def measure(work: Callable[[], object]) -> tuple[float, float]:
    """Wall time, and CPU time with that of child processes."""
    wall, cpu = time.perf_counter(), sum(os.times()[:4])
    work()
    return time.perf_counter() - wall, sum(os.times()[:4]) - cpu


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--commits", type=int, default=50_000)
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--messages", type=Path, help="JSON lines with a subject and a body")
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        make_history(folder, messages_from(arguments.messages), arguments.commits)

        def git_log() -> None:
            subprocess.run(["git", "-C", folder, "log"], stdout=subprocess.PIPE, check=True)

        def scan() -> int:
            repo = Repository(folder)
            window = find_window(repo, "2000-01-01")
            assert window
            found = scan_window(repo, window, Keywords())
            assert found.commits == arguments.commits
            return len(found.signals)

        print(f"{arguments.commits:,} commits, {scan():,} signals; best of {arguments.rounds}")
        rounds = [(*measure(git_log), *measure(scan)) for _ in range(arguments.rounds)]

    git_wall, git_cpu, wall, cpu = map(min, zip(*rounds, strict=True))
    print(f"git log  {git_wall:.2f} s wall  {git_cpu:.2f} s CPU")
    print(f"scan     {wall:.2f} s wall  {cpu:.2f} s CPU")
    print(
        f"ratio    {wall / git_wall:.2f}   wall  {cpu / git_cpu:.2f}   CPU (at most {MAX_RATIO:g})"
    )
    return int(wall / git_wall > MAX_RATIO)


if __name__ == "__main__":
    sys.exit(main())
