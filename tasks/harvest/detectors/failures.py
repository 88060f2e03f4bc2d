"""Why a tool call failed. The known families of failure are in `data/detectors/failures.toml`."""

import re
import tomllib
from collections.abc import Sequence
from functools import cache
from pathlib import PurePosixPath
from typing import Literal

import msgspec
from msgspec import Struct, field
from msgspec.structs import replace

from rowen.data import DATA
from rowen.schemas.events import Event
from rowen.schemas.findings import Scope, Wording
from rowen.tasks.harvest.detectors.commands import (
    PROBES,
    VIEWERS,
    is_culprit,
    main_step,
    only_runs,
    operation_name,
    program_name,
)
from rowen.tasks.harvest.detectors.quoting import digest

# Tests and compilers print all manner of errors, which are about the code and not the call.
TEST_OR_BUILD_FAILURE = re.compile(
    r"\n(?:--- fail|fail(?:ed)?[ \t:](?!.*setup failed)|=+ failures|e {3}|not ok \d|assertionerror"
    r"|test result: failed|error\[e\d| *tests?:? +\d+ failed|\d+ (?:examples|runs|issues)\b"
    r"|tests run: | +\d+ failing|\S{1,200}[(:]\d+[,:]\d+\)?:? (?:- )?error)"
)
EXIT_LINE = re.compile(r"\A(?:error: )?exit code:? -?\d+")
REFUSAL = re.compile(
    r"(?m)^(?:[\w.-]{1,30}: )?(?:fatal|error|usage)\b"
    r"|\b(?:could ?n[o']t|can(?:not|'t)|unable to|invalid|unknown|not found|required|must)\b"
)
ABOUT_CODE = re.compile(r"\.\w{1,5}[:(]\d|traceback|conflict|\wexception|\werror\b|^ls: ", re.M)
REFUSAL_LINES = 4
TOOL_NAME = re.compile(r"[\w.:-]{1,80}", re.ASCII)
VARIABLE_PART = re.compile(r"</?\w+>|\"[^\"]*\"|'[^']*'|`[^`]*`|\S*[\d/\\]\S*")
SIGNATURE_WORDS = 6

# The only part of a tool's output that may reach an agent: one short word.
TOKEN = r"(?<![\w@./+-])(?P<name>[a-z0-9@_-][a-z0-9_.:+/-]{0,38}(?<![.:]))(?![\w+/-])"
# The plain text that a sign starts with, or has straight after a leading token.
LITERAL = re.compile(r"(?:'?NAME)?((?:[^\\\[\](){}.*+?|^$A-Z](?![*?{]))*)")

NOT_FOUND = re.compile(
    r"no such file or directory|(?:file|path|directory) (?:does not exist|not found)"
    r"|cannot find (?:the )?(?:path|file)|did not match any file|path not in the working tree"
    r"|cannot find module '[./]|file or directory not found|: directory not found"
)
PATH = re.compile(r"[\w~$./\\:@*-]*[./\\][\w./\\@*-]*[\w*/]")
ABSOLUTE = re.compile(r"[/~$\\]|\w:")
CHANGES_FOLDER = re.compile(r"(?:^|[;&\n] *)(?:cd|pushd|Set-Location) ")
FOLDER_IS_GONE = re.compile(r"^(?:cd:|set-location|working directory|getcwd)")
SUGGESTION = re.compile(r"Did you mean ([\w.-]{1,40})\?", re.ASCII)
FILE_NAME = re.compile(r"[\w.-]{1,40}", re.ASCII)
CALLS_REMEMBERED = 40

GUESSED = Wording(
    "Files are looked for at guessed paths",
    "The path came from a naming convention or from memory, not from a listing.",
    "List or search for a file before you open it.",
    instructive=False,
)


class Family(Struct, forbid_unknown_fields=True, kw_only=True):
    """The data file explains the fields."""

    cause: str
    signs: list[str]
    command: str = ""
    in_: Literal["shell", "tool", None] = field(default=None, name="in")
    fixes: list[str] = []
    certain: bool = False
    self_correcting: bool = False
    scope: Scope = "project"
    title: str
    why: str
    how_to_apply: str


class Failure(Struct):
    """Why a call failed."""

    cause: str
    wording: Wording
    at: int = 0
    """Where the error says so."""
    culprit: str = ""
    """The program, option or module that the error names."""
    fixes: Sequence[str] = ()
    """The kinds of difference that can be its fix."""
    is_known: bool = True
    is_self_correcting: bool = False


class Sign(Struct):
    family: Family
    pattern: str
    literal: str
    """Text that every match holds. Checking it first avoids compiling most patterns."""


def is_failure(event: Event) -> bool:
    return event.kind == "tool_error" or event.form == "diagnostic"


def diagnose(error: Event, call: Event, earlier: Sequence[Event]) -> Failure | None:
    """Why a call failed, or None if its failure is the ordinary feedback of development."""
    text = error.text.lower()
    is_shell = call.action == "shell" or text.startswith("exit code")
    if not text.strip() or (error.form == "diagnostic" and _shows_a_log(error, call)):
        return None
    is_test_output = is_shell and bool(TEST_OR_BUILD_FAILURE.search(f"\n{text}"))
    if matched := _match_family(text, call.text, is_shell, only_certain=is_test_output):
        family, sign = matched
        name = sign.groupdict().get("name", "")
        step = main_step(call.text, name)
        # The error was matched in lower case, and may name an option without its dashes.
        name = next((word.partition("=")[0] for word in step if is_culprit(word, name)), name)
        operation = operation_name(step) if step else ""
        tokens = {"name": name, "operation": operation or "a command", "tool": tool_name(call)}
        tokens["program"] = (step and program_name(step)) or "a command"
        failure = _family_failure(family, sign.start(), **tokens)
        # If `cd` itself failed, the steps after it show nothing.
        return replace(failure, fixes=()) if FOLDER_IS_GONE.search(sign[0]) else failure
    if is_test_output:
        return None
    if missing := _missing_path(error.text, call, earlier):
        return missing
    if not is_shell:
        return _unknown_failure(error.text, tool_name(call))
    complaint = EXIT_LINE.sub("", text).strip()
    if error.form == "diagnostic" or _is_refusal(complaint):
        step = main_step(call.text)
        operation = operation_name(step) if step else ""
        at = max(0, text.find(complaint))
        failure = _unknown_failure(complaint, f"`{operation}`" if operation else "a command")
        return replace(failure, at=at, fixes=("drop-wrapper", "add-option", "add-setup"))
    return None


def _is_refusal(output: str) -> bool:
    """Whether a program rejected the call itself, before it looked at any code."""
    is_brief = output.count("\n") < REFUSAL_LINES
    return is_brief and bool(REFUSAL.search(output)) and not ABOUT_CODE.search(output)


def _shows_a_log(error: Event, call: Event) -> bool:
    """Whether a complaint is one that the command merely printed from a file."""
    words = (word for word in re.split(r"[\s:]+", error.text) if len(word) > 2)
    return only_runs(call.text, VIEWERS) and not any(word in call.text for word in words)


def _unknown_failure(error: str, tool: str) -> Failure:
    """An error of no known family groups with those of the same tool that start the same way."""
    signature = VARIABLE_PART.sub(" ", error[:300]).lower().split()[:SIGNATURE_WORDS]
    wording = Wording(
        f"Calls to {tool} keep failing in the same way",
        "They returned the same error, which the occurrences quote.",
        f"When {tool} fails, read its error before you call it again.",
        instructive=False,
    )
    cause = f"tool-error:{tool.strip('`')}:{digest(' '.join(signature))}"
    return Failure(cause, wording, is_known=False)


def tool_name(call: Event) -> str:
    return call.tool if call.tool and TOOL_NAME.fullmatch(call.tool) else "a tool"


@cache
def _families() -> list[Family]:
    table = tomllib.loads((DATA / "detectors" / "failures.toml").read_text(encoding="utf-8"))
    return msgspec.convert(table["family"], list[Family])


@cache
def _signs_for(is_shell: bool, only_certain: bool) -> list[Sign]:
    return [
        Sign(family, sign.replace("NAME", TOKEN), LITERAL.findall(sign)[0])
        for family in _families()
        if family.in_ in (None, "shell" if is_shell else "tool")
        and (family.certain or not only_certain)
        for sign in family.signs
    ]


def _match_family(
    error: str, command: str, is_shell: bool, only_certain: bool
) -> tuple[Family, re.Match[str]] | None:
    """The first family with a sign in a lower-cased error."""
    for sign in _signs_for(is_shell, only_certain):
        if (
            sign.literal in error
            and (found := re.search(sign.pattern, error))
            and re.search(sign.family.command, command)
        ):
            return sign.family, found
    return None


def _family_failure(family: Family, at: int = 0, **tokens: str) -> Failure:
    def filled(template: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda blank: tokens[blank[1]], template)

    title, why, how_to_apply = map(filled, (family.title, family.why, family.how_to_apply))
    wording = Wording(title, why, how_to_apply, family.scope, instructive=False)
    failure = Failure(filled(family.cause), wording, at, tokens.get("name", ""), family.fixes)
    return replace(failure, is_self_correcting=family.self_correcting)


def _family_named(cause: str) -> Family:
    return next(family for family in _families() if family.cause == cause)


def _missing_path(error: str, call: Event, earlier: Sequence[Event]) -> Failure | None:
    """The failure, if an error is about a path that the call named and expected to exist."""
    found = NOT_FOUND.search(error.lower())
    if not found:
        return None
    if call.action == "shell":
        line = error[error.rfind("\n", 0, found.start()) + 1 :].partition("\n")[0]
        path = next((path for path in PATH.findall(line) if path in call.text), "")
        # Listing a path is how an agent finds out whether it exists.
        if line.startswith(("ls:", "stat:", "rm:")) or only_runs(call.text, PROBES):
            return None
    else:
        path = call.text.rpartition(" ")[2]
    if path and not ABSOLUTE.match(path) and _has_changed_folder(earlier):
        # Where one file lies says nothing of where the program should run.
        return replace(_family_failure(_family_named("wrong-cwd"), found.start()), fixes=())
    return _wrong_extension(path, error, found.start()) or Failure(
        "guessed-path", GUESSED, found.start(), is_self_correcting=True
    )


def _has_changed_folder(earlier: Sequence[Event]) -> bool:
    """Whether the agent has lately changed its shell's folder."""
    calls = [event for event in earlier if event.kind == "tool_call"][-CALLS_REMEMBERED:]
    return any(call.action == "shell" and CHANGES_FOLDER.search(call.text) for call in calls)


def _wrong_extension(path: str, error: str, at: int) -> Failure | None:
    """The file is there under another extension, which a note can tell the agent."""
    asked = PurePosixPath(path.replace("\\", "/"))
    suggested = SUGGESTION.search(error)
    if not (suggested and FILE_NAME.fullmatch(asked.name)):
        return None
    real = PurePosixPath(suggested[1])
    if real.stem != asked.stem or real.name == asked.name:
        return None
    wording = Wording(
        f"`{asked.name}` is looked for, but the file is `{real.name}`",
        "The file's extension was guessed.",
        f"Open `{real.name}`; there is no `{asked.name}`.",
        instructive=False,
    )
    return Failure(f"misnamed-file:{asked.name.lower()}", wording, at, asked.name, ("change-name",))
