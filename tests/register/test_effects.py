import math
import random

import pytest

from rowen.findings.effects import BIAS, NEEDS_CHECK, describe_effect
from rowen.register.effects import Delivery, load_overall_effects
from tests.support.effects import START, History

HELPED = ("stopped", "fewer")


@pytest.fixture
def history(register):
    with register.read() as db:  # With no file, this is an empty register in memory.
        yield History(db)


def pick(effect, *names):
    return tuple(getattr(effect, name) for name in names)


def test_a_finding_that_nobody_was_told_has_only_its_rate_so_far(history):
    history.sessions("p/a", 2, 40)
    history.finding("q/no-sessions")
    effects = history.effects()
    assert pick(effects["p/a"], "told", "before", "before_hits", "change") == (0, 40, 2, None)
    assert {effect.verdict for effect in effects.values()} == {"not enough data"}
    assert "2 of 40 sessions (5%)" in describe_effect(effects["p/a"])[0]


def test_a_verdict_needs_an_interval_that_supports_it(history):
    cases = {
        "a/": ((3, 40), (0, 40), "not enough data"),
        "b/": ((2, 2), (0, 3), "not enough data"),
        "c/": ((12, 30), (0, 30), "stopped"),
        "d/": ((24, 60), (3, 60), "fewer"),
        "e/": ((8, 20), (8, 20), "not enough data"),
        "f/": ((80, 200), (80, 200), "no change"),
    }
    for finding_id, (before, told, _) in cases.items():
        history.sessions(finding_id, *before)
        history.sessions(finding_id, *told, told=True)
    effects = history.effects()
    for finding_id, (before, told, verdict) in cases.items():
        effect = effects[finding_id]
        assert pick(effect, "before_hits", "before", "told_hits", "told") == before + told
        assert effect.verdict == verdict
        assert -1 <= effect.change_low <= effect.change <= effect.change_high <= 1
        assert BIAS in describe_effect(effect)
    assert {name for name in cases if effects[name].needs_check} == {"e/", "f/"}
    assert NEEDS_CHECK in describe_effect(effects["e/"])


def test_a_resumed_conversation_counts_once_in_the_group_it_first_fell_into(history):
    first = history.session("p/a", told=False, holdout=0.5)
    history.session("p/a", hit=True, told=True, holdout=0.5, lineage=first, minutes_late=1)
    history.session("p/a", hit=True, lineage=first)
    effect = history.effects()["p/a"]
    assert pick(effect, "told", "held_out", "held_out_hits", "before") == (0, 1, 1, 0)


def test_a_session_that_has_not_been_read_is_not_taken_for_a_success(history):
    history.sessions("p/a", 20, 30)
    history.sessions("p/a", 0, 30, told=True, read_by=[])
    history.deliveries.append(Delivery("never-harvested", "p/a", START.replace(year=2027)))
    effect = history.effects()["p/a"]
    assert pick(effect, "told", "told_uncounted", "verdict") == (0, 31, "not enough data")


def test_what_only_a_model_sees_is_counted_only_where_a_model_looked(history):
    history.sessions("p/a", 20, 30, origin="model")
    history.sessions("p/a", 0, 30, told=True, read_by=["detector"])
    history.sessions("p/a", 0, 2, told=True)
    assert pick(history.effects()["p/a"], "told", "told_uncounted") == (2, 30)


def test_a_hit_from_before_a_running_session_was_told_counts_as_before(history):
    history.session("p/a", hit=True, told=True, minutes_late=30)
    effect = history.effects()["p/a"]
    assert pick(effect, "told", "told_hits", "before", "before_hits") == (1, 0, 1, 1)


def test_a_session_told_after_its_last_turn_is_not_counted(history):
    history.session("p/a", hit=True, told=True, minutes_late=50)
    assert pick(history.effects()["p/a"], "told", "told_uncounted") == (0, 1)


def test_later_sessions_without_the_hook_are_in_neither_group(history):
    history.sessions("p/a", 2, 4)
    history.sessions("p/a", 1, 3, told=True)
    history.sessions("p/a", 5, 5)
    assert pick(history.effects()["p/a"], "before", "before_hits", "told") == (4, 2, 3)


def test_deliveries_follow_merges_and_are_kept_once(history):
    history.finding("p/oldest", merged_into="p/old")
    history.finding("p/old", merged_into="p/a")
    session = history.session("p/a", hit=True)
    history.deliveries += [Delivery(session, name, START) for name in ("p/oldest", "p/old")]
    history.effects()
    effects = history.effects()
    assert list(effects) == ["p/a"]
    assert pick(effects["p/a"], "told", "told_hits") == (1, 1)
    assert history.db.execute("SELECT count(*) FROM deliveries").fetchall() == [(2,)]


def test_a_holdout_is_not_fooled_by_a_problem_that_went_away_by_itself(history):
    history.sessions("p/a", 30, 40)
    history.sessions("p/a", 0, 40, told=True, holdout=0.5)
    history.sessions("p/a", 0, 40, told=False, holdout=0.5)
    effect = history.effects()["p/a"]
    assert pick(effect, "basis", "verdict") == ("holdout", "not enough data")
    assert BIAS not in describe_effect(effect)


def test_sessions_drawn_with_other_odds_are_not_compared(history):
    history.sessions("p/a", 45, 45, told=False, holdout=0.9)
    history.sessions("p/a", 5, 5, told=True, holdout=0.9)
    history.sessions("p/a", 0, 5, told=False, holdout=0.1)
    history.sessions("p/a", 0, 45, told=True, holdout=0.1)
    effect = history.effects()["p/a"]
    assert pick(effect, "told", "drawn_told", "held_out") == (50, 45, 5)
    assert effect.verdict not in HELPED


def test_findings_too_rare_for_a_verdict_can_have_one_together(history):
    names = [f"p/{number}" for number in range(8)]
    for number in range(120):
        told = number >= 60
        hit = number % 60 < (2 if told else 24)
        session = history.session(names[number % 8], hit=hit)
        history.deliveries += [Delivery(session, n, START, told=told, holdout=0.5) for n in names]
    assert {effect.verdict for effect in history.effects().values()} == {"not enough data"}
    assert [
        pick(row, "project", "drawn_told_hits", "drawn_told", "held_out_hits", "verdict")
        for row in load_overall_effects(history.db)
    ] == [(None, 2, 60, 24, "fewer"), ("p", 2, 60, 24, "fewer")]


def verdicts_for(history, tables):
    """The view's verdict on each (told hits, told, held-out hits, held out).

    Its own SQL is run on the counts, since storing every look's sessions would take minutes.
    """
    [(view,)] = history.db.execute(
        "SELECT sql FROM duckdb_views() WHERE view_name = 'comparisons'"
    ).fetchall()
    counts = """WITH counts AS (
        SELECT t::VARCHAR AS finding_id, NULL AS project, 'holdout' AS basis,
               t[1] AS drawn_told_hits, t[2] AS drawn_told, t[3] AS held_out_hits, t[4] AS held_out,
               0 AS told, 0 AS told_hits, 0 AS before, 0 AS before_hits,
               0 AS told_uncounted, NULL AS first_told
        FROM (SELECT unnest(?::JSON::INT[][]) AS t)), """
    rows = history.db.execute(
        counts + view[view.index("arms AS") :], [str([list(table) for table in tables])]
    ).fetchall()
    return {tuple(map(int, row[0].strip("[]").split(","))): row[-1] for row in rows}


@pytest.mark.parametrize("holdout", [0.1, 0.5])
@pytest.mark.parametrize("rate", [0.05, 0.4])
def test_no_true_effect_is_rarely_called_one_though_looked_at_after_every_session(
    history, rate, holdout
):
    dice = random.Random(f"{rate} {holdout}")
    runs = []
    for _ in range(500):
        table, looks = [0, 0, 0, 0], []
        for _ in range(300):
            group = 2 * (dice.random() < holdout)
            table[group] += dice.random() < rate
            table[group + 1] += 1
            looks.append(tuple(table))
        runs.append(looks)
    verdicts = verdicts_for(history, {look for looks in runs for look in looks})
    fooled = sum(any(verdicts[look] in HELPED for look in looks) for looks in runs)
    print(f"ever called stopped or fewer: {fooled} of {len(runs)}")
    assert fooled <= 0.05 * len(runs)


@pytest.mark.parametrize(
    ("told_rate", "fewest", "most"), [(0.05, 90, 100), (0.4, 0, 5)], ids=["a fall", "no effect"]
)
def test_simulated_holdouts_of_sixty_sessions_a_group(history, told_rate, fewest, most):
    dice = random.Random(1)
    for run in range(100):
        for told, rate in [(True, told_rate), (False, 0.4)] * 60:
            history.session(f"{run}/", hit=dice.random() < rate, told=told, holdout=0.5)
    found = sum(effect.verdict in HELPED for effect in history.effects().values())
    print(f"called stopped or fewer: {found} of 100")
    assert fewest <= found <= most


def test_the_chance_of_finding_a_fall_from_40_to_5_percent_over_sixty_sessions_each(history):
    def chance(hits, rate):
        return math.comb(60, hits) * rate**hits * (1 - rate) ** (60 - hits)

    verdicts = verdicts_for(history, [(a, 60, b, 60) for a in range(61) for b in range(61)])
    power = sum(
        chance(told_hits, 0.05) * chance(held_out_hits, 0.4)
        for (told_hits, _, held_out_hits, _), verdict in verdicts.items()
        if verdict in HELPED
    )
    print(f"chance of finding it: {power:.1%}")
    assert power > 0.95
