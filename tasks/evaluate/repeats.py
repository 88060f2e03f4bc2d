"""Repeats forestalled and lines right: whether a person would have had to say it again."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence

from rowen.schemas.evaluation import Line, Offer, Reach, Repeats, Round, Score, Turn

QUARTERS = 4
MIN_SESSIONS = 8
REVIEWED_SUGGESTIONS = 8

History = Sequence[Sequence[Turn]]
"""A project's labelled turns, quarter by quarter."""


def histories(turns: Iterable[Turn]) -> dict[str, History]:
    """Of each project that has enough sessions. `turns` are in time order within a project."""
    projects: dict[str, dict[str, list[Turn]]] = defaultdict(lambda: defaultdict(list))
    for turn in turns:
        projects[turn.project][turn.session_id].append(turn)
    return {
        project: _quarters(list(sessions.values()))
        for project, sessions in sorted(projects.items())
        if len(sessions) >= MIN_SESSIONS
    }


def _quarters(sessions: Sequence[Sequence[Turn]]) -> History:
    cuts = [len(sessions) * number // QUARTERS for number in range(QUARTERS + 1)]
    return [
        [turn for session in sessions[cuts[at] : cuts[at + 1]] for turn in session]
        for at in range(QUARTERS)
    ]


def score_round(projects: Mapping[str, History], quarters: int, offers: Sequence[Offer]) -> Round:
    """Score what is told and suggested once so many quarters have been harvested."""
    lines, scores = [], {}
    for project, history in projects.items():
        keys = {turn.entry_id: turn.key for quarter in history for turn in quarter}
        judged = (judge(offer, keys) for offer in offers if offer.project == project)
        own = [line for line in judged if line]
        taught = {turn.key for quarter in history[:quarters] for turn in quarter}
        repeats = [turn.key for turn in history[quarters] if turn.key and turn.key in taught]
        told = [line for line in own if line.is_told]
        scores[project] = Reach(_score(told, repeats), _score(own, repeats))
        lines += own
    return Round(quarters, scores, lines)


def judge(offer: Offer, keys: Mapping[str, str | None]) -> Line | None:
    """A finding with no labelled turn is no line. `keys` has every labelled turn."""
    turns = [keys[entry_id] for entry_id in dict.fromkeys(offer.entry_ids) if entry_id in keys]
    if not turns:
        return None
    held = (key for key, count in Counter(turns).items() if key and 2 * count >= len(turns))
    key, tied_key = next(held, None), next(held, None)
    return Line(offer.project, offer.text, offer.is_told, key, tied_key, offer.quotes)


def _score(lines: Collection[Line], repeats: Sequence[str]) -> Score:
    covered = {key for line in lines for key in (line.key, line.tied_key)}
    return Score(
        repeats=len(repeats),
        forestalled=sum(key in covered for key in repeats),
        lines=len(lines),
        right=sum(line.key is not None for line in lines),
    )


def sum_rounds(rounds: Sequence[Round]) -> Repeats | None:
    if not rounds:
        return None
    projects = {name: _sum([one.projects[name] for one in rounds]) for name in rounds[0].projects}
    total = _sum(projects.values())
    return Repeats(total.told, total.reviewed, projects, list(rounds))


def _sum(parts: Collection[Reach]) -> Reach:
    return Reach(
        sum((part.told for part in parts), Score()), sum((part.reviewed for part in parts), Score())
    )
