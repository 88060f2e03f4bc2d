"""`rowen sql`, and the example queries."""

import json
from datetime import datetime

import pytest

from rowen.cli.sql import examples
from rowen.home import Home
from rowen.register.runs import record_calls
from rowen.register.store import Register
from rowen.schemas.calls import ModelCall
from tests.support.demo import copy_demo

# Something that each example must say about the demo's register.
ANSWERS = {
    "by-goal": "20260302T100000",
    "corrections": "ruff",
    "failing-tools": "Bash",
    "lost-at-compaction": "applied migration",
    "recurring": "`python`",
    "reopened": "local service",
    "rough-sessions": "bookshop",
    "spend": "ollama:small",
    "told-in-vain": "ruff",
    "weekly-friction": "bookshop",
}


@pytest.fixture(scope="module")
def demo_home(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    copy_demo(tmp_path_factory, folder)
    with Register(Home(folder)).commit() as db:
        db.execute("UPDATE sessions SET goal_id = '20260302T100000' WHERE project = 'storefront'")
        call = ModelCall(
            "c", "r", "extract", "ollama:small", datetime(2026, 3, 2), 1, 9, 1, None, None
        )
        record_calls(db, [call])
    return folder


@pytest.mark.parametrize("name", examples())
def test_each_example_answers_its_question(rowen, demo_home, name):
    result = rowen("sql", "--example", name, "--json", "--home", demo_home)
    assert ANSWERS[name] in json.dumps(json.loads(result.out))


@pytest.mark.parametrize(
    "statement",
    [
        "DELETE FROM stored_findings",
        "SELECT 1; DROP TABLE history",
        "COPY findings TO 'copy.csv'",
        "FROM read_text('notes.txt')",
        "EXPLAIN ANALYZE DELETE FROM history",
        "SELEC 1",
    ],
)
def test_only_one_select_on_the_register_runs(rowen, demo_home, user_home, statement):
    (user_home / "notes.txt").write_text("private")
    before = Home(demo_home).register.read_bytes()
    result = rowen("sql", statement, "--home", demo_home)
    assert (result.code in (1, 2), result.out, result.err[:6]) == (True, "", "rowen:")
    assert Home(demo_home).register.read_bytes() == before
    assert not (user_home / "copy.csv").exists()


def test_json_is_one_array_of_objects_whatever_the_columns(rowen):
    query = "SELECT 1 AS a, 2 AS a, 1 / 0 AS b, TIMESTAMP '2026-03-02 10:00' AS c"
    assert json.loads(rowen("sql", query, "--format", "json").out) == [
        {"a": 1, "a_": 2, "b": None, "c": "2026-03-02T10:00:00Z"}
    ]
