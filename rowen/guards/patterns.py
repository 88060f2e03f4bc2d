"""Checks a guard's patterns, and compiles them to the plain JSON that a hook reads."""

import re
import warnings
from typing import Any

from rowen.guards.backtracking import REPEATS, BadPattern, growth, parse

KINDS = ("run", "edit", "read", "skill", "agent", "tool")
MAX_PATTERN_CHARACTERS = 600
LITERAL = re.compile(r" ?[a-z0-9_.-]+")
GLOB_PART = re.compile(r"\*\*/|\*+|\[!?[^\]/]+\]|.", re.DOTALL)
MAX_GLOB_GROWTH = 4  # Paths are short.
TOO_MANY_STARS = "has too many stars, so it could run for long. Use fewer"
TOO_MANY_REPEATS = (
    "has too many repeats, such as .*, that can match the same text, so it could run for long. "
    r"Use fewer: begin it with ^, and write \s.* for \s+.*"
)
SHELL_OPERATORS = ("&&", "||", "|", ">", ">>")
ESCAPES = {"\b": r"\b", "\f": r"\f"}


def act_pattern(source: str) -> dict[str, Any]:
    """A kind of act, then a glob for a file or else a regular expression."""
    word, rest = [*source.split(None, 1), "", ""][:2]
    kind = word.lower().removesuffix(":")
    kind = "edit" if kind == "write" else kind
    if kind not in KINDS:
        raise BadPattern(f"must begin with one of {', '.join(KINDS)}, as in 'run ^git push'")
    _check_characters(source)
    if len(rest) > 1 and rest[0] + rest[-1] in ('""', "''", "``", "“”", "‘’"):
        raise BadPattern(f"has quotes after `{word}`, which no act has. Take them out")
    if kind == "skill":  # People know a skill by what they type: /review.
        rest = re.sub(r"^(\^?)/", r"\1", rest)
    rest = re.sub(r"(?<!\\)\$\s+$", "$", rest)
    if kind == "edit" or (kind == "read" and re.search(r"^\*|\*\*|/\*", rest)):
        regex = _glob_regex(rest.strip())
        pattern = _compiled(regex, 0, MAX_GLOB_GROWTH, TOO_MANY_STARS)
    else:
        # Agents spell one tool `Bash` and `bash`.
        pattern = _compiled(rest, 0 if kind in ("run", "read") else re.IGNORECASE)
    if kind == "run":
        _check_is_one_command(rest)
        pattern["literals"] = _literals(rest, 0, marks_words=True)
    return {"kind": kind, "source": source, **pattern}


def text_pattern(source: str, by_line: bool = False) -> dict[str, Any]:
    _check_characters(source)
    return {"source": source, **_compiled(source, re.MULTILINE if by_line else 0)}


def _check_characters(source: str) -> None:
    if len(source) > MAX_PATTERN_CHARACTERS:
        raise BadPattern(f"is longer than {MAX_PATTERN_CHARACTERS} characters. Split it up")
    for character, escape in ESCAPES.items():
        if character in source:
            raise BadPattern(
                f"has {escape} between double quotes, where TOML reads it as a control character. "
                "Put the pattern between single quotes"
            )
    if "\xa0" in source:
        raise BadPattern("has a no-break space. Type a plain space in its place")


def _check_is_one_command(regex: str) -> None:
    """A pattern that needs a shell operator would be accepted, and then never fire."""
    needed = "".join(chr(value) if code.name == "LITERAL" else " " for code, value in parse(regex))
    if operator := next((word for word in needed.split() if word in SHELL_OPERATORS), None):
        raise BadPattern(
            f"needs `{operator}`, but `run` sees one command at a time, without redirections. "
            "Name the command here, and match the whole line with `text`"
        )


def _compiled(
    regex: str, flags: int, max_growth: int = 2, too_slow: str = TOO_MANY_REPEATS
) -> dict[str, Any]:
    if re.search(r"\[:[a-z]+:\]", regex):
        raise BadPattern(r"has a class like [:space:], which Python lacks. Write \s, \d or \w")
    try:
        with warnings.catch_warnings(action="error", category=FutureWarning):
            re.compile(regex, flags)
        power = growth(regex, flags)
    except (re.error, FutureWarning, OverflowError, RecursionError, ValueError) as error:
        raise BadPattern(f"is not a valid regular expression: {error}") from None
    if power > max_growth:
        raise BadPattern(too_slow)
    literals = _literals(regex, flags)
    return {"regex": regex, "flags": int(flags), "is_linear": power == 1, "literals": literals}


def _glob_regex(glob: str) -> str:
    if re.search(r"^\^|\$$|[\\|]|\.\+|/\.\*$", glob):
        raise BadPattern(
            "is not a glob. Write a path with /, * and **, such as src/**/*.py, and no regular "
            "expression"
        )
    glob = glob.removeprefix("./") or "**"
    if glob.startswith(("/", "~", "../", "!")):
        raise BadPattern("must be a path from the root of the project, such as src/**")
    if re.search(r", | \*| \S+/\*", glob):
        raise BadPattern("names several paths. Give each a pattern of its own in the list")
    parts, depth = [], 0
    for part in GLOB_PART.findall(glob.rstrip("/")):
        depth += (part == "{") - (part == "}")
        if depth < 0:
            break
        parts.append("|" if part == "," and depth else _glob_part(part))
    if depth:
        raise BadPattern("has a brace without its partner")
    anywhere = "(?:.*/)?" if "/" not in glob and "*" in glob and glob[:2] != "**" else ""
    # A plain name may be a folder's.
    end = "" if glob.endswith("**") else "/" if glob.endswith("/") else "$"
    end = "(?:/|$)" if end == "$" and "*" not in glob.rpartition("/")[2] else end
    return f"^{anywhere}{''.join(parts)}{end}"


def _glob_part(part: str) -> str:
    if part.startswith("**"):
        return "(?:.*/)?" if part == "**/" else ".*"
    if len(part) > 1:  # `[abc]`, or a folder that a web framework names `[id]`.
        members = part[1:-1].replace("[", r"\[")
        members = f"^/{members[1:]}" if members.startswith("!") else members
        return f"(?:[{members}]|{re.escape(part)})"
    return {"*": "[^/]*", "?": "[^/]", "{": "(?:", "}": ")"}.get(part) or re.escape(part)


def _literals(regex: str, flags: int, marks_words: bool = False) -> list[list[str]]:
    """Lists of lower-case literals. Whatever the pattern matches holds one from each list.

    With `marks_words`, a literal that must begin a word has a space before it.
    """
    required = sorted(_required(parse(regex, flags)), key=_selectivity, reverse=True)[:3]
    return [[one if marks_words else one.lstrip() for one in choices] for choices in required]


def _required(items: Any, before: str = "") -> list[list[str]]:
    required: list[list[str]] = []
    run = before
    for code, value in items:
        before = " " if run.endswith(" ") else ""
        if code.name == "LITERAL" and value < 128:
            run += chr(value).lower()
        else:
            run += "? " if code.name == "AT" and value.name == "AT_BEGINNING" else "?"
        if code.name == "SUBPATTERN":
            required += _required(value[3], before)
        elif code.name in REPEATS and value[0] > 0:
            required += _required(value[2], before)
        elif code.name == "ASSERT":
            required += _required(value[1])
        elif code.name == "BRANCH":
            branches = [_required(branch, before) for branch in value[1]]
            if all(branches):
                best = (max(branch, key=_selectivity) for branch in branches)
                required.append(sorted({literal for choices in best for literal in choices}))
    return required + [[literal] for literal in LITERAL.findall(run)]


def _selectivity(choices: list[str]) -> int:
    return min(map(len, choices))
