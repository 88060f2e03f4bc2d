"""Fit the correction detector's weights, and score it with each person held out in turn.

Run from the project's folder: python -m benchmarks.fit_corrections ../shared [--write]
"""

import argparse
import csv
import json
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy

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
EITHER = """negates contrasts doubts observes clarifies prescribes moves_on redirects declines
    one_off then_mends then_reports"""
PRIOR = STRUCTURE | {
    signal: weight
    for signals, weight in (
        (FOR, 1),
        (AGAINST, -1),
        (EITHER, 0),
    )
    for signal in signals.split()
}
PULL_TO_PRIOR = 4.0
ROUNDS = 40
# The cues were written without reading these.
UNREAD = ("/cc-backend", "/code-insights", "/lock_code_manager", "/monodreams")
# Each folder of labels, and the transcripts that it is about.
SETS = {"labels": "claude", "labels/people": "people/claude"}


class Example(NamedTuple):
    labels: str
    repository: str
    session: str
    turn: Turn | None
    """None if the person took it back. The detector skips those, so a correction is a miss."""
    signals: set[str]
    is_correction: bool

    @property
    def person(self):
        return self.repository.partition("/")[0]


def examples_in(shared, register):
    corpus = (shared / "corpus").resolve()
    with (corpus / "sources.tsv").open(encoding="utf-8", newline="") as file:
        sources = {
            str(corpus / row["path"]): row["repo"] for row in csv.DictReader(file, delimiter="\t")
        }
    with register.read() as db:
        rows = db.execute("SELECT entry_id, path, lineage_id, transcript_id FROM events").fetchall()
    places = {entry_id: (sources[path], lineage_id) for entry_id, path, lineage_id, _ in rows}
    lineages = each_lineage(register, {row[-1] for row in rows})
    turns = {turn.prompt.entry_id: turn for lineage in lineages for turn in split_turns(lineage)}
    examples = []
    for labels in SETS:
        for entry_id, verdict in read_labels(shared / labels).corrections.items():
            if entry_id in places:
                turn = turns.get(entry_id)
                signals = corrections.turn_signals(turn) if turn else set()
                examples.append(Example(labels, *places[entry_id], turn, signals, verdict))
    return examples


def fit(examples, prior):
    """Logistic regression with a Gaussian prior, by Newton steps on one weight at a time."""
    examples = [one for one in examples if one.turn]
    truth = numpy.array([one.is_correction for one in examples])
    having = {name: numpy.flatnonzero([name in one.signals for one in examples]) for name in prior}
    odds = numpy.array([sum(prior.get(name, 0) for name in one.signals) for one in examples], float)
    weights = dict(prior)
    for _ in range(ROUNDS):
        for signal, rows in having.items():
            chances = 1 / (1 + numpy.exp(-odds[rows]))
            slope = (truth[rows] - chances).sum()
            slope -= PULL_TO_PRIOR * (weights[signal] - prior[signal])
            curvature = PULL_TO_PRIOR + chances @ (1 - chances)
            step = max(-1, min(1, slope / curvature))
            # What follows a turn may only add to its score, or a later harvest could undo it.
            if signal.startswith(corrections.AFTERWARDS):
                step = max(step, -weights[signal])
            weights[signal] += step
            odds[rows] += step
    return {signal: round(float(weight), 2) for signal, weight in weights.items()}


def held_out(examples, prior):
    """For each person, the weights that all the others give."""
    return {
        person: fit([one for one in examples if one.person != person], prior)
        for person in sorted({one.person for one in examples})
    }


def report(name, examples, predict):
    def is_found(one):
        return one.turn is not None and predict(one) >= corrections.THRESHOLD

    result = agreement(
        [(one.session, binary_credit(one.is_correction, is_found(one))) for one in examples]
    )
    figures = (result.precision, result.recall, result.f1)
    shown = "  ".join(f"{figure.value or 0:.2f} {figure.interval or ''}" for figure in figures)
    positives = sum(one.is_correction for one in examples)
    print(f"{name:34} {len(examples):4} turns {positives:4} corrections  P, R, F1: {shown}")


def report_held_out(examples):
    folds, plain = held_out(examples, PRIOR), held_out(examples, STRUCTURE)

    def unseen(one):
        return corrections.confidence(one.turn, one.signals, folds[one.person])

    def without_cues(one):
        return corrections.likelihood(one.signals, plain[one.person])

    for person in folds:
        report(person, [one for one in examples if one.person == person], unseen)
    for labels in SETS:
        some = [one for one in examples if one.labels == labels]
        report(labels, some, unseen)
        report(f"{labels}, with no cue list", some, without_cues)
    report("kept unread", [one for one in examples if one.repository.endswith(UNREAD)], unseen)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", type=Path, help="the folder that holds corpus/ and labels/")
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as home:
        folders = [arguments.shared / "corpus" / name for name in SETS.values()]
        harvest(folders, home=home, model="none")
        examples = examples_in(arguments.shared, Register(Home(home)))
    report_held_out(examples)
    if arguments.write:
        text = json.dumps(fit(examples, PRIOR), indent=2)
        write_atomically(Path(str(corrections.WEIGHTS)), f"{text}\n")


if __name__ == "__main__":
    main()
