"""Reading a shell command well enough to say what it runs."""

import re

SEPARATOR = re.compile(r"&&|\|\||[;|\n]")
QUOTED = re.compile(r"""("[^"]*"|'[^']*')""")
# Assignments, redirections and words that only start the real program.
INCIDENTAL = re.compile(r"\w+=.*|\d?[<>].*|sudo|time|env|do|then|timeout|\d+s?")
PROGRAM = re.compile(r"[a-z][\w.+-]{0,29}", re.ASCII)
SUBCOMMAND = re.compile(r"[a-z][a-z:-]{1,19}")
# How many words after these programs name the operation.
SUBCOMMAND_DEPTH = {"gh": 2, "aws": 2, "gcloud": 2, "az": 2, "glab": 2} | dict.fromkeys(
    """git go cargo npm pnpm yarn bun deno npx uv pip poetry docker kubectl helm terraform dotnet
    mvn gradle bundle composer swift flutter brew apt make just mise""".split(),  # noqa: SIM905
    1,
)
PREPARATION = frozenset({"cd", "echo", "export", "set", "source", "set-location", "pushd", ""})
VIEWERS = frozenset({"cat", "grep", "rg", "head", "tail", "less", "type", "get-content"})
PROBES = frozenset({"ls", "which", "command", "where", "test", "stat", "find", "dir", "file"})


def split_steps(command: str) -> list[list[str]]:
    """The words of each simple command, up to any here-document."""
    steps: list[list[str]] = [[]]
    for number, part in enumerate(QUOTED.split(command.partition("<<")[0])):
        if number % 2:
            steps[-1].append(part)
        else:
            first, *others = SEPARATOR.split(part)
            steps[-1] += first.split()
            steps += [other.split() for other in others]
    kept = ([word for word in step if not INCIDENTAL.fullmatch(word)] for step in steps)
    return [step for step in kept if step]


def program_name(step: list[str]) -> str:
    """The program's bare name, or nothing if it is not a plain word."""
    name = re.split(r"[/\\]", step[0])[-1].lower().removesuffix(".exe")
    return name if PROGRAM.fullmatch(name) else ""


def operation_name(step: list[str]) -> str:
    """A program with its subcommand, such as `git push`."""
    program = program_name(step)
    words = step[3:] if step[1:2] == ["-C"] else step[1:]
    named = [program]
    for word in words[: SUBCOMMAND_DEPTH.get(program, 0)]:
        if not SUBCOMMAND.fullmatch(word):
            break
        named.append(word)
    return " ".join(named)


def main_step(command: str, culprit: str = "") -> list[str]:
    """The step that holds `culprit`, else the first that does more than prepare."""
    steps = [step for step in split_steps(command) if program_name(step) not in PREPARATION]
    blamed = (step for step in steps if any(is_culprit(word, culprit) for word in step))
    return next(blamed, steps[0] if steps else [])


def is_culprit(word: str, culprit: str) -> bool:
    """Whether a word is the program or option that an error message names."""
    bare = word.lower().partition("=")[0].lstrip("-")
    return bool(bare) and bare == culprit.lower().lstrip("-")


def only_runs(command: str, programs: frozenset[str]) -> bool:
    run = {program_name(step) for step in split_steps(command)} - PREPARATION
    return bool(run) and run <= programs
