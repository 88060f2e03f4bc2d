"""Searching the history. The index shortlists events; their text comes from the register."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from typing import NamedTuple

from rowen.agents.signs import own_tool
from rowen.errors import UsageError
from rowen.recall.index import Postings, look_up
from rowen.recall.ranking import Ranking
from rowen.recall.words import Vocabulary, excerpt, phrase_pattern, search_terms
from rowen.recall.worked import calls_that_worked
from rowen.register import searching
from rowen.register.searching import KeyedEvent, SearchedFinding
from rowen.register.store import Connection, Register
from rowen.schemas.recall import Hit, Worked
from rowen.text import one_line
from rowen.text.similarity import UNSPACED

MAX_QUERY_CHARACTERS = 20_000
MAX_HITS = 200
MAX_QUERY_TERMS = 200
SHORTLIST_PER_HIT, MIN_SHORTLIST = 4, 40
QUOTED = re.compile(r'(?<!\S)["“「]([^"“”「」]*[^"“”「」\s][^"“”「」]*)["”」](?!\S)')
# A finding has no neighbours or session to add to its score.
FINDING_WEIGHT, MIN_FINDING_SHARE = 3.5, 0.4
VERBATIM_BONUS, WORKED_BONUS = 1.5, 0.5
# Each further hit of one session counts for this much of the last.
REPEAT_WEIGHT = 0.5


class Query(NamedTuple):
    text: str
    terms: list[str]
    phrases: list[str]
    is_exact: bool
    """It is one phrase, so a text without it is no hit."""

    def has_phrases(self, text: str) -> bool:
        return all(_folded(phrase) in _folded(text) for phrase in self.phrases)


class Scored(NamedTuple):
    score: float
    source: KeyedEvent | SearchedFinding
    text: str
    worked: KeyedEvent | None = None


def search(
    register: Register, query: str, project: str | None, limit: int = 10, for_agent: bool = False
) -> list[Hit]:
    """The best hits first, from one project or, with None, from all.

    `for_agent` leaves out wins, closed findings, rewound turns, injection attempts and
    private tokens.
    """
    if not 1 <= limit <= MAX_HITS:
        raise UsageError(f"A search gives between 1 and {MAX_HITS} hits, not {limit}.")
    asked = read_query(query)
    if not register.path.exists():
        return []
    with register.read() as db:
        is_hidden = _hidden_from_agents(register, db) if for_agent else lambda *_: False
        sessions = searching.sessions_by_transcript(db, project)
        postings = look_up(register, asked.terms, sessions, db)
        ranking = Ranking(postings, sessions)

        def shortlist(keys: Collection[int]) -> tuple[dict[int, float], list[KeyedEvent]]:
            scores = ranking.shortlist(keys, max(MIN_SHORTLIST, limit * SHORTLIST_PER_HIT))
            events = searching.events_at(db, scores, project) if scores else []
            events = [one for one in events if not is_hidden(one.event_id, one.text)]
            # An earlier `recall` holds the very words of its query, and no answer.
            events = [one for one in events if not own_tool(one.tool or "", one.text)]
            return scores, searching.without_taken_back(db, events) if for_agent else events

        scores, events = shortlist(_with_phrases(db, asked, postings))
        # A phrase that only events left out hold is as good as absent.
        if not (needs_phrases := bool(events) or asked.is_exact):
            scores, events = shortlist(ranking.shares)
        worked = calls_that_worked(db, [one for one in events if one.is_error], project)
        findings = searching.searched_findings(db, project, for_agent)
    scored = [
        one
        for one in _score_findings(findings, asked, ranking, needs_phrases)
        if not is_hidden("", one.text)
    ]
    for event in sorted(events, key=lambda one: one.occurred_at, reverse=True):
        score, call = scores[event.key], worked.get(event.key)
        if call and is_hidden(call.event_id, f"{call.tool} {call.text}"):
            call = None
        score += WORKED_BONUS * ranking.shares.get(event.key, 0) if call else 0
        scored.append(Scored(score + _verbatim(asked, event.text), event, event.text, call))
    return [_as_hit(one, asked, ranking) for one in _varied(scored)[:limit]]


def read_query(text: str) -> Query:
    if len(text) > MAX_QUERY_CHARACTERS:
        raise UsageError(
            f"A query may have {MAX_QUERY_CHARACTERS:,} characters. Give a part of it."
        )
    text = one_line(text.encode(errors="replace").decode())
    if not text:
        raise UsageError("Say what to search for.")
    terms = search_terms(text)
    del terms[MAX_QUERY_TERMS // 2 : -MAX_QUERY_TERMS // 2]  # An error's cause is at either end.
    if whole := QUOTED.fullmatch(text):
        return Query(whole[1], terms, [whole[1]], True)
    # The index has no small words or signs, and holds Chinese and Japanese in pairs.
    if not terms or len(text) == 1:
        return Query(text, terms, [text], True)
    # One word in quotes is more likely a name in a pasted error.
    phrases = [one for one in QUOTED.findall(text) if re.search(f"[ {UNSPACED}]", one)]
    return Query(text, terms, phrases, False)


def _hidden_from_agents(register: Register, db: Connection) -> Callable[[str, str], bool]:
    """A test of an event's id and text."""
    from rowen.home.settings import read_config
    from rowen.privacy.leaks import LeakCheck

    leaks = LeakCheck(read_config(register.home).privacy.private_tokens)
    injected = searching.injected_events(db)
    return lambda event_id, text: event_id in injected or leaks.finds(text, one_line(text))


def _with_phrases(db: Connection, query: Query, postings: Postings) -> set[int]:
    """The index knows no word order, so the texts are read."""
    if not query.phrases:
        return set()
    return searching.keys_matching(db, postings.shapes, [*map(phrase_pattern, query.phrases)])


def _score_findings(
    findings: Sequence[SearchedFinding], query: Query, ranking: Ranking, needs_phrases: bool
) -> Iterator[Scored]:
    """Findings are few and often change, so they are read each time."""
    vocabulary = Vocabulary()
    # Words that the history lacks must not keep a finding below the events.
    enough = min(MIN_FINDING_SHARE, max(ranking.shares.values(), default=1))
    for finding in findings:
        text = finding.how_to_apply
        if _folded(finding.title).rstrip(".…") not in _folded(text):
            text = f"{finding.title}: {text}"
        terms = set(vocabulary.terms_of(text.encode()).split())
        share = sum(weight for term, weight in ranking.weights.items() if term in terms)
        if query.has_phrases(text) if needs_phrases else share >= enough:
            yield Scored(FINDING_WEIGHT * share + _verbatim(query, text), finding, text)
        elif share and not needs_phrases:
            # It comes after the events that hold as much of the query.
            yield Scored(share, finding, text)


def _folded(text: str) -> str:
    return one_line(text).casefold()


def _verbatim(query: Query, text: str) -> float:
    return VERBATIM_BONUS if _folded(query.text) in _folded(text) else 0


def _varied(scored: list[Scored]) -> list[Scored]:
    """Best first, without letting one session, or the findings, fill the list."""
    seen: Counter[str] = Counter()
    varied: dict[tuple[str, str], Scored] = {}
    for one in sorted(scored, key=lambda one: -one.score):
        group = one.source.session_id if isinstance(one.source, KeyedEvent) else ""
        place = (group or one.source.project, one.text)
        if place not in varied:
            varied[place] = one._replace(score=one.score * REPEAT_WEIGHT ** seen[group])
            seen[group] += 1
    return sorted(varied.values(), key=lambda one: -one.score)


def _as_hit(scored: Scored, query: Query, ranking: Ranking) -> Hit:
    source, call = scored.source, scored.worked
    text, marks = excerpt(scored.text, ranking.weights, [*query.phrases, query.text][:1])
    if isinstance(source, SearchedFinding):
        return Hit(
            finding_id=source.id,
            kind="finding",
            text=text,
            marks=marks,
            session_id=None,
            project=source.project,
            occurred_at=source.created_at,
        )
    return Hit(
        event_id=source.event_id,
        kind="tool_error" if source.is_error else source.kind,
        text=text,
        marks=marks,
        session_id=source.session_id,
        project=source.project,
        occurred_at=source.occurred_at,
        worked=Worked(call.event_id, call.tool, call.text) if call else None,
    )
