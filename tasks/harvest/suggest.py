"""Keeping each project's suggestions in line with its turns, with no model."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from rowen.findings.lifecycle import Findings
from rowen.privacy.leaks import LeakCheck
from rowen.register import suggesting as stored
from rowen.register.candidates import (
    candidates_filed_under,
    save_candidates,
    undecided_by_similarity,
)
from rowen.register.findings import decided_ids, load_holders, requote_occurrences
from rowen.schemas.findings import (
    EVERYWHERE,
    LESSON_CLASSES,
    QUOTE_LEAD,
    SUGGESTED,
    Candidate,
    Finding,
    Wording,
)
from rowen.schemas.turns import PastTurn
from rowen.tasks.harvest.detectors.asks import Ask, Clause, Clauses, clauses_in, fitted_weights
from rowen.tasks.harvest.detectors.quoting import digest
from rowen.tasks.harvest.detectors.wording import as_advice, as_title
from rowen.tasks.harvest.idle import detector_version
from rowen.tasks.harvest.workers import Workers
from rowen.text.rules import without_preamble

Filing = list[tuple[Finding, Candidate]]
Repeats = list[tuple[str, Candidate]]
"""Turns that say again what is told or decided, each after the id of the likest finding."""


class History(NamedTuple):
    """All that one project's guesses rest on."""

    turns: Sequence[PastTurn]
    sayings: Sequence[tuple[str, str]]
    """The id of each known rule, with each way in which it was said."""
    held: Collection[str]
    """The events that are evidence already."""
    leaks: LeakCheck


def suggest(findings: Findings, leaks: LeakCheck, workers: Workers) -> int:
    """Revise the suggestions of the projects that have changed; return how many went."""
    db = findings.db
    if not (digests := stored.outdated_projects(db, detector_version())):
        return 0
    findings.save()
    # A turn that an agent has recorded is not suggested a second time.
    decided, held = decided_ids(db), {key.partition("#")[0] for key in load_holders(db)}
    guesses: dict[str, dict[str, Candidate]] = defaultdict(dict)
    for project, candidate in undecided_by_similarity(db):
        guesses[project][candidate.event_id] = candidate
        held.discard(candidate.event_id)
    lessons = [one for one in findings.standing() if one.class_ in LESSON_CLASSES]
    suggestions = _suggestions(findings, [one for one in lessons if one.id not in decided])
    known = [one for one in lessons if one.id in decided or one.wording.instructive]
    known = [one for one in known if one.id not in suggestions]
    quotes = stored.settled_quotes(db, [one.id for one in known])
    turns = stored.latest_turns(db, list(digests))
    # The longest first, so that the workers finish together.
    projects = sorted(digests, key=lambda project: -len(turns[project]))
    histories = (History(turns[one], _sayings(known, quotes, one), held, leaks) for one in projects)
    guessed = dict(zip(projects, workers.map(_guess, histories), strict=True))
    filing: Filing = []
    anybodys = stored.only_suggesting(db)
    for project in digests:
        repeats, best = guessed[project]
        # As evidence, a stranger's turn could re-open a rule, or make it the latest word.
        filing += [
            (findings.by_id[id_], one) for id_, one in repeats if one.event_id not in anybodys
        ]
        filing += _suggested(findings, project, best, guesses[project], suggestions)
    _refile(findings, filing, [one for name in digests for one in guesses[name].values()])
    kept = {finding.id for finding, _ in filing}
    gone = [one for one in suggestions.values() if one.project in digests and one.id not in kept]
    for finding in gone:
        findings.withdraw(finding, "it is no longer among the likeliest lessons")
    stored.delete_unfiled_guesses(db)
    stored.mark_suggested(db, digests)
    return len(gone)


def _suggestions(findings: Findings, undecided: Sequence[Finding]) -> dict[str, Finding]:
    """Those that rest on similarity alone, by id."""
    own = {
        one.id: one
        for one in undecided
        if one.cause.startswith(SUGGESTED) and one.tier == "automatic"
    }
    for candidate in candidates_filed_under(findings.db, list(own)):
        if candidate.origin != "similarity":
            own.pop(candidate.finding_id or "", None)
    return own


def _sayings(
    rules: Sequence[Finding], quotes: dict[str, list[str]], project: str
) -> list[tuple[str, str]]:
    return [
        (rule.id, text)
        for rule in sorted(rules, key=lambda rule: rule.id)
        if rule.project in (project, EVERYWHERE)
        for text in (rule.wording.how_to_apply, *quotes.get(rule.id, ()))
    ]


def _guess(history: History) -> tuple[Repeats, list[Ask]]:
    own = (clause for turn in history.turns for clause in clauses_in(turn))
    clauses = Clauses(one for one in own if not history.leaks.finds(one.text, one.words))
    repeats = _repeats(clauses, history)
    asks = clauses.asks([*history.held, *(candidate.event_id for _, candidate in repeats)])
    return repeats, clauses.best(asks, fitted_weights())


def _repeats(clauses: Clauses, history: History) -> Repeats:
    matches = [
        (cosine, id_, clause)
        for id_, text in history.sayings
        for clause, cosine in clauses.saying(without_preamble(text))
        if clause.turn.event_id not in history.held
    ]
    matches.sort(key=lambda match: match[0])
    likest = {clause.turn.event_id: (id_, clause) for _, id_, clause in matches}
    return [(id_, _candidate(clause, f"like:{id_}", 0.0)) for id_, clause in likest.values()]


def _suggested(
    findings: Findings,
    project: str,
    asks: Sequence[Ask],
    before: dict[str, Candidate],
    suggestions: dict[str, Finding],
) -> Iterator[tuple[Finding, Candidate]]:
    """An ask keeps the finding that most of its turns had, so that ids outlast new turns."""
    free = dict(suggestions)
    for ask in asks:
        clauses = sorted(ask.clauses, key=lambda one: (one.turn.occurred_at, one.turn.event_id))
        earlier = (before[id_] for one in clauses if (id_ := one.turn.event_id) in before)
        homes = Counter(one.finding_id or "" for one in earlier if one.finding_id in free)
        finding = free.pop(homes.most_common(1)[0][0]) if homes else None
        cause = finding.cause if finding else f"{SUGGESTED}{digest(clauses[0].turn.event_id)}"
        clearest = max(ask.clauses, key=_clearness)
        likelihood = ask.likelihood(fitted_weights())
        best = _candidate(clearest, cause, likelihood)
        if not finding:
            finding = findings.open(project, best, best.wording, "automatic")
        elif finding.wording != best.wording:
            finding.wording = best.wording
            findings.changed(finding, "reworded", "another turn says it more clearly")
        for one in clauses:
            yield finding, best if one is clearest else _candidate(one, cause, likelihood / 2)


def _clearness(clause: Clause) -> tuple[bool, bool, bool]:
    signals = clause.signals
    return "order" in signals, "dangles" not in signals, not signals & {"number", "link"}


def _candidate(clause: Clause, cause: str, confidence: float) -> Candidate:
    """It holds no other turn's words, so that forgetting a session leaves none of them."""
    advice = as_advice(clause.text)
    if not clause.line and "question" in clause.signals:
        advice = f"Answer this before the user has to ask: “{clause.words}”"
    why = f"The user may have meant it to last{QUOTE_LEAD}{clause.words}”"
    return Candidate(
        event_id=clause.turn.event_id,
        session_id=clause.turn.session_id,
        occurred_at=clause.turn.occurred_at,
        class_="instruction",
        cause=cause,
        origin="similarity",
        quote=clause.text,
        wording=Wording(as_title(clause.text), why, advice, instructive=False),
        confidence=round(confidence, 3),
    )


def _refile(findings: Findings, filing: Filing, before: Sequence[Candidate]) -> None:
    """Put `filing` in the place of `before`, and leave alone what is the same in both."""
    wanted = {candidate.event_id: finding.id for finding, candidate in filing}
    stay = {one.event_id: one for one in before if wanted.get(one.event_id) == one.finding_id}
    findings.unfile([one for one in before if one.event_id not in stay])
    added, updated = [], []
    for finding, candidate in filing:
        if not (old := stay.get(candidate.event_id)):
            findings.add_occurrence(finding, candidate, "stacked")
            added.append(candidate)
        elif (fresh := replace(candidate, outcome=old.outcome, finding_id=finding.id)) != old:
            updated.append(fresh)
    save_candidates(findings.db, [*added, *updated])
    if updated:
        requote_occurrences(findings.db, updated)
