"""Harvesting into a scratch home, and scoring its candidates against labels."""

import shutil
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from rowen.errors import RowenError
from rowen.home import Home
from rowen.register import evaluation as queries
from rowen.register.runs import record_calls
from rowen.register.store import Connection, Register
from rowen.schemas.evaluation import Agreement, Evaluation, Labels, Losses, Round
from rowen.schemas.harvest import Summary
from rowen.tasks.evaluate.measures import agreement, b_cubed_credits, binary_credit
from rowen.tasks.evaluate.repeats import sum_rounds


@contextmanager
def scratch_home(home: Home) -> Iterator[Home]:
    """An empty home with the user's settings. What it spends is recorded in the user's register."""
    with tempfile.TemporaryDirectory(prefix="rowen-eval-") as folder:
        scratch = Home(folder)
        if home.config.exists():
            shutil.copyfile(home.config, scratch.config)
        try:
            yield scratch
        finally:
            with Register(scratch).read() as db:
                calls = queries.model_calls(db)
            if calls:
                with Register(home).commit() as db:
                    record_calls(db, calls)


class Scorer:
    def __init__(self, db: Connection, labels: Labels) -> None:
        self.db = db
        self.labels = labels
        entries = queries.entry_origins(db)
        self.session = {entry_id: lineage_id for entry_id, lineage_id, _ in entries}
        self.project = {entry_id: project for entry_id, _, project in entries}

    def evaluation(self, harvest: Summary, rounds: Sequence[Round] = ()) -> Evaluation:
        labels = self.labels
        named = [(entry_id,) for entry_id in (*labels.corrections, *labels.friction)]
        is_known = [all(e in self.session for e in ids) for ids in (*named, *labels.losses)]
        if not any(is_known):
            raise RowenError(
                "No label names an entry of these transcripts, so there is nothing to score. "
                "An entry_id is the transcript's own id for the entry (Claude Code's uuid)."
            )
        return Evaluation(
            model=harvest.model,
            corrections=self.detection("correction", labels.corrections),
            friction=self.detection("friction", labels.friction),
            grouping=self.grouping(),
            compaction=self.losses(),
            unmatched_labels=is_known.count(False),
            usage=queries.model_usage(self.db),
            harvest=harvest,
            repeats=sum_rounds(rounds),
        )

    def detection(self, class_: str, labelled: dict[str, bool]) -> Agreement | None:
        found = queries.flagged_entries(self.db, class_)
        return agreement(
            [
                (self.session[entry_id], binary_credit(verdict, entry_id in found))
                for entry_id, verdict in labelled.items()
                if entry_id in self.session
            ]
        )

    def grouping(self) -> Agreement | None:
        """Groups are compared within a project."""
        groups = queries.friction_groups(self.db).items()
        causes, project = self.labels.causes, self.project
        scored = {entry_id: group for entry_id, group in groups if entry_id in causes}
        credits = b_cubed_credits(
            [((project[e], causes[e]), (project[e], group)) for e, group in scored.items()]
        )
        return agreement(list(zip(map(self.session.__getitem__, scored), credits, strict=True)))

    def losses(self) -> Losses | None:
        """Under a labelled summary, a reported loss not labelled `lost` is a false alarm."""
        labelled = {
            pair: verdict
            for pair, verdict in self.labels.losses.items()
            if all(entry_id in self.session for entry_id in pair)
        }
        summaries = {summary_id for summary_id, _ in labelled}
        found = {pair for pair in queries.reported_losses(self.db) if pair[0] in summaries}
        lost = {pair for pair, verdict in labelled.items() if verdict}
        scores = agreement(
            [
                (self.session[pair[0]], binary_credit(pair in lost, pair in found))
                for pair in labelled
            ]
        )
        if not scores:
            return None
        return Losses(len(lost), len(found & lost), len(found - lost), scores.recall)
