"""Rules out most calls by substring alone, before `re` and the shell scanner are imported."""

from rowen.guards.calls import Call

TYPE_CHECKING = False  # Importing `typing` would cost more than the whole screen.
if TYPE_CHECKING:
    from typing import Any

# The shell joins a word across these. The last two are an `i` to a pattern that ignores case.
FLATTENED = (
    ("\\\r\n", ""),
    ("\\\n", ""),
    ("\\", ""),
    ("'", ""),
    ('"', ""),
    ("$", ""),
    ("İ", "i"),
    ("ı", "i"),
)


def screened(guards: "list[dict[str, Any]]", calls: list[Call], cwd: str) -> "list[dict[str, Any]]":
    """The compiled guards that these calls may set off or change the state of. Never too few."""
    seen: dict[str, str] = {}
    texts = ""
    for call in calls:
        subject = _flat(call.subject)
        texts += "\n" + (subject if call.kind == "shell" else _flat(call.text))
        if call.kind == "shell":
            seen["run"] = f"{seen.get('run', '')} {_words(call.subject)}"
        if call.kind != "shell" or _may_write(subject):
            kind = "edit" if call.kind == "shell" else call.kind
            folders = _flat(f"{cwd}/{call.folder}") if kind in ("edit", "read") else ""
            seen[kind] = f"{seen.get(kind, '')}\n{folders}/{subject}"
    return [
        guard
        for guard in guards
        if _any_may_match(guard["after"], seen)
        or _any_may_match(guard["unless"], seen)
        or (
            _any_may_match(guard["call"], seen)
            and (not guard["text"] or _holds(texts, guard["text"]["literals"]))
        )
    ]


def _flat(text: str) -> str:
    for old, new in FLATTENED:
        text = text.replace(old, new)
    return text.casefold()


def _words(line: str) -> str:
    """The line with a space before whatever could begin a word of a command."""
    if "\\\n" in line or "\\\r\n" in line:  # After a comment, a backslash joins nothing.
        line += " " + line.replace("\n", " ")
    line = _flat(line)
    for separator in "\t\r\n;&|()<>`/":
        line = line.replace(separator, " ")
    return line


def _may_write(line: str) -> bool:
    """Whether `commands.written_files` could find a file in this line."""
    prints = "cat" in line or "echo" in line or "printf" in line
    return (prints and ">" in line) or "tee" in line or ("sed" in line and "-" in line)


def _any_may_match(patterns: "list[dict[str, Any]]", seen: dict[str, str]) -> bool:
    for pattern in patterns:
        if pattern["kind"] in seen and _holds(seen[pattern["kind"]], pattern["literals"]):
            return True
    return False


def _holds(text: str, literals: list[list[str]]) -> bool:
    """Whether the text has a literal from each of the lists."""
    return all(any(map(text.__contains__, choices)) for choices in literals)
