"""Which of a project's turns could be suggested."""

from datetime import datetime

import pytest

from rowen.schemas.turns import PastTurn
from rowen.tasks.harvest.detectors.asks import Clauses, clauses_in


def is_an_ask(opening):
    turn = PastTurn(
        event_id="e",
        session_id="s",
        lineage_id="s",
        occurred_at=datetime(2026, 3, 1),
        text=opening,
        is_opening=True,
        is_correction=False,
    )
    return bool(Clauses(clauses_in(turn)).asks())


@pytest.mark.parametrize(
    "opening", ["Add a due date to every invoice.", "Put overdue invoices before paid ones."]
)
def test_a_task_that_opens_one_session_is_no_ask(opening):
    assert not is_an_ask(opening)


@pytest.mark.parametrize(
    "opening", ["Run the linter before each commit.", "Always answer in short sentences."]
)
def test_an_opening_about_how_to_work_is_one(opening):
    assert is_an_ask(opening)
