"""Sets of integers, kept as sorted ranges whose ends are excluded."""

from collections.abc import Iterable, Sequence
from typing import Literal

Range = tuple[int, int]
Ranges = dict[int, list[Range]]
"""Ranges of event positions, by transcript id."""
# A compaction is read under "summary" if its session went idle with no later turn, and under
# "compaction" once there is one.
Extractor = Literal["detector", "model", "compaction", "summary"]


def merged(ranges: Iterable[Range]) -> list[Range]:
    result: list[Range] = []
    for start, end in sorted(ranges):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(result[-1][1], end))
        elif start < end:
            result.append((start, end))
    return result


def without(ranges: Iterable[Range], removed: Iterable[Range]) -> list[Range]:
    holes = merged(removed)
    result = []
    for start, end in merged(ranges):
        for hole_start, hole_end in holes:
            if hole_start < end and start < hole_end:
                result.append((start, hole_start))
                start = hole_end
        result.append((start, end))
    return merged(result)


def holds(ranges: Sequence[Range], number: int) -> bool:
    return any(start <= number < end for start, end in ranges)
