"""What a harvest says that it found, and what to do next."""

import json

import pytest

from rowen.cli import news
from rowen.findings.publishing import export_active, selecting
from tests.support.feeding import add_finding


@pytest.fixture
def export(home):
    def write(advice, suggestions=0, conflicts=0):
        home.feed.mkdir(parents=True, exist_ok=True)
        home.advice.write_text(json.dumps(advice))
        home.waiting.write_text(json.dumps({"suggestion": suggestions, "conflict": conflicts}))
        return news.told_now(home)

    return write


def test_only_what_changed_is_listed(home, export):
    before = export({"shop": {"a": "Use pnpm.", "b": "Use tabs."}})
    now = export({"shop": {"a": "Use pnpm.", "c": "Use spaces."}, "blog": {}}, 3, 1)
    assert news.found(home, before, now).splitlines() == [
        "Rowen has 2 lines of advice for your agents, in 1 project. New:",
        "  shop",
        "    - Use spaces.",
        "No longer told: 1 line.",
        "Waiting for you: 3 suggestions and 1 conflict.",
    ]


def test_a_line_for_every_project_is_listed_once(home, export):
    now = export({name: {"a": "Be brief."} for name in ("*", "shop", "blog")})
    assert news.found(home, {}, now).count("Be brief.") == 1


def test_a_long_list_is_cut_and_the_rest_is_counted(home, export):
    now = export({"shop": {str(number): f"Rule {number}." for number in range(30)}})
    assert "and 26 more" in news.found(home, {}, now)


def test_a_harvest_of_one_project_shows_no_other(export):
    now = export({"shop": {"a": "Use pnpm."}, "diary": {"b": "Be kind."}})
    assert list(news.within(now, "shop")) == ["shop"]


@pytest.mark.parametrize(
    ("is_set_up", "suggestions", "command"),
    [(False, 2, "init"), (True, 2, "debrief"), (True, 0, "active")],
)
def test_there_is_one_next_step(home, export, is_set_up, suggestions, command):
    export({}, suggestions)
    assert f"`rowen {command}`" in news.next_step(home, is_set_up)


def test_the_export_counts_the_suggestions(home, register):
    with selecting(register) as db:
        add_finding(db, "once", sessions=1)
    export_active(register)
    assert news.found(home, {}, {}).endswith("Waiting for you: 1 suggestion.")
