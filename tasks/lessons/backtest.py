"""Trying a hook's pattern on the history: does it catch the fault, and what else would it flag?"""

import json
import re
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass

from rowen.schemas.lessons import Backtest, Hook, Signal
from rowen.tasks.lessons.hooks import UnusableHook
from rowen.tasks.lessons.repository import PATCH, Repository
from rowen.text import counted

MAX_COMMITS, MAX_BYTES = 500, 30_000_000
TIME_LIMIT_SECONDS = 10
WHOLE_FILE_LINES = 1_000_000
# A pattern can backtrack without end, and only a process can be stopped in the middle of that.
MATCHER = """
import json, re, sys
pattern, texts = json.load(sys.stdin)
search = re.compile(pattern, re.MULTILINE).search
json.dump([found and found.start() for found in map(search, texts)], sys.stdout)
"""


@dataclass
class Change:
    """One file in one commit: its old and its new lines, as far as the diff shows them."""

    commit: str
    before: str | None
    after: str | None


def backtest(repo: Repository, hook: Hook, signal: Signal, head: str) -> Backtest | None:
    """None for a hook that depends on files present at run time, which history does not show."""
    if hook.watch in ("command-if-present", "command-if-absent"):
        return None
    commits = repo.git("rev-list", "--no-merges", f"--max-count={MAX_COMMITS}", head, "--").split()
    commits = [commit for commit in commits if commit not in repo.cut_off_commits()]
    history, tested = changes_in(repo, hook, commits)
    history = [change for change in history if change.commit != signal.reference]
    fix = changes_in(repo, hook, [signal.reference])[0] if signal.source == "commit" else []

    # What the fix took away is the faulty text, and a commit that wrote it is no false alarm.
    removed = [change.before for change in fix if change.before is not None]
    faults = set(flagged(hook, removed)) - {None}
    written = [change for change in history if change.after is not None]
    hits = list(
        zip(written, flagged(hook, [change.after or "" for change in written]), strict=True)
    )
    faulty = {change.commit for change, hit in hits if hit in faults}
    fixed = flagged(hook, [change.after for change in fix if change.after is not None])
    return Backtest(
        catches_fault=bool(faults) if signal.source == "commit" else None,
        flags_fix=any(hit is not None for hit in fixed),
        others_flagged=len({change.commit for change, hit in hits if hit is not None} - faulty),
        commits_tested=tested,
    )


def changes_in(repo: Repository, hook: Hook, commits: list[str]) -> tuple[list[Change], int]:
    """The changes to the hook's files, and how many of the commits were read within the limit."""
    if not commits:
        return [], 0
    context = WHOLE_FILE_LINES if hook.watch == "file-lacks" else 0
    log = repo.first_bytes(
        MAX_BYTES,
        *("log", "--no-walk=unsorted", "--format=commit %H", "-m", "--first-parent", "--root"),
        *(*PATCH, f"--unified={context}", *commits, "--"),
        *(f":(top){glob}" for glob in hook.files),
    )
    changes = list(parse_log(log))
    is_cut = len(log.encode()) >= MAX_BYTES and changes
    return changes, commits.index(changes[-1].commit) + 1 if is_cut else len(commits)


def parse_log(log: str) -> Iterator[Change]:
    for entry in re.split(r"^commit ", log.replace("\r\n", "\n"), flags=re.MULTILINE)[1:]:
        commit, _, patch = entry.partition("\n")
        for file in re.split(r"^diff --git ", patch, flags=re.MULTILINE)[1:]:
            header, has_text, hunks = file.partition("\n@@")
            lines = hunks.split("\n")[1:]
            before = "\n".join(line[1:] for line in lines if line[:1] in (" ", "-"))
            after = "\n".join(line[1:] for line in lines if line[:1] in (" ", "+"))
            if has_text:
                yield Change(
                    commit,
                    None if "\nnew file mode" in header else before,
                    None if "\ndeleted file mode" in header else after,
                )


def flagged(hook: Hook, texts: list[str]) -> list[str | None]:
    """For each text, what the hook would object to: a line, or the whole of a lacking file."""
    try:
        done = subprocess.run(
            [sys.executable, "-I", "-S", "-c", MATCHER],
            input=json.dumps([hook.pattern, texts]).encode(),
            capture_output=True,
            check=True,
            timeout=TIME_LIMIT_SECONDS,
        )
    except subprocess.SubprocessError:
        raise UnusableHook(
            f"its pattern did not finish the backtest within {TIME_LIMIT_SECONDS} seconds"
        ) from None
    starts = zip(texts, json.loads(done.stdout), strict=True)
    if hook.watch == "file-lacks":
        return [text if start is None else None for text, start in starts]
    return [None if start is None else line_at(text, start) for text, start in starts]


def line_at(text: str, position: int) -> str:
    return text[text.rfind("\n", 0, position) + 1 :].partition("\n")[0].strip()


def describe_backtest(result: Backtest | None) -> str:
    if result is None:
        return "not run: history does not show which files existed when a command ran"
    fault = {
        True: "catches the faulty change",
        False: "does not catch the faulty change",
        None: "there is no faulty change to try it on",
    }[result.catches_fault]
    fix = "; flags the fix itself" if result.flags_fix else ""
    others = counted(result.others_flagged, "other commit")
    return f"{fault}{fix}; would have flagged {others} of the last {result.commits_tested:,}"
