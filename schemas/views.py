"""What is read from the register for people and agents. Field names are the keys of `--json`."""

from datetime import datetime

from msgspec import Struct, field

from rowen.schemas.findings import RECORDED


class Comparison(Struct):
    """Sessions told by lot against those held out: a row of `overall_effects`."""

    project: str | None
    drawn_told: int
    drawn_told_hits: int
    held_out: int
    held_out_hits: int
    change: float | None
    change_low: float | None
    change_high: float | None
    verdict: str


class Effect(Struct):
    """A row of `effects`. docs/effects.md explains the figures."""

    finding_id: str
    project: str
    title: str
    status: str
    told: int
    told_hits: int
    told_rate: float | None
    before: int
    before_hits: int
    before_rate: float | None
    held_out: int
    held_out_hits: int
    drawn_told: int
    drawn_told_hits: int
    told_uncounted: int
    first_told: datetime | None
    basis: str
    change: float | None
    change_low: float | None
    change_high: float | None
    verdict: str
    needs_check: bool
    hinted: int = 0
    """Sessions that were given its hint."""
    guarded: int = 0
    """Sessions in which one of its guards fired."""
    guarded_hits: int = 0
    guard_id: str | None = None
    guard_state: str | None = None
    """`off`; `stop`, a reminder at a stop; or `remind` or `block`, at a call."""
    guard_firings: int = 0
    hits_since_guard: int = 0
    """Sessions that have hit it since that guard was turned on."""


class Occurrence(Struct):
    """An imported one has no event, and may lack the rest."""

    event_id: str | None
    session_id: str | None
    occurred_at: datetime | None
    quote: str | None


class RelatedEvent(Struct):
    event_id: str
    kind: str
    tool: str | None
    text: str


class OccurrenceDetail(Occurrence):
    compact_event_id: str | None
    goal_id: str | None
    goal_prompt: str | None
    kind: str | None
    path: str | None
    byte_offset: int | None
    subagent_id: str | None
    related: list[RelatedEvent] = []


class HistoryEntry(Struct):
    changed_at: datetime
    actor: str
    change: str
    reason: str


class FindingView(Struct):
    """A row of `findings`, with its place among what is told or suggested."""

    id: str
    project: str
    class_: str = field(name="class")
    title: str
    why: str
    how_to_apply: str
    status: str
    tier: str
    first_seen: datetime | None
    last_seen: datetime | None
    tally: int
    sessions: int
    scope: str
    cause: str
    created_at: datetime
    closed_at: datetime | None
    reason: str | None
    rank: int | None
    selection_reason: str | None
    suggestion_rank: int | None
    conflict: str | None
    reversed_by: str | None


class ListedFinding(FindingView):
    written_but_ignored: bool


class FindingWithEffect(ListedFinding):
    effect: Effect | None


class FindingDetail(ListedFinding):
    occurrences: list[OccurrenceDetail]
    history: list[HistoryEntry]


class AgendaFinding(FindingView):
    """With its latest goal, its effect, and what has happened since a person last decided."""

    everywhere_rank: int | None
    goal_id: str | None
    goal_prompt: str | None
    told: int
    told_hits: int
    needs_check: bool
    compactions: int | None
    prevention: str | None
    has_news: bool
    has_reopened: bool


class OpenFinding(Struct):
    """What the choice of advice depends on."""

    id: str
    project: str
    class_: str = field(name="class")
    title: str
    how_to_apply: str
    tier: str
    scope: str
    sessions: int
    last_seen: datetime | None
    instructive: bool
    quiet_sessions: int
    """How many sessions of its project have started since it was last seen."""
    tally: int = 0
    is_stated: bool = False
    """Whether a person said in so many words that it lasts."""
    confidence: float = 1.0
    """That of its surest candidate."""
    created_at: datetime = datetime.min
    decided_at: datetime | None = None
    """When a person last wrote, promoted or re-opened it."""
    opposites: list[str] = []
    """The findings that a model found to say the opposite."""
    is_kept_to_project: bool = False
    """Whether a person has declined to make it hold everywhere."""
    cause: str = ""
    kept_despite: list[str] = []
    """The conflicts that a person has settled in its favour."""

    @property
    def advice(self) -> str:
        return self.how_to_apply or self.title

    @property
    def rule(self) -> str:
        """The advice without any "please remember that", to compare with others."""
        is_sentence = self.cause.startswith(RECORDED) and self.tier != "human-reviewed"
        return self.title if is_sentence else self.advice


class Choice(Struct):
    """A row of `selection`: whether an open finding is told to the agent, and why."""

    finding_id: str
    rank: int | None
    reason: str
    written_in: str | None = None
    suggestion_rank: int | None = None
    everywhere_rank: int | None = None
    reversed_by: str | None = None
    conflict: str | None = None
    is_only_hinted: bool = False
    """Whether it is told after an error, and not at the start."""


class Advice(Struct):
    """A row of `advice`: a finding as a project's agent is told it."""

    finding_id: str
    project: str
    moment: str
    text: str
    rank: int


class Mending(Struct):
    """How one session mended an error."""

    project: str
    program: str
    words: list[str]
    unless: str
    quote: str
    fix: str


class Hint(Struct):
    """A row of `hints`: advice, with the call and the error that set it off."""

    finding_id: str
    project: str
    text: str
    program: str
    words: list[str]
    unless: str
    error: str


class TeamLine(Struct):
    """A rule of a project's `.rowen/rules.toml`; with no text, a finding that it stands in for."""

    project: str
    id: str
    text: str | None = None


class Selection(Struct):
    choices: list[Choice]
    """By finding id."""
    advice: list[Advice]
    """By project and rank."""
    hints: list[Hint] = []
    team: list[TeamLine] = []


class Verdict(Struct):
    """A lesson that a person has accepted or dismissed."""

    text: str
    is_accepted: bool


class ActiveIssue(Struct):
    """An entry of `active_issues.json`."""

    title: str
    tier: str
    tally: int
    kind: str
    id: str
    project: str
    how_to_apply: str


class Coverage(Struct):
    agent: str
    transcripts: int
    read_bytes: int
    events: int
    detected: int
    modelled: int
    set_aside: int
    skipped_lines: int


class Spend(Struct):
    model: str
    purpose: str
    calls: int
    failed: int
    tokens: int
    cost_usd: float | None
    unpriced_calls: int


class SessionSummary(Struct):
    """A lineage, with how many compactions, corrections and failed steps it had."""

    lineage_id: str
    project: str
    agent: str
    started_at: datetime
    compactions: int
    correction: int
    friction: int


class Mark(Struct):
    """A prompt, compaction, correction or failed step on a session's timeline."""

    mark: str
    place: float
    """From 0 at the session's first event to 1 at its last."""
    occurred_at: datetime
    title: str | None
    dropped: list[str]
    """The instructions that a compaction lost."""
