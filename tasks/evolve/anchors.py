"""Anchors, `kind:path-hint:symbol`: the names in the code that a rule depends on."""

import re
from collections.abc import Iterable

KIND = re.compile(r"^(?:class|method|field|api|pattern)\s*:(?!:)\s*", re.IGNORECASE)
# A comma inside brackets belongs to a signature, and does not end the anchor.
LISTED = re.compile(r"(?:\([^()]*\)|<[^<>]*>|[^,，、])+")
NOTHING = ("", "none", "_", "-", "n/a", "无")
# So many classes have these that sharing one says nothing about where a rule belongs.
GENERIC = frozenset(
    ("ondestroy", "subscribe", "unsubscribe", "addtimer", "removetimer", "loadasset", "release")
)


def parse_list(value: str) -> list[str]:
    items = (item.strip(" \t\xa0`'\"[]【】") for item in LISTED.findall(value))
    return [item for item in items if item.lower() not in NOTHING]


def symbols_of(anchors: Iterable[str]) -> frozenset[str]:
    return frozenset(anchor.rpartition(":")[2].strip().lower() for anchor in anchors)


def jaccard(first: Iterable[str], second: Iterable[str]) -> float:
    """Two rules without anchors score 0: they have nothing in common that is known."""
    these, those = symbols_of(first), symbols_of(second)
    return len(these & those) / len(these | those) if these and those else 0.0


def union(old: list[str], new: list[str]) -> list[str]:
    known = symbols_of(old)
    return old + [anchor for anchor in new if not symbols_of([anchor]) <= known]


def split_anchor(anchor: str) -> tuple[str, str]:
    """An anchor's path hint, which may be empty, and its symbol."""
    rest = KIND.sub("", anchor).replace("\\", "/")
    hint, _, symbol = rest.rpartition(":" if ":" in rest else "/")
    return hint.strip(":/ ").removeprefix("./"), symbol.strip()
