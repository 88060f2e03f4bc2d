"""How to know a mended failure when it comes again: by its call, and one line of its error."""

import re
from typing import NamedTuple

from rowen.feed.hints import argument_shape, error_shape, is_same_call, shows_error
from rowen.tasks.harvest.detectors.commands import is_culprit
from rowen.tasks.harvest.detectors.differences import OPTION, Case, holds_option
from rowen.tasks.harvest.detectors.steps import Step

CODE = re.compile(r"`([^`]*)`")


class Trigger(NamedTuple):
    program: str
    """Empty for a tool that is not a shell."""
    words: list[str]
    """The subcommands, and the arguments at fault."""
    unless: str = ""
    """What a command holds if it has the fix already."""

    def fits(self, command: str, error: str, line: str) -> bool:
        is_same = is_same_call(command, self.program, self.words, self.unless)
        return is_same and shows_error(error, error_shape(line))


def shell_trigger(case: Case, worked: Step, advice: str) -> Trigger:
    program, *arguments = case.step.words
    unless = ""
    if worked.words == case.step.words:
        # The step is the same, so the fix is a variable, an environment or a folder.
        unless = next((code for code in CODE.findall(advice) if code != case.step.name), "")
    if is_culprit(program, case.culprit):
        return Trigger(program, [], unless)
    told = " ".join(CODE.findall(advice)).split()
    words = [
        argument_shape(word)
        for word in arguments
        if word in case.step.name.split() or _is_blamed(word, case, told)
    ]
    return Trigger(program, list(dict.fromkeys(words)), unless)


def _is_blamed(word: str, case: Case, told: list[str]) -> bool:
    if argument_shape(word).endswith(("*", "?", "[", "==")):
        return word.startswith("==") or word.replace("\\", "") in case.error
    if option := OPTION.match(word):
        return option[0] in told or bool(case.culprit and holds_option(option[0], case.culprit))
    return word in told and is_culprit(word, case.culprit)


def telling_line(error: str, at: int, advice: str) -> int:
    """Where an error of no known family names what the fix supplies. It may start with a usage."""
    supplied = CODE.findall(advice)[0].lstrip("-")
    return max(at, error.rfind(supplied))
