"""Precision, recall and F1, with intervals from resampling whole sessions.

The turns of one session are alike, so treating them as independent would make every interval
look narrower than it is.
"""

import random
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from typing import NamedTuple

from rowen.schemas.evaluation import Agreement, Estimate

RESAMPLES = 1000
TAIL = 0.025


class Credit(NamedTuple):
    """What one labelled item adds to the two sides of precision and of recall."""

    precise: float
    claimed: float
    recalled: float
    wanted: float


def binary_credit(is_labelled: bool, is_found: bool) -> Credit:
    is_hit = is_labelled and is_found
    return Credit(is_hit, is_found, is_hit, is_labelled)


def b_cubed_credits(items: Sequence[tuple[Hashable, Hashable]]) -> list[Credit]:
    """For each item's labelled and found group: how much of each the other holds."""
    both = Counter(items)
    labelled, found = Counter(item[0] for item in items), Counter(item[1] for item in items)
    return [
        Credit(both[item] / found[item[1]], 1, both[item] / labelled[item[0]], 1) for item in items
    ]


def agreement(credits: Sequence[tuple[str, Credit]]) -> Agreement | None:
    """The scores of items that are each given with their session."""
    if not credits:
        return None
    by_session: dict[str, list[Credit]] = defaultdict(list)
    for session, credit in credits:
        by_session[session].append(credit)
    sessions = sorted(map(total, by_session.values()))
    draws = random.Random(0)
    samples = [_scores(total(draws.choices(sessions, k=len(sessions)))) for _ in range(RESAMPLES)]
    estimates = [
        estimate(value, resampled if len(sessions) > 1 else ())
        for value, *resampled in zip(_scores(total(sessions)), *samples, strict=True)
    ]
    return Agreement(len(credits), *estimates)


def total(credits: Iterable[Credit]) -> Credit:
    return Credit(*map(sum, zip(*credits, strict=True)))


def _scores(credit: Credit) -> tuple[float | None, float | None, float | None]:
    precision = credit.precise / credit.claimed if credit.claimed else None
    recall = credit.recalled / credit.wanted if credit.wanted else None
    if precision and recall:
        return precision, recall, 2 * precision * recall / (precision + recall)
    return precision, recall, None if precision is None and recall is None else 0.0


def estimate(value: float | None, resampled: Iterable[float | None]) -> Estimate:
    ordered = sorted(sample for sample in resampled if sample is not None)
    cut = int(TAIL * len(ordered))
    interval = (round(ordered[cut], 3), round(ordered[-1 - cut], 3)) if ordered else None
    return Estimate(None if value is None else round(value, 3), interval)
