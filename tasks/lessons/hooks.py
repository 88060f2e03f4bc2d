"""Turning a model's pattern into a hook stub. The code is Rowen's; the pattern is only data."""

import re
import subprocess
import sys
import tempfile
from pathlib import Path

from rowen.schemas.lessons import Hook, HookReply, Watch
from rowen.tasks.lessons.privacy import scrub
from rowen.tasks.lessons.templates import render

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


class UnusableHook(Exception):
    """Says why a draft goes in without its hook."""


def build_hook(reply: HookReply, slug: str, advice: str) -> Hook:
    files = globs_of(reply)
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
        smoke_script=render("smoke.py", **values, cases=smoke_cases(reply, example_path)),
    )
    run_smoke_test(hook)
    return hook


def globs_of(reply: HookReply) -> list[str]:
    if reply.watch == "command" or not reply.files:
        return ["*"]
    globs = [glob.removeprefix("./") for glob in reply.files]
    if reply.watch in ("new-text", "file-lacks"):
        # These are matched by fnmatch and by git, in both of which a star crosses folders.
        return [glob.replace("**/", "*") for glob in globs]
    return globs


def smoke_cases(reply: HookReply, path: str) -> list[tuple[bool, dict[str, str], dict[str, str]]]:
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


def run_smoke_test(hook: Hook) -> None:
    with tempfile.TemporaryDirectory() as folder:
        for path, text in ((hook.path, hook.script), (hook.smoke_path, hook.smoke_script)):
            Path(folder, path).parent.mkdir(parents=True, exist_ok=True)
            Path(folder, path).write_text(text, encoding="utf-8")
        # The smoke test has a time limit of its own, and ends the hook when that has passed.
        command = [sys.executable, "-I", str(Path(folder, hook.smoke_path))]
        if subprocess.run(command, capture_output=True).returncode:
            raise UnusableHook("it failed its own smoke test")
