"""The kinds of fix: each words one difference between a step that failed and one that worked.

A kind gives nothing unless the difference answers the error. Its words come from the two
commands, never from the output.
"""

import re
from collections.abc import Callable
from difflib import SequenceMatcher
from pathlib import PureWindowsPath
from typing import NamedTuple

from rowen.tasks.harvest.detectors.commands import is_culprit
from rowen.tasks.harvest.detectors.steps import Step

MAX_WRAPPER_WORDS = 3
SIMILAR_NAMES = 0.7
OPTION = re.compile(r"--?[A-Za-z][\w-]*")
ACTIVATION = re.compile(r"(?:source|\.) \S*activate|(?:nvm|fnm) use(?: \S+)?|conda activate \S+")
# Variables that only say where things are, or how to talk. Any other must be named by the error.
PLAIN_VARIABLE = re.compile(r"(?:PYTHON|NODE_)?PATH|\w+_HOME|GOTOOLCHAIN|PYTHON(?:UTF8|IOENCODING)")
QUOTE_PATTERNS = "Quote an argument whose *, ? or [ the shell should not expand, as in {}."


class Case(NamedTuple):
    """A step that failed."""

    step: Step
    culprit: str
    error: str
    project: str


def without_wrapper(case: Case, worked: Step) -> str | None:
    words = case.step.words
    wrapper = words[: -len(worked.words)]
    if not 0 < len(wrapper) <= MAX_WRAPPER_WORDS or words[len(wrapper) :] != worked.words:
        return None
    if _stem(wrapper[0]) == "timeout":
        return None  # Without its limit a command may hang, so dropping it is only half a fix.
    if is_culprit(wrapper[0], case.culprit):
        return f"Run commands without `{wrapper[0]}` in front, since it is not on the PATH."
    if is_culprit(worked.words[0], case.culprit) or f"{wrapper[0]}:" in case.error:
        return f"Run `{worked.words[0]}` directly, without `{' '.join(wrapper)}` in front."
    return None


def other_program(case: Case, worked: Step) -> str | None:
    """The same program under another name, at a path, or through a launcher."""
    program, *arguments = case.step.words
    is_missing = is_culprit(program, case.culprit)
    if program.split("-") == worked.words[:2] and is_missing:
        way = worked.words[:2]
    elif _stem(worked.words[0]) == _stem(program):
        way = worked.words[:1]
    elif _stem(worked.unlaunched[0]) == _stem(program):
        way = worked.words[: len(worked.words) - len(worked.unlaunched) + 1]
    else:
        return None
    rest = worked.words[len(way) :]
    # That another interpreter runs other code says nothing of what this code needs.
    if way == [program] or not (rest == arguments or (is_missing and rest != ["--version"])):
        return None
    if is_missing:
        return f"Run `{' '.join(way)}` instead of `{program}`, which is not on the PATH."
    return f"Run `{' '.join(way)}` instead of plain `{program}`{_for_module(case)}."


def _stem(program: str) -> str:
    """What `python`, `python3` and `.venv/bin/python` share, or `sed` and GNU's `gsed`."""
    name = re.split(r"[/\\]", program)[-1]
    return re.sub(r"^g(?=sed|awk|grep|date|make|timeout)|[\d.]*(?:\.exe|\.cmd)?$", "", name)


def _for_module(case: Case) -> str:
    named = case.culprit and re.search(rf"\b{re.escape(case.culprit)}\b", " ".join(case.step.words))
    return f" for code that needs `{case.culprit}`" if named else ""


def with_setup(case: Case, worked: Step) -> str | None:
    added = [one for one in worked.setup if one not in case.step.setup]
    if worked.words != case.step.words or len(added) != 1:
        return None
    [setup], program = added, worked.words[0]
    if ACTIVATION.fullmatch(setup):
        return f"Run `{setup}` before `{program}`, in the same command."
    variable, _, value = setup.partition("=")
    if PLAIN_VARIABLE.fullmatch(variable):
        return f"Set `{setup}` when you run `{program}`."
    if value and variable.isupper() and re.search(rf"\b{re.escape(variable)}\b", case.error):
        return f"Set `{variable}` when you run `{worked.name}`."
    return None


def in_folder(case: Case, worked: Step) -> str | None:
    if worked.words != case.step.words or worked.folder in ("", case.step.folder):
        return None
    parts, root = (
        re.split(r"[/\\]+", worked.folder.rstrip("/\\")),
        PureWindowsPath(case.project).name,
    )
    if root in parts:
        parts = parts[parts.index(root) + 1 :]
    elif not re.fullmatch(r"\w[\w./-]*", worked.folder):
        return None
    place = f"`{'/'.join(parts)}`" if parts else "top"
    return f"Run `{worked.name}` from the project's {place} folder."


def other_option(case: Case, worked: Step) -> str | None:
    """The option that the error names is left out or replaced, or gets an empty argument."""
    failed, name = case.step.words, case.step.name
    if worked.name != name:
        return None
    if not case.culprit and "-i" in failed and re.search(r"-i (''|\"\")", " ".join(worked.words)):
        return f"Write `{name} -i ''` to edit in place, since this `{name}` needs the argument."
    options = [_options(step) for step in (case.step, worked)]
    blamed = [one for one in options[0] - options[1] if holds_option(one, case.culprit)]
    if len(blamed) != 1 or any(holds_option(one, case.culprit) for one in options[1]):
        return None
    if (swap := _only_swap(failed, worked.words)) and (new := OPTION.match(swap[1])):
        return f"Pass `{new[0]}` to `{name}` instead of `{blamed[0]}`, which it does not take."
    operands = [word for word in case.step.unlaunched[len(name.split()) :] if word[0] != "-"]
    rest = [word for word in failed if word != blamed[0]]
    # A bare program shows nothing of what it was run for.
    is_same_job = set(operands) & set(worked.words) or (len(rest) > 1 and rest == worked.words)
    if not is_same_job or options[1] - options[0]:
        return None
    return f"Run `{name}` without `{blamed[0]}`, which it does not take."


def _options(step: Step) -> set[str]:
    return {option[0] for word in step.words if (option := OPTION.match(word))}


def holds_option(option: str, culprit: str) -> bool:
    letter = culprit.lstrip("-").lower()
    is_bundled = len(letter) == 1 and option[1] != "-" and letter in option.lower()
    return is_bundled or is_culprit(option, culprit)


def _only_swap(failed: list[str], worked: list[str]) -> tuple[str, str] | None:
    if len(failed) != len(worked):
        return None
    swaps = [(old, new) for old, new in zip(failed, worked, strict=True) if old != new]
    return swaps[0] if len(swaps) == 1 else None


def with_option(case: Case, worked: Step) -> str | None:
    """An option that the error asked for. Its value may hold for one call only."""
    added = _options(worked) - _options(case.step)
    if worked.name != case.step.name or len(added) != 1 or set(case.step.words) - set(worked.words):
        return None
    [option] = added
    is_asked_for = re.search(rf"(?:{option}|\"{option[2:]}\")(?![\w-])", case.error)
    # A value shows that it supplies something, where a bare switch may overrule a check.
    has_value = len(worked.words) - len(case.step.words) == 2 or f"{option}=" in str(worked.words)
    if option.startswith("--") and is_asked_for and has_value:
        return f"Pass `{option}` when you run `{worked.name}`."
    return None


def other_task(case: Case, worked: Step) -> str | None:
    """Only a like name shows that it is the same task, and not just the next one."""
    swap = _only_swap(case.step.words, worked.words)
    if not swap or not is_culprit(swap[0], case.culprit):
        return None
    old, new = swap
    if old not in re.split(r"[:_-]", new) and SequenceMatcher(a=old, b=new).ratio() < SIMILAR_NAMES:
        return None
    runner = " ".join(worked.words[: case.step.words.index(old)])
    return f"Run `{runner} {new}` instead of `{runner} {old}`, which does not exist."


def without_field(case: Case, worked: Step) -> str | None:
    asked, kept = (_json_fields(step) for step in (case.step, worked))
    field = next((one for one in asked if is_culprit(one, case.culprit)), None)
    if field and kept and field not in kept and worked.name == case.step.name:
        return f"Leave `{field}` out of `{worked.name} --json`, which has no such field."
    return None


def _json_fields(step: Step) -> list[str]:
    fields = re.search(r"--json[ =]['\"]?([\w,]+)", " ".join(step.words))
    return fields[1].split(",") if fields else []


def with_quotes(case: Case, worked: Step) -> str | None:
    """A word that the shell took for a pattern, or for a program's path, is given in quotes."""
    program = worked.words[0]
    if program != case.step.words[0]:
        return None
    quoted = {re.sub("['\"]", "", word) for word in worked.words if word[-1] in "'\""}
    for word in (one for one in case.step.words if not set(one) & set("'\"")):
        if word.startswith("==") and any(one.startswith("==") for one in quoted):
            return f"Quote a word that starts with `=`, as in `{program} '==='`, or zsh aborts."
        bare = word.replace("\\", "")
        if bare not in quoted or bare not in case.error.replace("\\", ""):
            continue
        if option := re.fullmatch(r"(--[\w-]+)=(\*[\w.]{0,12})", bare):
            return QUOTE_PATTERNS.format(f"`{program} {option[1]}='{option[2]}'`")
        if re.search(r"\?\w+=", bare):
            return QUOTE_PATTERNS.format(f"a URL with a query for `{worked.name}`")
        if re.search(r"/\[", bare):
            return QUOTE_PATTERNS.format(f"a path with brackets for `{worked.name}`")
        if option := OPTION.fullmatch(case.step.words[case.step.words.index(word) - 1]):
            return QUOTE_PATTERNS.format(f"the pattern after `{program} {option[0]}`")
    return None


KINDS: dict[str, Callable[[Case, Step], str | None]] = {
    "drop-wrapper": without_wrapper,
    "change-program": other_program,
    "add-setup": with_setup,
    "change-folder": in_folder,
    "change-option": other_option,
    "add-option": with_option,
    "change-task": other_task,
    "drop-field": without_field,
    "add-quotes": with_quotes,
}
# These take away what the error blamed, so the same failure cannot hide behind a pipe.
REMOVALS = frozenset({"drop-wrapper", "change-option", "drop-field"})
