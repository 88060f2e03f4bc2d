"""Labels, and how well candidates agree with them."""

from msgspec import Struct
from msgspec.structs import astuple

from rowen.schemas.harvest import Summary


class Turn(Struct, frozen=True):
    entry_id: str
    session_id: str
    project: str
    key: str | None
    """Turns share a key when one note would have made both unnecessary."""


class Opening(Struct, frozen=True):
    """A labelled turn of a SpecStory file."""

    project: str
    file: str
    words: str
    is_correction: bool | None
    key: str | None


class Labels(Struct):
    """By entry id. Rows labelled `unsure` are left out."""

    corrections: dict[str, bool] = {}
    friction: dict[str, bool] = {}
    causes: dict[str, str] = {}
    losses: dict[tuple[str, str], bool] = {}
    """By summary and turn: whether the summary lost any instruction that the turn gave."""
    turns: list[Turn] = []
    """In the file's order, `unsure` ones too. Empty unless the labels have lesson keys."""
    openings: list[Opening] = []
    """Labels that have yet to be matched with their entries."""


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


class Offer(Struct):
    """A finding that is told or suggested, with its occurrences."""

    project: str
    text: str
    is_told: bool
    entry_ids: list[str]
    quotes: list[str]


class Line(Struct):
    """An offer that has labelled turns among its occurrences."""

    project: str
    text: str
    is_told: bool
    key: str | None
    """What it stands for. It is right if there is one."""
    tied_key: str | None
    """It stands for two keys if each has exactly half of its turns."""
    quotes: list[str]


class Score(Struct, frozen=True):
    repeats: int = 0
    forestalled: int = 0
    lines: int = 0
    right: int = 0

    def __add__(self, other: "Score") -> "Score":
        return Score(*map(sum, zip(astuple(self), astuple(other), strict=True)))


class Reach(Struct):
    told: Score
    reviewed: Score
    """What is told, and the suggestions that one short review would show."""


class Round(Struct):
    quarters: int
    """How many had been harvested."""
    projects: dict[str, Reach]
    lines: list[Line]


class Repeats(Reach):
    """Summed over projects and rounds."""

    projects: dict[str, Reach]
    rounds: list[Round]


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
    repeats: Repeats | None = None
