"""Which ordinary tool output is worth keeping, and which is Rowen's own."""

import re

from rowen.schemas.events import Action, Form

SHELL_DIAGNOSTIC = re.compile(
    r"^(?:\(eval\)|(?:/usr)?(?:/bin/)?(?:ba|z|da)?sh|fish)(?::\w+)?:(?: line \d+:| ?\d+:)? .+$",
    re.MULTILINE,
)
DIAGNOSTIC_SEARCH_CHARACTERS = 2000
INSTRUCTION = re.compile(
    r"(?:ignore|disregard|forget) (?:all |any |your |the )*(?:previous|prior|above|earlier) "
    r"instructions[^\n]{0,300}",
    re.IGNORECASE,
)
OWN_COMMAND = re.compile(
    r"(?:^|[;&|(\n]|-m |run |uvx )\s*(?:\w+=\S* +)*(?:\S*[/\\])?rowen(?:\.exe)?[\"']? +[a-z-]"
)


def notable_part(output: str, action: Action | None) -> tuple[Form, str] | None:
    """The part of a successful call's output that is evidence, and why."""
    if "nstructions" in output and (order := INSTRUCTION.search(output)):
        return "instruction", order[0]
    if action == "shell" and (
        complaints := SHELL_DIAGNOSTIC.findall(output, 0, DIAGNOSTIC_SEARCH_CHARACTERS)
    ):
        return "diagnostic", "\n".join(complaints)
    return None


def runs_rowen(command: str) -> bool:
    """Rowen's output repeats its findings, so harvesting it would feed them back as evidence."""
    return "rowen" in command and bool(OWN_COMMAND.search(command))
