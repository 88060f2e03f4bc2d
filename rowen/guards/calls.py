"""Any agent's tool call, in one form. This runs before every call, so it imports nothing."""

SHELL_TOOLS = {
    "bash",
    "container.exec",
    "exec_command",
    "local_shell",
    "powershell",
    "run_shell_command",
    "shell",
    "shell_command",
}
EDIT_TOOLS = {
    "create",
    "edit",
    "multiedit",
    "notebookedit",
    "replace",
    "str_replace",
    "write",
    "write_file",
}
READ_TOOLS = {"read", "read_file", "view", "view_image"}
SKILL_TOOLS = {"activate_skill", "skill", "slashcommand"}
AGENT_TOOLS = {"agent", "delegate_to_agent", "invoke_agent", "spawn_agent", "task"}

PATH_KEYS = ("file_path", "notebook_path", "absolute_path", "path")
OLD_TEXT_KEYS = ("old_string", "old_str", "oldText")
NEW_TEXT_KEYS = ("new_string", "new_str", "newText", "content", "file_text", "new_source")
PATCH_START = "*** Begin Patch"
PATCH_HEADERS = ("*** Add File: ", "*** Update File: ", "*** Delete File: ", "*** Move to: ")


class Call:
    """`kind` is shell, edit, read, skill, agent or tool.

    `subject` is the raw shell line, a path or a name. `text` is what an edit adds, or what a skill
    or subagent is asked. `folder` is where a shell call asks to run, if it says.
    """

    __slots__ = ("folder", "kind", "subject", "text")

    def __init__(self, kind: str, subject: str, text: str = "", folder: str = "") -> None:
        self.kind = kind
        self.subject = subject
        self.text = text
        self.folder = folder

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Call) and repr(self) == repr(other)

    def __repr__(self) -> str:
        return f"Call{self.kind, self.subject, self.text, self.folder}"


def calls_of(tool_name: str, tool_input: object) -> list[Call]:
    """What a call does, and then the tool itself. Input of an unknown shape gives only the tool."""
    arguments = tool_input if isinstance(tool_input, dict) else {"command": tool_input}
    found = _particular_calls(tool_name.lower(), arguments)
    return [call for call in (*found, Call("tool", tool_name)) if call.subject]


def typed_skill(prompt: str) -> list[Call]:
    """The skill that a person starts by typing `/name`, if the prompt is one."""
    name, *rest = prompt.split(None, 1) or [""]
    is_skill = len(name) > 1 and name.startswith("/") and "/" not in name[1:]
    return [Call("skill", name[1:], "".join(rest))] if is_skill else []


def added_text(old: str, new: str) -> str:
    """The lines of `new` that `old` lacks. An edit repeats the lines around it."""
    kept = {line.strip() for line in old.splitlines()}
    return "\n".join(line for line in new.splitlines() if line.strip() not in kept) if old else new


def patch_calls(patch: str) -> list[Call]:
    """An edit for each file of an `apply_patch` patch."""
    files: list[tuple[str, list[str], list[str]]] = []
    for line in patch.split("\n"):
        if line.startswith(PATCH_HEADERS):
            files.append((line.partition(": ")[2].strip(), [], []))
        elif files and line.startswith(("-", "+")):
            _, old, new = files[-1]
            (old if line[0] == "-" else new).append(line[1:])
    return [
        Call("edit", path, added_text("\n".join(old), "\n".join(new))) for path, old, new in files
    ]


def _particular_calls(tool: str, arguments: dict[str, object]) -> list[Call]:
    if tool == "str_replace_editor":
        tool = "view" if arguments.get("command") == "view" else "edit"
    if tool in SHELL_TOOLS:
        line = _shell_line(arguments.get("command") or arguments.get("cmd"))
        if line.startswith("apply_patch") and PATCH_START in line:
            return patch_calls(line)
        return [Call("shell", line, folder=_first(arguments, "workdir", "dir_path", "directory"))]
    if tool == "apply_patch":
        return patch_calls(_first(arguments, "command", "input", "patch"))
    if tool in EDIT_TOOLS:
        edits = arguments.get("edits")
        added = (
            added_text(_first(edit, *OLD_TEXT_KEYS), _first(edit, *NEW_TEXT_KEYS))
            for edit in (edits if isinstance(edits, list) else [arguments])
            if isinstance(edit, dict)
        )
        return [Call("edit", _first(arguments, *PATH_KEYS), "\n".join(added))]
    if tool in READ_TOOLS:
        return [Call("read", _first(arguments, *PATH_KEYS))]
    if tool in SKILL_TOOLS:
        name, _, rest = _first(arguments, "skill", "name", "command").lstrip("/").partition(" ")
        return [Call("skill", name, _first(arguments, "args") or rest)]
    if tool in AGENT_TOOLS:
        name = _first(arguments, "subagent_type", "agent_type", "agent_name") or "general-purpose"
        return [Call("agent", name, _first(arguments, "prompt", "message", "objective"))]
    return []


def _first(arguments: dict[str, object], *keys: str) -> str:
    for key in keys:
        if isinstance(value := arguments.get(key), str):
            return value
    return ""


def _shell_line(command: object) -> str:
    if not isinstance(command, list):
        return command if isinstance(command, str) else ""
    words = [str(word) for word in command]
    if len(words) == 3 and words[1] in ("-c", "-lc") and words[0].endswith("sh"):
        return words[2]
    if words[:1] == ["apply_patch"]:
        return "\n".join(words)
    import shlex  # Only older Codex releases send a list.

    return shlex.join(words)
