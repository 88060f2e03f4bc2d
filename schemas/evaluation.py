"""Labels, and how well candidates agree with them."""

from msgspec import Struct

from rowen.schemas.harvest import Summary


class Labels(Struct):
    """By entry id. Rows labelled `unsure` are left out."""

    corrections: dict[str, bool] = {}
    friction: dict[str, bool] = {}
    causes: dict[str, str] = {}
    losses: dict[tuple[str, str], bool] = {}
    """By summary and turn: whether the summary lost any instruction that the turn gave."""


class Estimate(Struct):
    """A share, and its 95% interval. Both are None when there is nothing to take a share of."""

    value: float | None
    interval: tuple[float, float] | None


class Agreement(Struct):
    labelled: int
    precision: Estimate
    recall: Estimate
    f1: Estimate


class Losses(Struct):
    lost: int
    found: int
    false_alarms: int
    recall: Estimate


class Usage(Struct):
    """Every call that the scores rest on, whether it was made now or came from the cache."""

    calls: int
    tokens: int
    cost_usd: float | None


class Evaluation(Struct, kw_only=True):
    """A part that has no labels is None."""

    model: str | None
    corrections: Agreement | None
    friction: Agreement | None
    grouping: Agreement | None
    """B-cubed, over the labelled friction that was found."""
    compaction: Losses | None
    unmatched_labels: int
    """Labels for entries that are not in the transcripts. They are not scored."""
    usage: Usage
    harvest: Summary
