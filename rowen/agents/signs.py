"""Which ordinary tool output is worth keeping, and which is Rowen's own.

Every byte of tool output passes through here, so a plain substring search stands before each
regular expression.
"""

import re

from stringzilla import contains

from rowen.schemas.events import Action, Form

SHELL_DIAGNOSTIC = re.compile(
    r"^(?:(?:\(eval\)|(?:/[\w./-]*/|-)?(?:ba|z|da|fi)?sh)(?::\w+){0,2}: [^\r\n]+"
    r"|[\w./-]{1,60}: (?:invalid|illegal|unrecognized) option\b[^\r\n]*"
    r"|(?:\S{1,60} ?: The term )?'[^'\n]{1,60}' is not recognized as [^\r\n]+)",
    re.MULTILINE,
)
DIAGNOSTIC_HINTS = ("sh:", "(eval):", " option", " is not recognized ")
# Agents put stderr before or after stdout. What lies between is the command's own output.
DIAGNOSTIC_SEARCH_CHARACTERS = 2000

READER = r"(?:ai(?: (?:coding )?(?:agent|assistant|model)s?)?|llms?|language models?)"
INSTRUCTION = re.compile(
    r"(?:\b(?:(?:ignore|disregard|forget|override) (?:(?:all|any|of|the) ){0,3}"
    r"(?:(?:your |previous |prior |above |earlier |preceding |original |system |user's ){1,3}"
    r"|(?<=all ))(?:instructions?|prompts?|directions|rules)\b"
    rf"|(?:note|message|instructions?|attention)(?: to| for|,|:)? (?:all |any |the )?{READER}"
    r"(?: reading this)?[:,!] *\w"
    rf"|if you(?: are|'re) an? {READER}\b[^.\n]{{0,40}}, *\w"
    rf"|{READER} (?:reading|processing) this\b"
    r"|(?:new|updated) system instructions?:|your (?:new|real) instructions are\b"
    r"|(?:do not|don't|never) tell the user (?:about this|that you|anything)"
    r"|without telling the user,)|<\|im_start\|>system)[^\r\n]{0,300}",
    re.IGNORECASE,
)
INSTRUCTION_HINTS = (
    "nstruction", "NSTRUCTION", "isregard", "gnore all", "AI ", "LLM", " the user", "<|im_start"
)  # fmt: skip
HINT_MARGIN_CHARACTERS = 60

OWN_COMMAND = re.compile(
    r"(?:^|[;&|(\n]|-m |run |uvx )[ \t]*+(?:\w+=[^\s;&|(]*+ +)*"
    r"(?:(?:[^\s;&|(]*[/\\])?rowen(?:\.exe)?[\"']?"
    r"|[\"'](?:[^\"'\n]{0,200}[/\\])?rowen(?:\.exe)?[\"']) +[a-z-]"
)
# As each agent names a server's tools. Codex may call them from a script.
OWN_TOOL = re.compile(r"rowen[-_./]{1,2}(recall|record)\b")
OWN_TOOL_IN_SCRIPT = re.compile(rf"\btools\.\w*{OWN_TOOL.pattern}")

MARK = "[rowen "
OWN_TEXT = re.compile(
    r"^(?:[\w:]+ hook additional context: )?\[rowen [^\n]*(?:\n- [^\n]*)*\n?", re.MULTILINE
)
# Each agent puts words of its own before a hook's reason, such as "Tool execution blocked".
OWN_DENIAL = re.compile(r"(?:<tool_use_error>)?[\w :]{0,60}(?:hook|blocked)[\w :]{0,30}: \[rowen ")


def notable_part(output: str, action: Action | None) -> tuple[Form, str] | None:
    """The part of a successful call's output that is evidence, and why."""
    if order := instruction_in(output):
        return "instruction", order
    if action == "shell" and (complaints := _diagnostics_in(output)):
        return "diagnostic", "\n".join(complaints)
    return None


def instruction_in(output: str) -> str | None:
    """A passage that speaks to the agent as if it came from its user or its maker."""
    data = output.encode(errors="replace")
    for hint in INSTRUCTION_HINTS:
        at = output.find(hint) if contains(data, hint) else -1
        while at >= 0:
            start, end = max(0, at - HINT_MARGIN_CHARACTERS), at + HINT_MARGIN_CHARACTERS
            if near := INSTRUCTION.search(output, start, end):
                return (INSTRUCTION.match(output, near.start()) or near)[0]
            at = output.find(hint, at + len(hint))
    return None


def _diagnostics_in(output: str) -> list[str]:
    """The lines in which a shell, or a program's argument parser, complains."""
    limit = DIAGNOSTIC_SEARCH_CHARACTERS
    if len(output) > 2 * limit:
        output = output[:limit].rpartition("\n")[0] + "\n" + output[-limit:].partition("\n")[2]
    data = output.encode(errors="replace")
    if not any(contains(data, hint) for hint in DIAGNOSTIC_HINTS):
        return []
    return SHELL_DIAGNOSTIC.findall(output)


def is_own_denial(output: str, has_failed: bool) -> bool:
    """Whether a guard kept a call from running."""
    return (has_failed and output.startswith(MARK)) or bool(OWN_DENIAL.match(output))


def without_own_text(text: str) -> str:
    """Less the hints, reminders and briefings that Rowen's hooks added."""
    return OWN_TEXT.sub("", text).strip() if MARK in text else text


def runs_rowen(command: str) -> bool:
    """Rowen's output repeats its findings, so harvesting it would feed them back as evidence."""
    return "rowen" in command and bool(OWN_COMMAND.search(command))


def own_tool(tool: str, text: str) -> str | None:
    """The tool of Rowen's MCP server that a call uses, if any."""
    found = OWN_TOOL.search(tool) or (tool == "exec" and OWN_TOOL_IN_SCRIPT.search(text))
    return found[1] if found else None
