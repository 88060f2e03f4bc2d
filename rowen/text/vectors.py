"""Finding, among many sparse vectors of length 1, those that are close to others."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import pyarrow
from pyarrow import compute

Vector = dict[str, float]
Neighbours = list[tuple[int, float]]
"""Positions, each with its cosine, best first."""

# A common feature counts only for the last vectors that have it, which bounds a query's work.
MAX_POSTINGS = 80
QUERIES_AT_ONCE = 32


class Vectors:
    """The sums are Arrow's, since a long history has millions of pairs."""

    def __init__(self, vectors: Sequence[Vector]) -> None:
        having: dict[str, list[int]] = defaultdict(list)
        for at, vector in enumerate(vectors):
            for feature in vector:
                having[feature].append(at)
        postings = {feature: own[-MAX_POSTINGS:] for feature, own in having.items()}
        weights = [[vectors[at][feature] for at in own] for feature, own in postings.items()]
        self._rows = {feature: row for row, feature in enumerate(postings)}
        self._positions = pyarrow.array(list(postings.values()), pyarrow.list_(pyarrow.int32()))
        self._weights = pyarrow.array(weights, pyarrow.list_(pyarrow.float64()))

    def near(self, queries: Sequence[Vector], least: float) -> Iterator[Neighbours]:
        """For each query, the vectors whose cosine with it is at least `least`."""
        for start in range(0, len(queries), QUERIES_AT_ONCE):
            some = queries[start : start + QUERIES_AT_ONCE]
            found: list[Neighbours] = [[] for _ in some]
            for number, at, cosine in self._cosines(some, least):
                found[number].append((at, round(cosine, 6)))
            yield from (sorted(own, key=lambda one: (-one[1], one[0])) for own in found)

    def _cosines(self, queries: Sequence[Vector], least: float) -> Iterator[tuple[int, int, float]]:
        shared = [
            (number, self._rows[feature], weight)
            for number, query in enumerate(queries)
            for feature, weight in query.items()
            if feature in self._rows
        ]
        if not shared:
            return
        numbers, rows, weights = map(pyarrow.array, zip(*shared, strict=True))
        positions = self._positions.take(rows)
        owners = positions.value_parent_indices()
        products = compute.multiply(weights.take(owners), self._weights.take(rows).flatten())
        pairs = pyarrow.table(
            {"query": numbers.take(owners).cast("int32"), "at": positions.flatten(), "x": products}
        )
        # On one thread the terms are added in order, so that a sum never differs in its last digit.
        sums = pairs.group_by(["query", "at"], use_threads=False).aggregate([("x", "sum")])
        close = sums.filter(compute.greater_equal(sums["x_sum"], least))
        yield from zip(*(close[name].to_pylist() for name in ("query", "at", "x_sum")), strict=True)
