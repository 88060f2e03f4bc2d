"""Scoring a register's candidates against labels."""

from rowen.errors import RowenError
from rowen.register.rows import column
from rowen.register.store import Connection
from rowen.schemas.evaluation import Agreement, Evaluation, Labels, Losses, Usage
from rowen.schemas.harvest import Summary
from rowen.tasks.evaluate.measures import agreement, b_cubed_credits, binary_credit

# A candidate that was dropped, by a check or by the strong model, claims nothing.
CLAIMS = """
    WITH claims AS (
        SELECT lower(e.entry_id) AS entry_id, c.* FROM candidates c JOIN events e USING (event_id)
        WHERE coalesce(c.outcome, '') NOT IN ('noise', 'unsupported', 'leak'))
"""


class Scorer:
    def __init__(self, db: Connection, labels: Labels) -> None:
        self.db = db
        self.labels = labels
        entries = db.execute("SELECT lower(entry_id), lineage_id, project FROM events").fetchall()
        self.session = {entry_id: lineage_id for entry_id, lineage_id, _ in entries}
        self.project = {entry_id: project for entry_id, _, project in entries}

    def evaluation(self, harvest: Summary) -> Evaluation:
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
            usage=self.usage(),
            harvest=harvest,
        )

    def detection(self, class_: str, labelled: dict[str, bool]) -> Agreement | None:
        query = f"{CLAIMS} SELECT entry_id FROM claims WHERE class = ?"
        found = set(column(self.db, query, [class_]))
        return agreement(
            [
                (self.session[entry_id], binary_credit(verdict, entry_id in found))
                for entry_id, verdict in labelled.items()
                if entry_id in self.session
            ]
        )

    def grouping(self) -> Agreement | None:
        """A candidate's group is its finding, or its cause while it waits, within a project."""
        groups = self.db.execute(
            f"""{CLAIMS} SELECT entry_id,
                    first(coalesce(finding_id, cause) ORDER BY finding_id NULLS LAST, origin)
                FROM claims WHERE class = 'friction' GROUP BY entry_id ORDER BY entry_id"""
        ).fetchall()
        causes, project = self.labels.causes, self.project
        scored = {entry_id: group for entry_id, group in groups if entry_id in causes}
        credits = b_cubed_credits(
            [((project[e], causes[e]), (project[e], group)) for e, group in scored.items()]
        )
        return agreement(list(zip(map(self.session.__getitem__, scored), credits, strict=True)))

    def losses(self) -> Losses | None:
        """Under a labelled summary, every claim that is not labelled `lost` is a false alarm."""
        labelled = {
            pair: verdict
            for pair, verdict in self.labels.losses.items()
            if all(entry_id in self.session for entry_id in pair)
        }
        summaries = {summary_id for summary_id, _ in labelled}
        claims = self.db.execute(
            f"""{CLAIMS} SELECT lower(summary.entry_id), claims.entry_id
                FROM claims JOIN events summary USING (compact_event_id)
                WHERE class = 'compact-delta' AND summary.kind = 'compaction'"""
        ).fetchall()
        found = {pair for pair in claims if pair[0] in summaries}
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

    def usage(self) -> Usage:
        [figures] = self.db.execute(
            """SELECT count(*), coalesce(sum(input_tokens + output_tokens), 0),
                      CASE WHEN count(cost_usd) = count(*) THEN coalesce(sum(cost_usd), 0) END
               FROM model_calls WHERE input_tokens + output_tokens > 0"""
        ).fetchall()
        return Usage(*figures)
