"""Fit the weights that rank suggestions, and score them with each project held out in turn.

Harvest the labelled sessions first. Then, from the project's folder:
python -m benchmarks.fit_asks REGISTER.duckdb LABELS.tsv [--skip PROJECT ...] [--write]
"""

import argparse
import csv
import json
import math
from collections import Counter, defaultdict
from pathlib import Path

import duckdb

from rowen.files import write_atomically
from rowen.register.suggesting import latest_turns
from rowen.tasks.harvest.detectors.asks import WEIGHTS, Clauses, clauses_in

PULL_TO_ZERO = 2.0
ROUNDS = 15
REVIEWED, SESSIONS_TO_SCORE = 8, 8


def labelled_projects(register, labels):
    """Each project's turns, whatever its folders, and the lesson key of each labelled turn."""
    with labels.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t"))
    by_entry = {row["entry_id"]: row["lesson_key"] for row in rows}
    names = {row["session_id"]: row["project"] for row in rows}
    projects, keys = defaultdict(list), {}
    with duckdb.connect(register, read_only=True) as db:
        for (folder,) in db.execute("SELECT DISTINCT project FROM sessions").fetchall():
            for turn in latest_turns(db, [folder])[folder]:
                if turn.session_id in names:
                    projects[names[turn.session_id]].append(turn)
                if (entry := turn.event_id.rpartition(":")[0]) in by_entry:
                    keys[turn.event_id] = by_entry[entry]
    return {name: sorted(own, key=lambda t: t.occurred_at) for name, own in projects.items()}, keys


def lesson_of(ask, keys):
    """The key of half or more of its labelled turns, or empty. None if none is labelled."""
    own = [keys[one.turn.event_id] for one in ask.clauses if one.turn.event_id in keys]
    common = Counter(filter(None, own)).most_common(1)
    return (common[0][0] if common and 2 * common[0][1] >= len(own) else "") if own else None


def fit(asks, keys):
    """Logistic regression with a Gaussian prior, by Newton steps on one weight at a time."""
    having = defaultdict(list)
    for ask in asks:
        if (lesson := lesson_of(ask, keys)) is not None:
            # An ask is seen once from each of its clauses, and should not count that often.
            for signal, value in ask.signals.items():
                having[signal].append((ask, value, bool(lesson), len(ask.clauses) ** -0.5))
    weights = dict.fromkeys(sorted(having), 0.0)
    scores = defaultdict(float)
    for _ in range(ROUNDS):
        for signal in weights:
            slope, curvature = -PULL_TO_ZERO * weights[signal], PULL_TO_ZERO
            for ask, value, is_lesson, share in having[signal]:
                chance = 1 / (1 + math.exp(-scores[id(ask)]))
                slope += share * value * (is_lesson - chance)
                curvature += share * value * value * chance * (1 - chance)
            step = max(-1, min(1, slope / curvature))
            weights[signal] += step
            for ask, value, _, _ in having[signal]:
                scores[id(ask)] += step * value
    return {signal: round(weight, 2) for signal, weight in weights.items()}


def score(turns, clauses, keys, weights):
    """Repeats and lines over three rounds, counting the first suggestions alone."""
    sessions = list(dict.fromkeys(turn.session_id for turn in turns))
    quarter = {name: 4 * at // len(sessions) for at, name in enumerate(sessions)}
    counts = Counter()
    for done in (1, 2, 3) if len(sessions) >= SESSIONS_TO_SCORE else ():
        seen = Clauses(one for one in clauses if quarter[one.turn.session_id] < done)
        best = seen.best(seen.asks(), weights)[:REVIEWED]
        lines = [key for ask in best if (key := lesson_of(ask, keys)) is not None]
        said = [(quarter[turn.session_id], keys.get(turn.event_id)) for turn in turns]
        taught = {key for when, key in said if key and when < done}
        repeats = [key for when, key in said if when == done and key in taught]
        counts.update(lines=len(lines), right=sum(map(bool, lines)), repeats=len(repeats))
        counts.update(forestalled=sum(key in lines for key in repeats))
    return counts


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("register", type=Path)
    parser.add_argument("labels", type=Path, help="with entry_id, lesson_key, project, session_id")
    parser.add_argument("--skip", nargs="*", default=[], help="projects to leave out altogether")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    arguments = parser.parse_args()
    projects, keys = labelled_projects(arguments.register, arguments.labels)
    projects = {name: own for name, own in sorted(projects.items()) if name not in arguments.skip}
    clauses = {name: [c for t in own for c in clauses_in(t)] for name, own in projects.items()}
    asks = {name: Clauses(own).asks() for name, own in clauses.items()}
    total = Counter()
    for name, turns in projects.items():
        weights = fit([ask for other in asks if other != name for ask in asks[other]], keys)
        if counts := score(turns, clauses[name], keys, weights):
            print(f"{name:28}", dict(counts))
            total += counts
    print(f"{'each held out':28}", dict(total))
    if arguments.write:
        text = json.dumps(fit([ask for own in asks.values() for ask in own], keys), indent=2)
        write_atomically(Path(str(WEIGHTS)), f"{text}\n")


if __name__ == "__main__":
    main()
