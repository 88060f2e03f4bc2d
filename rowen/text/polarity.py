"""What a rule asks for and what it forbids. Similarity cannot tell the two apart."""

import re

from rowen.text.similarity import terms

NEGATION = r"never|not|no(?! longer)|don['’]?t|avoid|stop|instead of|rather than"
CLAUSE_END = re.compile(rf"[,;:!?\n]|\.(?:\s|$)|\bbut\b|(?=\b(?:{NEGATION})\b)", re.IGNORECASE)
NEGATED = re.compile(rf"\s*(?:{NEGATION})\b", re.IGNORECASE)
# "Never commit without asking" and "ask before you commit" agree, though only one is negative.
CONDITION = re.compile(r"\b(?:without|unless|until|before|only|first)\b")
EMPTY_TERMS = frozenset(terms("use run always"))


def _stance(rule: str) -> tuple[set[str], set[str]]:
    """The terms that a rule only asks for, and those that it only forbids."""
    wanted: set[str] = set()
    forbidden: set[str] = set()
    for clause in CLAUSE_END.split(rule):
        negation = NEGATED.match(clause)
        (forbidden if negation else wanted).update(
            terms(clause[negation.end() if negation else 0 :])
        )
    return wanted - forbidden - EMPTY_TERMS, forbidden - wanted - EMPTY_TERMS


def are_opposed(one: str, other: str) -> bool:
    """Whether each rule forbids what the other asks for, or one is the other's plain denial."""
    wanted, forbidden = _stance(one)
    other_wanted, other_forbidden = _stance(other)
    if wanted & other_forbidden and forbidden & other_wanted:
        return True
    is_denial = (wanted, forbidden) == (other_forbidden, other_wanted) and bool(wanted | forbidden)
    return is_denial and CONDITION.findall(one.lower()) == CONDITION.findall(other.lower())
