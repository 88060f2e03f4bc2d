"""Guards as the register has them, and what a backtest shows."""

from datetime import datetime

from msgspec import Struct


class StoredGuard(Struct):
    """A row of `guards`, with how it has fired."""

    id: str
    finding_id: str | None
    project: str
    enabled: bool
    """Whether it fires: a person turned it on, and it is not suspended."""
    definition: str
    """TOML, as in a guard file."""
    moment: str
    say: str
    turned_on_at: datetime | None = None
    suspended_because: str | None = None
    firings: int = 0
    last_fired: datetime | None = None


class Added(Struct):
    guard: StoredGuard
    change: str
    """`added`, `changed` or `unchanged`."""


class Explained(Struct):
    """What a guard would do about a command, if it is on."""

    id: str
    enabled: bool
    action: str | None
    why: str
    say: str


class Example(Struct):
    """One firing of a backtest, for a person to judge."""

    session_id: str
    event_id: str
    fired_at: datetime
    action: str
    moment: str
    subject: str
    """The call that set it off, or the agent's last message before the stop."""
    after: str = ""
    """The act that the guard's `after` last matched."""
    asked: str = ""
    """What the person had last typed."""
    answered: str = ""
    """What the person typed next."""
    matched: str = ""
    """The line in which the guard's `text` was found."""


class Backtest(Struct):
    """What a guard would have done in the stored sessions. It cannot show what was prevented."""

    id: str
    project: str
    finding_id: str | None = None
    sessions: int = 0
    sessions_fired: int = 0
    firings: int = 0
    repeats: int = 0
    """The sessions in which the finding came up again, after the one that taught it."""
    repeats_caught: int = 0
    """Those in which the guard had fired by then."""
    caught_by_chance: float | None = None
    """The repeats, times the share of turns in the other later sessions that followed a firing."""
    fired_when_taught: bool | None = None
    """Whether it had fired by the first telling. None if that session is not stored."""
    most_in_a_session: int = 0
    sessions_without_details: int = 0
    """Those stored before Rowen kept what edits add, and whose transcripts are gone."""
    examples: list[Example] = []
    """First firings, each from another session."""
    has_unused_patterns: bool = False
    """Whether no stored act matches its `call`, or none its `after`."""
