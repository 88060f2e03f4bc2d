"""Matching an error against the known families of failure in `data/detectors/failures.toml`."""

import re
import tomllib
from functools import cache
from typing import Literal

import msgspec
from msgspec import Struct, field

from rowen.data import DATA
from rowen.schemas.findings import Scope, Wording

# The only part of a tool's output that may reach an agent: one short word.
TOKEN = r"(?<![\w@./+-])(?P<name>[a-z0-9@_-][a-z0-9_.:+/-]{0,38}(?<![.:]))(?![\w+/-])"
# The plain text that a sign starts with, or has straight after a leading token.
LITERAL = re.compile(r"(?:'?NAME)?((?:[^\\\[\](){}.*+?|^$A-Z](?![*?{]))*)")


class Family(Struct, forbid_unknown_fields=True, kw_only=True):
    """The data file explains the fields."""

    cause: str
    signs: list[str]
    command: str = ""
    in_: Literal["shell", "tool", None] = field(default=None, name="in")
    mend: str = ""
    certain: bool = False
    slip: bool = False
    scope: Scope = "project"
    title: str
    why: str
    how_to_apply: str


class Failure(Struct):
    """Why a call failed."""

    cause: str
    wording: Wording
    at: int = 0
    """Where the error says so."""
    culprit: str = ""
    """The program, option or module that the error names."""
    mend: str = ""
    """What a later command must match to count as the mend."""


class Sign(Struct):
    family: Family
    pattern: str
    literal: str
    """Text that every match holds. Looking for it spares most patterns their compilation."""


@cache
def families() -> list[Family]:
    table = tomllib.loads((DATA / "detectors" / "failures.toml").read_text(encoding="utf-8"))
    return msgspec.convert(table["family"], list[Family])


@cache
def signs_for(is_shell: bool, only_certain: bool) -> list[Sign]:
    return [
        Sign(family, sign.replace("NAME", TOKEN), LITERAL.findall(sign)[0])
        for family in families()
        if family.in_ in (None, "shell" if is_shell else "tool")
        and (family.certain or not only_certain)
        for sign in family.signs
    ]


def match_family(
    error: str, command: str, is_shell: bool, only_certain: bool
) -> tuple[Family, re.Match[str]] | None:
    """The first family with a sign in a lower-cased error."""
    for sign in signs_for(is_shell, only_certain):
        if (
            sign.literal in error
            and (found := re.search(sign.pattern, error))
            and re.search(sign.family.command, command)
        ):
            return sign.family, found
    return None


def failure_of(family: Family, at: int = 0, **tokens: str) -> Failure:
    def filled(template: str) -> str:
        return re.sub(r"\{(\w+)\}", lambda blank: tokens[blank[1]], template)

    title, why, how_to_apply = map(filled, (family.title, family.why, family.how_to_apply))
    wording = Wording(title, why, how_to_apply, family.scope, instructive=not family.slip)
    return Failure(filled(family.cause), wording, at, tokens.get("name", ""), family.mend)


def family_named(cause: str) -> Family:
    return next(family for family in families() if family.cause == cause)
