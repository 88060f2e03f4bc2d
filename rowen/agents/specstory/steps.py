"""What an agent did in one message of a SpecStory file, where its calls are kept only as prose."""

import re
from collections.abc import Iterator
from typing import NamedTuple
from urllib.parse import unquote

from rowen.agents.cursor.tools import ACTIONS
from rowen.agents.specstory.markdown import tool_blocks
from rowen.guards.calls import SHELL_TOOLS
from rowen.schemas.events import Action, Kind

RULE = re.compile(r"^---[ \t]*$", re.MULTILINE)
TOOL_NAME = re.compile(r'<tool-use [^>\n]*?data-tool-name="([^"\n]*)"|Tool use: \*\*([^*\n]+)\*\*')
TOOL_TYPE = re.compile(r'<tool-use data-tool-type="(\w+)"')
SUMMARY = re.compile(r"<summary>([^\n]{0,2000}?)</summary>")
FILE = re.compile(r"(?:(?:Read|Edit) file: |file://(?:/(?=\w%3A))?)([^\n<)#]+)")
CODE = re.compile(r"^```(\w*)[ \t]*\n(.*?)(?:^```[ \t]*$|\Z)", re.MULTILINE | re.DOTALL)
# All that is left of an edit in Copilot Chat.
EMPTY_CODE = re.compile(r"^```\n\n```$", re.MULTILINE)
INLINE_CODE = re.compile(r"`([^`\n]+)`")
ERROR = re.compile(r"^\*\*Error:\*\*", re.MULTILINE)
THINKING_TAG = re.compile(r"</?think>|</?details>|<summary>Thought Process</summary>")
SHELLS = ("bash", "sh", "shell", "powershell")
BY_TYPE: dict[str, Action] = {"shell": "shell", "read": "read", "write": "edit", "search": "search"}
BY_NAME: dict[str, Action] = {
    **ACTIONS,
    **dict.fromkeys((*SHELL_TOOLS, "run_terminal_cmd", "run_in_terminal"), "shell"),
    **dict.fromkeys(("edit_file", "search_replace", "copilot_replaceString"), "edit"),
    **dict.fromkeys(("copilot_multiReplaceString", "copilot_applyPatch"), "edit"),
    **dict.fromkeys(("grep", "codebase_search", "list_dir", "glob_file_search"), "search"),
    "read_file": "read",
    "write": "write",
    "web_search": "web",
    "runSubagent": "delegate",
}
# Older files name no tool, so it is known by how its part opens.
BY_OPENING = {
    re.compile(pattern): tool
    for pattern, tool in {
        r"```bash\n": "run_terminal_cmd",
        r"Read file: ": "read_file",
        r"```diff\n|<details>\s*<summary>Edit file": "edit_file",
        r"<details>\s*<summary>Searched web": "web_search",
        r"<details>\s*<summary>Listed ": "list_dir",
        r"<details>\s*<summary>(?:Searched|Grep) ": "grep",
    }.items()
}


class Step(NamedTuple):
    kind: Kind
    text: str = ""
    """For a call: its output, if that is evidence."""
    tool: str = ""
    action: Action | None = None
    arguments: dict[str, str] | None = None
    has_failed: bool = False


def steps_in(message: str) -> Iterator[Step]:
    for part in filter(None, map(str.strip, _parts(message))):
        if part.startswith("<think>"):
            thought, _, part = part.partition("</think>")
            yield Step("thinking", THINKING_TAG.sub("", thought).strip())
            part = part.strip()
        if named := TOOL_NAME.match(part):
            yield _call(named[1] or named[2] or "", part)
        elif tool := next((tool for start, tool in BY_OPENING.items() if start.match(part)), None):
            yield _call(tool, part)
        elif part == "Cancelled":
            yield Step("interruption")
        elif words := EMPTY_CODE.sub("", part).strip():
            yield Step("reply", words)


def _parts(message: str) -> Iterator[str]:
    at = 0
    for start, end in tool_blocks(message):
        yield from RULE.split(message[at:start])
        yield message[start:end]
        at = end
    yield from RULE.split(message[at:])


def _call(tool: str, part: str) -> Step:
    kind, error = TOOL_TYPE.match(part), ERROR.search(part)
    action = BY_NAME.get(tool) or (BY_TYPE.get(kind[1]) if kind else None)
    blocks: list[tuple[str, str]] = CODE.findall(part)
    output = blocks[-1][1].strip() if blocks and blocks[-1][0] not in SHELLS else ""
    if action == "shell":
        fenced = [code for language, code in blocks if language in SHELLS]
        arguments = {"command": (fenced or INLINE_CODE.findall(part) or [""])[0].strip()}
    elif action in ("read", "edit", "write"):
        path = FILE.search(part[:2000]) or INLINE_CODE.search(part[:500].partition("```")[0])
        diff = (
            line for language, code in blocks if language == "diff" for line in code.split("\n")
        )
        added = "\n".join(line[1:] for line in diff if line.startswith("+"))
        arguments = {"file_path": unquote(path[1]).strip() if path else "", "content": added}
    else:
        summary = SUMMARY.search(part)
        arguments = {"query" if action == "web" else "pattern": summary[1]} if summary else {}
    evidence = output if error or action == "shell" else ""
    return Step("tool_call", evidence, tool, action, arguments, bool(error))
