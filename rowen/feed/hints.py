"""The hint after an error: the fix that worked when this project last met the same one.

This runs after every shell call of an agent that gives no exit code, so it imports little, and
goes by the command and the output alone.
"""

from __future__ import annotations

import json
import re

from rowen.home import Home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from typing import Any

# An error stands at either end of a long output.
EDGE_CHARACTERS = 20_000
MAX_COMMAND_CHARACTERS = 4000
MAX_LINE_CHARACTERS = 300

# Patterns are compiled when first used, which most calls never come to.
WRAPPING = r"\x1b\[[\d;]*m|</?tool_use_error>|^\s*(?:(?:output|stdout|stderr|error): )+"
SHELL = r"^(?:\(eval\)|(?:/\S*/|-)?(?:ba|z|da|fi)?sh)(?:: ?(?:-c|eval|line \d+|\d+))*: "
NOT_FOUND = r"^sh: (?:command not found: (\S+)|(\S+): (?:command )?not found)$"
ABSOLUTE_PATH = r"""[`'"(]?(?:~?/|\w:[/\\])"""
NUMBER = r"(?<![\w.-])\d[\w.]*"
STEP_START = (
    r"""(?:^|[;&|(\n]|\b(?:do|then|else|time|env|timeout \w+) |sh -l?c ['"])[ \t]*+"""
    r"(?:\w+=\S*+ +)*"
)


def hint_for(
    home: Home, project: str, command: str, output: str, directory: str = ""
) -> tuple[str, str] | None:
    """The finding and the fix for a call's error. `command` may be a path or a skill's name."""
    for hint in exported_hints(home, project):
        is_same = is_same_call(command, hint["program"], hint["words"], hint["unless"])
        if is_same and shows_error(output, hint["error"]) and _stands(home, directory, hint):
            return hint["finding_id"], hint["text"]
    return None


def standing_hints(home: Home, project: str, directory: str) -> list[dict[str, Any]]:
    """Those that the team of that checkout has not retracted."""
    return [hint for hint in exported_hints(home, project) if _stands(home, directory, hint)]


def _stands(home: Home, directory: str, hint: dict[str, Any]) -> bool:
    from rowen.feed.team import TeamAdvice

    return not TeamAdvice(home, directory, None, {hint["finding_id"]: hint["text"]}).retracted


def exported_hints(home: Home, project: str) -> list[dict[str, Any]]:
    """A project's rows of the table `hints`, as last exported."""
    exported = json.loads(home.hints.read_bytes()) if home.hints.exists() else {}
    return list(exported.get(project, []))


def is_same_call(command: str, program: str, words: Sequence[str], unless: str) -> bool:
    """Whether a call does what failed before, without the fix. Mentioning it is not enough."""
    command = command[:MAX_COMMAND_CHARACTERS]
    if program not in command or (unless and unless in command):
        return False
    if not program:
        return all(re.search(rf'(?:^|[/\\"]){re.escape(one)}(?:"|$)', command) for one in words)
    step = re.search(rf"""{STEP_START}{re.escape(program)}(?![^\s;&|)'"])""", command)
    if not step:
        return False
    return set(words) <= set(map(argument_shape, re.split(r"[\s;&|]+", command[step.end() :])))


def shows_error(output: str, error: str) -> bool:
    """Whether a whole line of the output has the shape `error`."""
    anchor = max(re.findall("[a-z]+", error), key=len, default="")
    return any(error_shape(line) == error for line in _lines(output) if anchor in line)


def _lines(output: str) -> Iterator[str]:
    if len(output) > 2 * EDGE_CHARACTERS:
        output = f"{output[:EDGE_CHARACTERS]}\n{output[-EDGE_CHARACTERS:]}"
    return (line for line in output.lower().splitlines() if len(line) <= MAX_LINE_CHARACTERS)


def error_shape(line: str) -> str:
    """A line of an error, without what differs between runs, shells and agents."""
    line = re.sub(SHELL, "sh: ", re.sub(WRAPPING, "", line.lower()).strip())
    line = re.sub(NOT_FOUND, r"sh: \1\2: not found", line)
    words = map(_pattern_shape, line.split()) if line.startswith("sh: ") else line.split()
    return re.sub(NUMBER, "0", " ".join("/" if re.match(ABSOLUTE_PATH, w) else w for w in words))


def argument_shape(word: str) -> str:
    """An argument, without an option's value."""
    shape = _pattern_shape(word)
    return word.partition("=")[0] if shape == word and word.startswith("-") else shape


def _pattern_shape(word: str) -> str:
    """Of a word that the shell would expand, only the reason why is the same next time."""
    if word.startswith("=="):
        return "=="
    if special := re.search(r"[*?\[]", word):
        option = re.match(r"--[\w-]+=", word)
        return (option[0] if option else "") + special[0]
    return word
