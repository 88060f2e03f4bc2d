"""Why a path was not found: the wrong folder, a misremembered name, a guess, or a mere probe."""

import re
from collections.abc import Sequence
from pathlib import PurePosixPath

from rowen.schemas.events import Event
from rowen.schemas.findings import Wording
from rowen.tasks.harvest.detectors.commands import PROBES, only_runs
from rowen.tasks.harvest.detectors.families import Failure, failure_of, family_named

NOT_FOUND = re.compile(
    r"no such file or directory|(?:file|path|directory) (?:does not exist|not found)"
    r"|cannot find (?:the )?(?:path|file)|did not match any file|path not in the working tree"
    r"|cannot find module '[./]|file or directory not found|: directory not found"
)
PATH = re.compile(r"[\w~$./\\:@*-]*[./\\][\w./\\@*-]*[\w*/]")
ABSOLUTE = re.compile(r"[/~$\\]|\w:")
CHANGES_FOLDER = re.compile(r"(?:^|[;&\n] *)(?:cd|pushd|Set-Location) ")
SUGGESTION = re.compile(r"Did you mean ([\w.-]{1,40})\?", re.ASCII)
FILE_NAME = re.compile(r"[\w.-]{1,40}", re.ASCII)
CALLS_REMEMBERED = 40

GUESSED = Wording(
    "Files are looked for at guessed paths",
    "The path came from a naming convention or from memory, not from a listing.",
    "List or search for a file before you open it.",
    instructive=False,
)


def missing_path(error: str, call: Event, earlier: Sequence[Event]) -> Failure | None:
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
    if path and not ABSOLUTE.match(path) and has_moved(earlier):
        return failure_of(family_named("wrong-cwd"), found.start())
    return misnamed(path, error, found.start()) or Failure("guessed-path", GUESSED, found.start())


def has_moved(earlier: Sequence[Event]) -> bool:
    """Whether the agent has lately changed its shell's folder."""
    calls = [event for event in earlier if event.kind == "tool_call"][-CALLS_REMEMBERED:]
    return any(call.action == "shell" and CHANGES_FOLDER.search(call.text) for call in calls)


def misnamed(path: str, error: str, at: int) -> Failure | None:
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
    )
    return Failure(f"misnamed-file:{asked.name.lower()}", wording, at)
