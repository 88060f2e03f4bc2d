"""How long a regular expression can run, worked out from its shape and without running it.

The pattern becomes a graph with a node for each character that it can match. Time is exponential if
a loop can read one text in two ways, and gains a power for each loop that can read what the loop
before it reads (Weber and Seidl, "On the degree of ambiguity of finite automata", 1991).
"""

import re
from collections import Counter
from collections.abc import Iterator
from itertools import product
from math import prod
from re import _compiler, _parser  # type: ignore[attr-defined]
from typing import Any, NamedTuple

from rowen.errors import RowenError

REPEATS = ("MAX_REPEAT", "MIN_REPEAT", "POSSESSIVE_REPEAT")
CHARACTERS = ("LITERAL", "NOT_LITERAL", "ANY", "IN")
SHORT_REPEAT = 200
MANY_WAYS = 20
MAX_WAYS = 2_000
MAX_STEPS = 200_000


class BadPattern(RowenError):
    """The message completes a sentence whose subject is the pattern."""


class Piece(NamedTuple):
    """Part of a pattern: the nodes that begin and end it, counted by the ways to get there."""

    first: Counter[int]
    last: Counter[int]
    empty_ways: int
    ways: int = 1
    """How many ways through it one text can take, loops aside."""


def parse(regex: str, flags: int = 0) -> Any:
    return _parser.parse(regex, flags)


def growth(regex: str, flags: int = 0) -> int:
    """The power of the text's length that a search can take. Raises if there is no such bound."""
    tree = parse(regex, flags)
    items = list(tree)
    # A final `.*` cannot fail, so nothing is tried twice on its account.
    if items and items[-1][0].name in REPEATS and _is_character(items[-1][1][2]):
        low, _, body = items.pop()[1]
        items += list(body) * min(low, 1)
    graph = _Graph(regex, tree.state)
    anywhere = graph.node(frozenset(graph.alphabet))  # A search tries every start.
    graph.link(anywhere, anywhere)
    whole = graph.sequence(items, tree.state.flags, in_loop=False)
    graph.link(anywhere, whole)
    if whole.ways > MAX_WAYS:
        raise BadPattern("has so many optional parts that it could run for long")
    return graph.degree() + (whole.ways > MANY_WAYS)


def _is_character(items: Any) -> bool:
    return len(items) == 1 and items[0][0].name in CHARACTERS


def _times(nodes: Counter[int], factor: int) -> Counter[int]:
    return Counter({node: min(ways * factor, 2) for node, ways in nodes.items() if factor})


class _Graph:
    def __init__(self, regex: str, state: Any) -> None:
        self.state = state
        escapes = re.findall(r"\\(?:x|u|U000)([0-9a-fA-F]{2,5})", regex)
        named = {chr(int(code[:size], 16)) for code in escapes for size in (2, 4, 5)}
        self.alphabet = "".join({*map(chr, range(256)), *"中٣\u2003", *regex, *named})
        self.reads: list[frozenset[str]] = []
        self.next: list[Counter[int]] = []
        self.steps_taken = 0

    def node(self, characters: frozenset[str]) -> Piece:
        self.reads.append(characters)
        self.next.append(Counter())
        only = Counter([len(self.reads) - 1])
        return Piece(only, only, 0)

    def link(self, before: Piece, after: Piece) -> None:
        for node, ways in before.last.items():
            self.next[node] += _times(after.first, ways)

    def sequence(self, items: Any, flags: int, in_loop: bool) -> Piece:
        whole = Piece(Counter(), Counter(), 1)
        for item in items:
            piece = self.piece(item, flags, in_loop)
            self.link(whole, piece)
            whole = Piece(
                whole.first + _times(piece.first, whole.empty_ways),
                piece.last + _times(whole.last, piece.empty_ways),
                whole.empty_ways * piece.empty_ways,
                whole.ways * piece.ways,
            )
        return whole

    def piece(self, item: Any, flags: int, in_loop: bool) -> Piece:
        kind, value = item[0].name, item[1]
        if kind == "LITERAL" and not flags & re.IGNORECASE:
            return self.node(frozenset(chr(value)))
        if kind in CHARACTERS:
            state = _parser.State()
            one = _compiler.compile(_parser.SubPattern(state, [item]), flags)
            return self.node(frozenset(one.findall(self.alphabet)))
        if kind == "SUBPATTERN":
            return self.sequence(value[3], (flags | value[1]) & ~value[2], in_loop)
        if kind == "ATOMIC_GROUP":
            return self.sequence(value, flags, in_loop)
        if kind == "BRANCH":
            return self.either([self.sequence(one, flags, in_loop) for one in value[1]])
        if kind in REPEATS:
            return self.repeat(value, flags, in_loop)
        if kind in ("ASSERT", "ASSERT_NOT"):  # A side road: it is read, and leads nowhere.
            inner = self.sequence(value[1], flags, in_loop)
            return Piece(inner.first, Counter(), 1, inner.ways)
        if kind.startswith("GROUPREF"):
            raise BadPattern("refers back to a group, which can run for long. Write the text out")
        if kind == "AT" and value.name.startswith("AT_BEGINNING") and not in_loop:
            by_line = flags & re.MULTILINE and value.name == "AT_BEGINNING"
            return self.node(frozenset("\n" if by_line else ""))
        return Piece(Counter(), Counter(), 1)

    def either(self, pieces: list[Piece]) -> Piece:
        starts = [{c for node in piece.first for c in self.reads[node]} for piece in pieces]
        empty_ways = sum(piece.empty_ways for piece in pieces)
        ways: Counter[str] = Counter()
        for piece, characters in zip(pieces, starts, strict=True):
            ways.update(dict.fromkeys(characters, piece.ways))
        return Piece(
            sum((piece.first for piece in pieces), Counter()),
            sum((piece.last for piece in pieces), Counter()),
            empty_ways,
            max(max(ways.values(), default=0) + empty_ways, 1),
        )

    def repeat(self, value: Any, flags: int, in_loop: bool) -> Piece:
        low, high, items = value
        is_short = high <= SHORT_REPEAT and _is_character(items) and (low == high or not in_loop)
        is_loop = high > 1 and not is_short
        body = self.sequence(items, flags, in_loop or is_loop)
        if is_loop:
            if body.empty_ways and low > 1:
                raise BadPattern("repeats a part that may be empty, which can run for long")
            self.link(body, body)
        ways = body.ways if is_loop else body.ways * (high - low + 1)
        return Piece(body.first, body.last, body.empty_ways + (low == 0), ways)

    def reachable(self, start: int) -> set[int]:
        seen: set[int] = set()
        waiting = [start]
        while waiting:
            new = self.next[waiting.pop()].keys() - seen
            seen |= new
            waiting += new
        return seen

    def walk(
        self, starts: set[tuple[int, ...]], within: tuple[set[int], ...]
    ) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
        """Each step that several walkers, each kept within its nodes, can take on the same text."""
        seen, waiting = set(starts), list(starts)
        while waiting:
            here = waiting.pop()
            choices = [self.next[n].keys() & nodes for n, nodes in zip(here, within, strict=True)]
            self.steps_taken += 1 + prod(map(len, choices))
            if self.steps_taken > MAX_STEPS:
                raise BadPattern("is too intricate to be checked for speed. Split it into several")
            for there in product(*choices):
                if frozenset.intersection(*(self.reads[node] for node in there)):
                    yield here, there
                    if there not in seen:
                        seen.add(there)
                        waiting.append(there)

    def degree(self) -> int:
        reach = [self.reachable(node) for node in range(len(self.reads))]
        loops: list[set[int]] = []
        for node, ahead in enumerate(reach):
            if node in ahead and not any(node in loop for loop in loops):
                loops.append({other for other in ahead if node in reach[other]})
        degrees: list[int] = []
        for loop in loops:
            if self.is_ambiguous(loop):
                raise BadPattern(
                    "repeats a part that can match the same text in more than one way, as in "
                    "(a+)+, so it could run for hours. Take out the inner or the outer repeat"
                )
            degrees.append(1)
            for earlier, degree in zip(loops, degrees[:-1], strict=False):
                if min(loop) in (ahead := reach[min(earlier)]):
                    degrees[-1] = max(degrees[-1], degree + self.overlap(earlier, loop, ahead))
        return max(degrees)

    def is_ambiguous(self, loop: set[int]) -> bool:
        """Whether two walkers can part and meet again."""
        if any(self.next[node][other] > 1 for node in loop for other in loop):
            return True
        steps = self.walk({(node, node) for node in loop}, (loop, loop))
        return any(here[0] != here[1] and there[0] == there[1] for here, there in steps)

    def overlap(self, earlier: set[int], later: set[int], between: set[int]) -> bool:
        """Whether one text can go round both loops, and also lead from the one to the other."""
        return any(
            there == (one, other, other)
            for one, other in product(earlier, later)
            if self.reads[one] & self.reads[other]
            for _, there in self.walk({(one, one, other)}, (earlier, between, later))
        )
