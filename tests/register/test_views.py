"""The typed records hold what their annotations say, under the keys that `--json` promises."""

import json

import msgspec
import pytest

from rowen.debrief.agenda import load_agenda
from rowen.home import Home
from rowen.register import effects, queries, reports, selection
from rowen.register.store import Register
from tests.support.demo import played
from tests.support.feeding import add_finding
from tests.support.publishing import publishing


@pytest.fixture(scope="module")
def db(tmp_path_factory):
    with Register(Home(played(tmp_path_factory))).read() as demo:
        yield demo


def marks(db):
    ids = [session.lineage_id for session in reports.session_summaries(db, None)]
    return [mark for own in reports.marks_by_lineage(db, ids).values() for mark in own]


READS = {
    "findings": lambda db: [
        queries.describe_finding(db, one.id) for one in queries.list_findings(db, None, None)
    ],
    "effects": lambda db: list(effects.load_effects(db).values()),
    "coverage": reports.coverage_by_agent,
    "open findings": selection.open_findings,
    "selection": lambda db: [selection.load_selection(db)],
    "active issues": selection.load_active_issues,
    "agenda": lambda db: load_agenda(db).findings,
    "sessions": lambda db: reports.session_summaries(db, None),
    "marks": marks,
}


@pytest.mark.parametrize("name", READS)
def test_records_match_their_annotations(db, name):
    records = READS[name](db)
    assert msgspec.convert(msgspec.to_builtins(records), list[type(records[0])]) == records


@pytest.mark.parametrize(("view", "key"), [("findings", None), ("effects", "effect")])
def test_show_prints_every_column_of_the_views(register, rowen, view, key):
    with publishing(register) as db:
        add_finding(db, "it")
        columns = db.sql(f"FROM {view}").columns
    shown = json.loads(rowen("show", "it", "--json").out)
    assert list(shown.get(key, shown))[: len(columns)] == columns
