"""The running counts give what pairing each finding with each lineage gives."""

import random
from datetime import timedelta

import pytest

from rowen.register.effects import Delivery
from rowen.register.migrations import migrations
from rowen.register.selection import open_findings
from tests.support.effects import START, History

QUIET_SESSIONS = """
    SELECT id, (SELECT count(*) FROM (SELECT project, min(started_at) AS started_at
                                      FROM sessions GROUP BY project, lineage_id) l
                WHERE l.project = o.project AND l.started_at > o.last_seen)
    FROM open o
"""


def fill(db, dice):
    """Forks, merges, unread and unknown sessions, undated evidence and times that are equal."""
    history = History(db)
    ids = [f"{project}/{number}" for project in "pqr" for number in range(8)]
    for at, finding_id in enumerate(ids):
        heir = ids[at - 1] if at % 8 and dice.random() < 0.2 else None
        history.finding(finding_id, merged_into=heir, status=dice.choice(["open", "open", "win"]))
    history.finding("empty/0")
    for number in range(1, 301):
        finding_id = dice.choice(ids)
        history.session(
            finding_id,
            hit=dice.random() < 0.5,
            lineage=f"s{dice.randint(1, number) if dice.random() < 0.3 else number}",
            read_by=dice.choice([["detector", "model"]] * 4 + [["detector"], ["model"], []]),
            origin="model" if dice.random() < 0.1 else "detector",
        )
    # No two at one time: which of them comes first is not defined.
    for hour in dice.sample(range(60, 320), 200):
        name, moment = f"s{hour + dice.choice([0, 0, 0, -50, 3])}", START + timedelta(hours=hour)
        how = dice.choice(["startup", "resume"]), dice.random() < 0.7, dice.choice([0, 0.2, 0.5])
        history.deliveries += [Delivery(name, one, moment, *how) for one in dice.sample(ids[2:], 5)]
    for row in history.rows["stored_occurrences"]:
        on_the_hour = row["occurred_at"].replace(minute=0)
        row["occurred_at"] = dice.choice([row["occurred_at"]] * 3 + [on_the_hour, None])
    for row in history.rows["stored_candidates"]:
        row["outcome"] = None if dice.random() < 0.05 else row["outcome"]
    history.effects()


def public_columns(db):
    """Each column's type and values, in the views' order."""
    found = {}
    for view in ("effects", "overall_effects"):
        result = db.sql(f"FROM {view} ORDER BY 1")
        values = zip(*result.fetchall(), strict=True)
        for name, *content in zip(result.columns, result.types, values, strict=True):
            found[view, name] = content
    return found


@pytest.mark.parametrize("seed", range(3))
def test_the_counts_are_those_of_the_first_definition(register, seed):
    with register.read() as db:
        fill(db, random.Random(seed))
        counted = public_columns(db)
        first = migrations()[5].read_text(encoding="utf-8")
        db.execute(first[first.index("CREATE VIEW") :].replace("CREATE", "CREATE OR REPLACE"))
        paired = public_columns(db)
        # Later migrations add columns.
        assert [one for one in counted.items() if one[0] in paired] == list(paired.items())
        quiet = {finding.id: finding.quiet_sessions for finding in open_findings(db)}
        assert quiet == dict(db.execute(QUIET_SESSIONS).fetchall())
