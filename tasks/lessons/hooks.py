"""Making a hook from a model's pattern, and trying it on the history.

The hook's code is Rowen's, and the pattern is only data.
"""

import json
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from rowen.schemas.lessons import Backtest, Hook, HookReply, Signal, Watch
from rowen.tasks.lessons.markup import render
from rowen.tasks.lessons.repository import PATCH, Repository
from rowen.tasks.lessons.screening import scrub
from rowen.text import counted

HOOKS = ".claude/hooks"
EDITS = "Edit|MultiEdit|Write"
EVENTS: dict[Watch, tuple[str, str]] = {
    "new-text": ("PreToolUse", EDITS),
    "file-lacks": ("PostToolUse", EDITS),
    "command": ("PreToolUse", "Bash"),
    "command-if-present": ("PreToolUse", "Bash"),
    "command-if-absent": ("PreToolUse", "Bash"),
}
PATTERN_CHARACTERS = 500
OUTSIDE_PROJECT = re.compile(r"^[/~]|[:\\]|(?:^|/)\.\.(?:/|$)|^$")
MAX_COMMITS, MAX_BYTES = 500, 30_000_000
TIME_LIMIT_SECONDS = 10
WHOLE_FILE_LINES = 1_000_000
# A pattern can backtrack for ever, so it runs in a process that can be stopped.
MATCHER = """
import json, re, sys
pattern, texts = json.load(sys.stdin)
search = re.compile(pattern, re.MULTILINE).search
json.dump([found and found.start() for found in map(search, texts)], sys.stdout)
"""


class UnusableHook(Exception):
    """Says why a draft goes in without its hook."""


def build_hook(reply: HookReply, slug: str, advice: str) -> Hook:
    files = _file_globs(reply)
    example_path = "example" if reply.watch == "command" else reply.example_path
    if any(map(OUTSIDE_PROJECT.search, [*files, example_path])):
        raise UnusableHook("its paths are not inside the project")
    if any(scrub(text) != text for text in (reply.pattern, example_path, *files)):
        raise UnusableHook("its pattern holds a secret, a home folder or a control code")
    if not 0 < len(reply.pattern) <= PATTERN_CHARACTERS:
        raise UnusableHook(f"its pattern is empty or over {PATTERN_CHARACTERS} characters")
    try:
        re.compile(reply.pattern)
    except (re.error, OverflowError):
        raise UnusableHook("its pattern is not a valid regular expression") from None

    event, matcher = EVENTS[reply.watch]
    name = f"lesson_{slug}"
    values = {"name": name, "event": event, "watch": reply.watch}
    hook = Hook(
        path=f"{HOOKS}/{name}.py",
        event=event,
        matcher=matcher,
        watch=reply.watch,
        pattern=reply.pattern,
        files=files,
        script=render("hook.py", **values, pattern=reply.pattern, files=files, advice=advice),
        smoke_path=f"{HOOKS}/tests/{name}_smoke.py",
        smoke_script=render("smoke.py", **values, cases=_smoke_cases(reply, example_path)),
    )
    _run_smoke_test(hook)
    return hook


def _file_globs(reply: HookReply) -> list[str]:
    if reply.watch == "command" or not reply.files:
        return ["*"]
    globs = [glob.removeprefix("./") for glob in reply.files]
    if reply.watch in ("new-text", "file-lacks"):
        # These are matched by fnmatch and by git, in both of which a star crosses folders.
        return [glob.replace("**/", "*") for glob in globs]
    return globs


def _smoke_cases(reply: HookReply, path: str) -> list[tuple[bool, dict[str, str], dict[str, str]]]:
    """Whether the hook should speak, the tool's input, and the files that exist."""
    bad, good = scrub(reply.bad_example), scrub(reply.good_example)
    if reply.watch == "command":
        return [(True, {"command": bad}, {}), (False, {"command": good}, {})]
    if reply.watch in ("command-if-present", "command-if-absent"):
        warns_if_present = reply.watch == "command-if-present"
        return [
            (warns_if_present, {"command": bad}, {path: ""}),
            (not warns_if_present, {"command": bad}, {}),
        ]
    return [
        (True, {"file_path": path, "content": bad}, {path: bad}),
        (False, {"file_path": path, "content": good}, {path: good}),
    ]


def _run_smoke_test(hook: Hook) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for path, text in ((hook.path, hook.script), (hook.smoke_path, hook.smoke_script)):
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(text, encoding="utf-8")
        # The smoke test has a time limit of its own, and ends the hook when that has passed.
        command = [sys.executable, "-I", str(Path(folder, hook.smoke_path))]
        if subprocess.run(command, capture_output=True).returncode:
            raise UnusableHook("it failed its own smoke test")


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
    commits = [commit for commit in commits if commit not in repo.shallow_commits()]
    history, tested = _changes_in(repo, hook, commits)
    history = [change for change in history if change.commit != signal.reference]
    fix = _changes_in(repo, hook, [signal.reference])[0] if signal.source == "commit" else []

    # What the fix took away is the faulty text, and a commit that wrote it is no false alarm.
    removed = [change.before for change in fix if change.before is not None]
    faults = set(_flagged(hook, removed)) - {None}
    written = [change for change in history if change.after is not None]
    hits = _flagged(hook, [change.after or "" for change in written])
    flagged = [
        (each.commit, hit) for each, hit in zip(written, hits, strict=True) if hit is not None
    ]
    faulty = {commit for commit, hit in flagged if hit in faults}
    fixed = _flagged(hook, [change.after for change in fix if change.after is not None])
    return Backtest(
        catches_fault=bool(faults) if signal.source == "commit" else None,
        flags_fix=any(hit is not None for hit in fixed),
        others_flagged=len({commit for commit, _ in flagged} - faulty),
        commits_tested=tested,
    )


def _changes_in(repo: Repository, hook: Hook, commits: list[str]) -> tuple[list[Change], int]:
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
    changes = list(_parse_log(log))
    is_cut = len(log.encode()) >= MAX_BYTES and changes
    return changes, commits.index(changes[-1].commit) + 1 if is_cut else len(commits)


def _parse_log(log: str) -> Iterator[Change]:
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


def _flagged(hook: Hook, texts: list[str]) -> list[str | None]:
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
    return [None if start is None else _line_at(text, start) for text, start in starts]


def _line_at(text: str, position: int) -> str:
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
