"""The measure: repeats forestalled and lines right."""

import pytest

from rowen.errors import RowenError
from rowen.home.settings import Settings
from rowen.schemas.evaluation import Offer, Reach, Score, Turn
from rowen.schemas.harvest import Summary
from rowen.tasks.evaluate.labels import read_labels
from rowen.tasks.evaluate.repeats import histories, judge, score_round, sum_rounds
from rowen.tasks.evaluate.rounds import Plan, prepare_round, sum_summaries

HEADER = "entry_id\tlabel\tlesson_key\tproject\tsession_id\n"


def turns(keys, project="shop"):
    """A session for each letter, whose one turn has it as its key. A dot is no key."""
    return [
        Turn(f"{project}{at}", f"s{at}", project, key.strip(".") or None)
        for at, key in enumerate(keys)
    ]


def offer(*numbers, is_told=True, project="shop"):
    return Offer(project, "Do it.", is_told, [f"{project}{at}" for at in numbers], [])


def test_sessions_are_split_into_quarters():
    assert list(map(len, histories(turns("." * 10))["shop"])) == [2, 3, 2, 3]


def test_a_project_with_seven_sessions_is_left_out():
    assert histories(turns("." * 7)) == {}


@pytest.mark.parametrize(
    ("keys", "stands_for"),
    [
        ("a", ("a", None)),
        ("a.", ("a", None)),
        ("a..", (None, None)),
        ("abc", (None, None)),
        ("ab", ("a", "b")),
    ],
)
def test_a_line_stands_for_a_key_that_half_of_its_labelled_turns_have(keys, stands_for):
    line = judge(offer(*range(9)), {turn.entry_id: turn.key for turn in turns(keys)})
    assert (line.key, line.tied_key) == stands_for


def test_a_finding_with_no_labelled_turn_is_no_line():
    assert judge(offer(1), {"shop0": "a"}) is None


def test_a_repeat_is_in_the_next_quarter_and_was_taught_before_it():
    scored = score_round(histories(turns("a..bbccaaaaa")), 1, [])
    assert scored.projects["shop"].told.repeats == 0


def test_suggestions_count_only_as_reviewed():
    offers = [offer(0), offer(2), offer(1, is_told=False)]
    scored = score_round(histories(turns("ab.aab......")), 1, offers)
    assert scored.projects["shop"] == Reach(Score(3, 2, 2, 1), Score(3, 3, 3, 2))


def test_projects_and_rounds_are_summed_and_a_line_serves_only_its_own_project():
    projects = histories([*turns("a" * 8), *turns("a" * 8, "blog")])
    rounds = [score_round(projects, quarters, [offer(0)]) for quarters in (1, 2, 3)]
    assert sum_rounds(rounds).told == Score(repeats=12, forestalled=6, lines=3, right=3)


def test_one_budget_covers_all_rounds():
    settings = Settings()
    prepare_round(settings, Plan(), [Summary(tokens=500_000, cost_usd=0.75)] * 2)
    assert (settings.models.budget_usd, settings.models.budget_tokens) == (0.5, 1_000_000)


def test_a_stop_in_an_early_round_is_reported():
    assert sum_summaries([Summary(stopped="At the cap."), Summary()]).stopped == "At the cap."
    assert sum_summaries([Summary(turns=3), Summary(turns=4)]).turns == 7


def test_an_unsure_turn_keeps_its_key(tmp_path):
    (tmp_path / "pushback.tsv").write_text(f"{HEADER}x\tunsure\tLock\tshop\ts1\ny\t\t\tshop\ts1\n")
    assert read_labels(tmp_path).turns == [Turn("x", "s1", "shop", "lock")]


def test_a_turn_with_no_session_is_named(tmp_path):
    (tmp_path / "pushback.tsv").write_text(f"{HEADER}x\tnone\tlock\tshop\n")
    with pytest.raises(RowenError, match="line 2: session_id is empty"):
        read_labels(tmp_path)
