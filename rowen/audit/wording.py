"""Whether a person's order and a written rule say the same thing in different words."""

import math
import re
from functools import lru_cache

from rowen.audit.rules import Rule
from rowen.text.polarity import EMPTY_TERMS, NEGATION
from rowen.text.similarity import term_set

NEGATED = re.compile(rf"\b(?:{NEGATION})\b|n['’]t\b", re.IGNORECASE)
FILLER = EMPTY_TERMS | term_set(
    "not never no don dont avoid make sure ensure only instead rather every each via through"
)
# People type one of these and write the other.
SPELLINGS = {
    re.compile(rf"\b(?:{others})\b", re.IGNORECASE): word
    for word, others in (
        ("main", "master"),
        ("pr", "prs|(?:pull|merge)[ -]requests?"),
        ("docs", "documentation"),
        ("codebase", "code base"),
        ("config", "configurations?"),
        ("folder", "director(?:y|ies)|dirs?"),
        ("dependency", "deps?"),
        ("database", "db"),
    )
}
# "Changes land only through review" forbids every other way, though it has no "not".
ONLY_WAY = re.compile(r"\bonly\b.*?\b(?:via|through|by)\b(.*)", re.IGNORECASE)
FOLDER_TREE = re.compile("[│├└]")
# Such as `lint:fix`, which two texts seldom share by chance.
NAME = re.compile(r"\w+(?:[-_:]\w+)+")
MIN_LIKENESS = 0.4
CLEAR_TERMS, LIKELY_TERMS, OWN_TERMS = 5, 4, 2


@lru_cache(maxsize=16384)
def subject(text: str) -> frozenset[str]:
    for others, word in SPELLINGS.items():
        text = others.sub(word, text)
    return term_set(text) - FILLER


def banned(text: str) -> frozenset[str]:
    """The terms that follow a negation in their clause."""
    clauses = (NEGATED.split(one, 1) for one in re.split(r"[,;]|\. |\bbut\b", text))
    return subject(" ".join(parts[1] for parts in clauses if len(parts) > 1))


def is_same_way(written: str, spoken: str) -> bool:
    """Whether both forbid, or both ask for, each thing that they both name."""
    shared = subject(written) & subject(spoken)
    way = ONLY_WAY.search(written)
    if way and (named := subject(way[1]) & shared) and not NEGATED.search(written):
        return bool(shared & banned(spoken)) and not named & banned(spoken)
    return shared & banned(written) == shared & banned(spoken)


def is_statement(rule: Rule) -> bool:
    return not (rule.is_code or rule.is_under_ban or FOLDER_TREE.search(rule.text))


def is_clearly_alike(rule: Rule, spoken: str) -> bool:
    """So much in common that the rule need not be worded as an order."""
    names = set(NAME.findall(" ".join(rule.spans))) & set(NAME.findall(spoken))
    return _is_alike(subject(rule.text), subject(spoken), LIKELY_TERMS if names else CLEAR_TERMS)


def is_alike_in_context(rule: Rule, spoken: str) -> bool:
    """A rule often leaves its subject to its heading, or to the sentence before it."""
    own, terms = subject(rule.text), subject(spoken)
    written = own | (subject(rule.context) & terms)
    return len(own & terms) >= OWN_TERMS and _is_alike(written, terms, LIKELY_TERMS)


def _is_alike(written: frozenset[str], spoken: frozenset[str], least: int) -> bool:
    return len(written & spoken) >= max(least, MIN_LIKENESS * math.sqrt(len(written) * len(spoken)))
