"""The one way to ask a person for a decision."""

import sys
from collections.abc import Mapping
from typing import Protocol, runtime_checkable

import click

from rowen.errors import RowenError
from rowen.text import printable


@runtime_checkable
class Person(Protocol):
    """Whoever decides. A Python caller may pass its own."""

    def show(self, text: str) -> None: ...

    def choose(self, question: str, choices: Mapping[str, str]) -> str:
        """One of the keys of `choices`, which maps single characters to what they mean.

        A key with an empty meaning works, but is not listed.
        """

    def write(self, question: str, default: str = "") -> str:
        """One line of text; `default` if the person just presses Enter."""


class Terminal:
    """A person at a terminal, who answers with one key. Ctrl-C and Ctrl-D interrupt."""

    def __init__(self, without_one: str) -> None:
        """`without_one` tells a caller that has no terminal what to do instead."""
        if not sys.stdin.isatty():
            raise RowenError(f"This needs a person at a terminal. {without_one}")

    def show(self, text: str) -> None:
        print(printable(text), file=sys.stderr, flush=True)

    def choose(self, question: str, choices: Mapping[str, str]) -> str:
        menu = "  ".join(f"[{key}] {meaning}" for key, meaning in choices.items() if meaning)
        print(printable(f"{question}  {menu} "), end="", file=sys.stderr, flush=True)
        try:
            # A key may arrive together with the Enter that was pressed after it.
            while (key := (typed := click.getchar()).strip().lower()) not in choices:
                if not typed:
                    raise EOFError
        except EOFError:
            raise KeyboardInterrupt from None
        self.show(choices[key])
        return key

    def write(self, question: str, default: str = "") -> str:
        shown = f"{question} [{default}]" if default else question
        print(printable(f"{shown}: "), end="", file=sys.stderr, flush=True)
        line = sys.stdin.readline()
        if not line:
            raise KeyboardInterrupt
        return line.strip() or default


def approves(person: Person, question: str) -> bool:
    return person.choose(question, {"y": "yes", "n": "no"}) == "y"


def insist(person: Person, question: str) -> str:
    """An answer that is not empty, so that a stray Enter after a key does not pass for one."""
    while not (answer := person.write(question)):
        pass
    return answer
