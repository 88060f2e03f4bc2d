"""What a rule asks for and what it forbids. Similarity cannot tell the two apart."""

import re
from functools import lru_cache
from typing import NamedTuple

from rowen.text.similarity import signs, terms

NEGATION = r"never|not|no longer|no|don['’]?t|avoid|stop|instead of|rather than"
CLAUSE_END = re.compile(
    rf"[,;:?\n]|!(?!=)|\.(?:\s|$)|\bbut\b|(?=\b(?:{NEGATION})\b)", re.IGNORECASE
)
NEGATED = re.compile(rf"\s*(?:{NEGATION})\b", re.IGNORECASE)
# "Never commit without asking" and "ask before you commit" agree, though only one is negative.
CONDITION = re.compile(r"\b(?:without|unless|until|before|after|only|first|when|if)\b")
EMPTY_TERMS = frozenset(
    terms("use run always ever now again anymore more must going forward project repo repository")
)
SAME_SHARE = 0.8
# "Use pnpm to install packages" is still a rule about pnpm.
MAX_EXTRA_TERMS = 2


class _Stance(NamedTuple):
    """The terms that a rule only asks for, those that it only forbids, and when it holds."""

    wanted: frozenset[str]
    forbidden: frozenset[str]
    conditions: tuple[str, ...]


@lru_cache(maxsize=16384)
def _stance(rule: str) -> _Stance:
    wanted: set[str] = set()
    forbidden: set[str] = set()
    for clause in CLAUSE_END.split(rule):
        negation = NEGATED.match(clause)
        said = clause[negation.end() if negation else 0 :]
        (forbidden if negation else wanted).update(terms(said), signs(said))
    return _Stance(
        frozenset(wanted - forbidden - EMPTY_TERMS),
        frozenset(forbidden - wanted - EMPTY_TERMS),
        tuple(CONDITION.findall(rule.lower())),
    )


def are_opposed(one: str, other: str) -> bool:
    """Whether each rule forbids what the other asks for, or one denies or replaces the other."""
    first, second = _stance(one), _stance(other)
    if first.wanted & second.forbidden and first.forbidden & second.wanted:
        return True
    return _denies(first, second) or _denies(second, first)


def _denies(rule: _Stance, other: _Stance) -> bool:
    if not rule.forbidden or rule.conditions != other.conditions:
        return False
    if not rule.wanted:
        return rule.forbidden == other.wanted
    # "Use npm, not pnpm" puts one thing in another's place.
    rest = other.wanted - rule.forbidden - rule.wanted
    is_replaced = rule.forbidden <= other.wanted and not rule.wanted <= other.wanted
    return is_replaced and len(rest) <= MAX_EXTRA_TERMS


def say_the_same(one: str, other: str, share: float = SAME_SHARE) -> bool:
    """Whether two rules ask for and forbid nearly the same things, at the same times."""
    first, second = _stance(one), _stance(other)
    shared = len(first.wanted & second.wanted) + len(first.forbidden & second.forbidden)
    whole = len(first.wanted | second.wanted) + len(first.forbidden | second.forbidden)
    is_alike = bool(shared) and shared >= share * whole and signs(one) == signs(other)
    return is_alike and first.conditions == second.conditions and not are_opposed(one, other)
