"""Fit the correction detector's weights, and score it with each repository held out in turn.

Run from the project's folder: python -m benchmarks.fit_corrections ../shared [--write]
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

from rowen.files import write_atomically
from rowen.flows.harvest import harvest
from rowen.home import Home
from rowen.register.lineages import each_lineage
from rowen.register.store import Register
from rowen.tasks.evaluate.labels import read_labels
from rowen.tasks.evaluate.measures import agreement, binary_credit
from rowen.tasks.harvest.detectors import corrections
from rowen.tasks.harvest.detectors.turns import Turn, split_turns

# A weight starts at 1, -1 or 0 and the labels move it, so a cue that they never show still counts.
STRUCTURE = {
    "always": 0, "opening": -1, "feedback": 1, "after_stop": 1, "after_changes": 0,
    "after_question": 0, "nothing_changed_yet": 0, "asks": 0, "long": 0, "short": 0,
    "then_reworks": 0, "then_undoes": 1, "fails_after_changes": 2,
}  # fmt: skip
FOR = """opens_no opens_halt opens_but opens_wrong opens_ban repeated henceforth absolute prefers
    restates contradicts blames forbids undo persists regressed faulty excess anger failure
    then_concedes then_credits then_diagnoses then_faulted"""
AGAINST = "opens_assent opens_task opens_inquiry own_fault"
PRIOR = STRUCTURE | {
    signal: weight
    for signals, weight in (
        (FOR, 1),
        (AGAINST, -1),
    )
    for signal in signals.split()
}
PULL_TO_PRIOR = 2.0
ROUNDS = 40


class Example(NamedTuple):
    repository: str
    session: str
    turn: Turn
    signals: set[str]
    is_correction: bool


def examples_in(shared):
    corpus = (shared / "corpus").resolve()
    verdicts = read_labels(shared / "labels").corrections
    with (corpus / "sources.tsv").open(encoding="utf-8", newline="") as file:
        sources = {
            corpus / row["path"]: row["repo"] for row in csv.DictReader(file, delimiter="\t")
        }
    with tempfile.TemporaryDirectory() as home:
        harvest([corpus / "claude"], home=home, model="none")
        register = Register(Home(home))
        with register.read() as db:
            paths = dict(db.execute("SELECT DISTINCT transcript_id, path FROM events").fetchall())
        return [
            Example(
                sources[Path(paths[turn.prompt.transcript_id])],
                lineage.lineage_id,
                turn,
                corrections.turn_signals(turn),
                verdicts[turn.prompt.entry_id],
            )
            for lineage in each_lineage(register, paths)
            for turn in split_turns(lineage)
            if turn.prompt.entry_id in verdicts
        ]


def fit(examples, prior):
    """Logistic regression with a Gaussian prior, by Newton steps on one weight at a time."""
    weights = dict(prior)
    having = {signal: [one for one in examples if signal in one.signals] for signal in prior}
    for _ in range(ROUNDS):
        for signal, rows in having.items():
            chances = [corrections.likelihood(row.signals, weights) for row in rows]
            slope = sum(row.is_correction for row in rows) - sum(chances)
            slope -= PULL_TO_PRIOR * (weights[signal] - prior[signal])
            curvature = PULL_TO_PRIOR + sum(chance * (1 - chance) for chance in chances)
            weights[signal] += max(-1, min(1, slope / curvature))
            # What follows a turn may only add to its score, or a later harvest could undo it.
            if signal.startswith(corrections.AFTERWARDS):
                weights[signal] = max(0, weights[signal])
    return {signal: round(weight, 2) for signal, weight in weights.items()}


def held_out(examples, prior):
    """For each repository, the weights that all the others give."""
    return {
        repository: fit([one for one in examples if one.repository != repository], prior)
        for repository in sorted({one.repository for one in examples})
    }


def scores(examples, predict):
    return agreement(
        [
            (one.session, binary_credit(one.is_correction, predict(one) >= corrections.THRESHOLD))
            for one in examples
        ]
    )


def report(name, examples, predict):
    result = scores(examples, predict)
    figures = (result.precision, result.recall, result.f1)
    shown = "  ".join(f"{figure.value or 0:.2f} {figure.interval or ''}" for figure in figures)
    positives = sum(one.is_correction for one in examples)
    print(f"{name:34} {len(examples):4} turns {positives:4} corrections  P, R, F1: {shown}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/ and labels/")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    arguments = parser.parse_args()
    examples = examples_in(arguments.shared)
    folds, plain = held_out(examples, PRIOR), held_out(examples, STRUCTURE)

    def unseen(one):
        return corrections.confidence(one.turn, one.signals, folds[one.repository])

    for repository in folds:
        report(repository, [one for one in examples if one.repository == repository], unseen)
    report("held out", examples, unseen)
    report(
        "held out, without any cue list",
        examples,
        lambda one: corrections.likelihood(one.signals, plain[one.repository]),
    )
    if arguments.write:
        text = json.dumps(fit(examples, PRIOR), indent=2)
        write_atomically(Path(str(corrections.WEIGHTS)), f"{text}\n")


if __name__ == "__main__":
    main()
