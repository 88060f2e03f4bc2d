"""`rowen doctor`'s checks of the hooks, which it runs as the agents would."""

import json
import os
import re
import shlex
import shutil
import subprocess
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import Literal

from rowen.agents.codex import trust
from rowen.agents.hooks_file import HooksFile
from rowen.agents.installed import found_agents, user_file
from rowen.agents.installer import END, Trigger
from rowen.errors import RowenError
from rowen.feed.command import FAIL_OPEN
from rowen.home import Home
from rowen.text import clip

Level = Literal["ok", "warning", "problem"]
Results = Iterator[tuple[Level, str]]
Hooks = list[tuple[Trigger, str]]

ASSIGNMENT = re.compile(r"\w+=")
MEND = "`rowen init` mends that."


def check_hooks(home: Home) -> Results:
    for file in map(user_file, found_agents()):
        try:
            yield from _check_file(home, file)
        except (RowenError, OSError) as error:
            yield "problem", str(error)


def _check_file(home: Home, file: HooksFile) -> Results:
    text, installer = file.read(), file.installer
    title, triggers = installer.title, installer.triggers
    own = [(one, hook.command) for one in triggers for hook in file.own_hooks(text, one)]
    by_plugin = [
        (one, f"rowen hook {one.event}") for one in triggers if file.has_plugin_for(text, one.event)
    ]
    present = [trigger for trigger, _ in own + by_plugin]
    if not present:
        yield (
            "warning",
            f"{title} is told nothing: {file.path} has no hook. `rowen init` adds them.",
        )
        return
    if absent := [one for one in triggers if one not in present and one.event != END]:
        yield "warning", f"{file.path} has no hook for {_events(absent)}. {MEND}"
    if doubled := [one for one in triggers if present.count(one) > 1]:
        yield "warning", f"{title} has more than one hook for {_events(doubled)}. {MEND}"
    if switch := installer.off_switch(file.parse(text)):
        yield "warning", f"{title} runs no hook, because of {switch} in {file.path}."
    if others := {_home_of(command) for _, command in own} - {None, home.path.as_posix()}:
        yield "warning", f"{title}'s hooks use another home, {others.pop()}. {MEND}"
    yield from _run_all(own, f"{title}, in {file.path}")
    if by_plugin and not shutil.which("rowen"):
        yield "warning", "The plugin's hooks run `rowen`, which is not on PATH."
    else:
        yield from _run_all(by_plugin, f"{title}, from the plugin")
    if installer.agent == "codex":
        yield from _check_trust(own)
    if (mark := home.hooks_ran / installer.agent).exists():
        last = datetime.fromtimestamp(mark.stat().st_mtime, UTC)
        yield "ok", f"{title} itself last ran a hook at {last:%Y-%m-%d %H:%M} UTC."


def _events(triggers: list[Trigger]) -> str:
    return ", ".join(dict.fromkeys(trigger.event for trigger in triggers))


def _home_of(command: str) -> str | None:
    """The home in a command that `init` wrote; one written by hand is the user's affair."""
    found = re.search(f" --home (.+){re.escape(FAIL_OPEN)}$", command)
    return shlex.split(found[1])[0] if found else None


def _run_all(hooks: Hooks, where: str) -> Results:
    """Hooks that fail alike get one line."""
    outcomes: dict[str, list[Trigger]] = {}
    for trigger, command in hooks:
        outcomes.setdefault(_failure(trigger, command), []).append(trigger)
    for failure, alike in outcomes.items():
        if failure:
            yield "warning", f"{where}: {_events(alike)} failed. {failure}"
        else:
            yield "ok", f"{where}: {_events(alike)} ran well."


def _failure(trigger: Trigger, command: str) -> str:
    """Empty if the hook works. Its message names no session, so nothing is logged or harvested."""
    if program := _missing_program(command):
        return f"It runs {program}, which is gone. {MEND}"
    try:
        done = subprocess.run(
            command.removesuffix(FAIL_OPEN),
            shell=True,
            input=json.dumps({"cwd": os.getcwd(), "hook_event_name": trigger.name}),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=trigger.timeout_seconds,
        )
        json.loads(done.stdout.strip() or "{}")
    except subprocess.TimeoutExpired:
        return f"It took over {trigger.timeout_seconds} seconds."
    except ValueError:
        return "It printed something other than JSON."
    if complaint := done.stderr.strip():
        return clip(complaint.splitlines()[-1].replace(f"{trigger.event} hook", "hook"), 300)
    return f"Its exit code was {done.returncode}." if done.returncode else ""


def _missing_program(command: str) -> str | None:
    """The program, or Rowen's script, that a shell would not find."""
    try:
        first, *others = (word for word in shlex.split(command) if not ASSIGNMENT.match(word))
    except ValueError:
        return command
    program = os.path.expanduser(os.path.expandvars(first))
    # A variable that is left is one that only the agent sets.
    if "$" not in program and not shutil.which(program):
        return program
    return next((one for one in others if one.endswith(".py") and not os.path.exists(one)), None)


def _check_trust(hooks: Hooks) -> Results:
    by_hand = "Start `codex`, and type /hooks."
    if not (program := shutil.which("codex")):
        yield "warning", "`codex` is not on PATH, so it was not asked whether it trusts the hooks."
        return
    try:
        running = trust.commands_that_run(program)
    except RowenError as error:
        yield "warning", f"{error} To see whether it trusts them: {by_hand}"
        return
    if skipped := [trigger for trigger, command in hooks if command not in running]:
        yield "warning", f"Codex has not been told to trust {_events(skipped)}. {by_hand}"
    else:
        yield "ok", "Codex trusts the hooks."
