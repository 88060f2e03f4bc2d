"""The contracts on what an import adds and what an export takes."""

import json
from datetime import datetime
from pathlib import Path

import pytest

from rowen.errors import RowenError
from rowen.exchange import harness_register
from rowen.exchange.merging import OccurrenceImport
from rowen.privacy.leaks import LeakCheck
from rowen.schemas.contracts import check_export, check_import
from rowen.schemas.exchange import StoredOccurrence
from rowen.schemas.findings import Finding, Wording
from tests.support.feeding import add_finding
from tests.support.skills import write


def finding(**fields):
    usual = {"id": "private", "project": "p", "class_": "drift", "tier": "automatic"}
    usual |= {"status": "open", "cause": "c", "created_at": datetime(2026, 3, 1)}
    return Finding(wording=Wording("T", "W", "H"), **usual | fields)


@pytest.mark.parametrize("check", [check_import, check_export])
@pytest.mark.parametrize(
    ("findings", "keys", "rule"),
    [
        ([finding(), finding()], [], "id of findings breaks the rule field_uniqueness"),
        ([finding(id="")], [], "id of findings breaks the rule not_empty"),
        ([finding(project=None)], [], "project of findings breaks the rule not_nullable"),
        ([finding(class_="")], [], "class_ of findings breaks the rule not_empty"),
        ([finding(tier="private")], [], "tier of findings breaks the rule isin"),
        ([finding(status="private")], [], "status of findings breaks the rule isin"),
        ([finding()], [""], "key of occurrences breaks the rule not_empty"),
        ([finding()], ["private"] * 2, "key of occurrences breaks the rule multiple_fields_uniq"),
    ],
)
def test_an_error_names_the_file_and_the_rule_but_no_value(check, findings, keys, rule):
    with pytest.raises(RowenError, match=f"r.md: .*{rule}") as error:
        check(Path("r.md"), findings, [StoredOccurrence("private", key) for key in keys])
    assert "private" not in str(error.value)


def test_an_import_that_breaks_a_rule_changes_nothing(rowen, home, tmp_path, monkeypatch):
    # No file can cause this: the importer gives out the keys.
    monkeypatch.setattr(OccurrenceImport, "free_key", lambda *_: "same")
    record = {"id": "a", "occurrences": [{"session_id": "s1"}, {"session_id": "s2"}]}
    result = rowen("import", write(tmp_path / "r.json", json.dumps([record])))
    assert result.code == 1
    assert "r.json: key of occurrences" in result.err
    assert not home.register.exists()


def test_an_event_that_two_projects_cite_gets_two_keys(rowen, query, tmp_path):
    record = {"id": "a", "occurrences": [{"event_key": "e"}]}
    records = [record | {"rowen": {"project": name}} for name in ("shop", "blog")]
    assert rowen("import", write(tmp_path / "r.json", json.dumps(records))).code == 0
    assert query("SELECT count(DISTINCT key) FROM stored_occurrences") == [(2,)]


def test_a_key_that_two_projects_already_share_is_exported(rowen, register):
    with register.commit() as db:
        add_finding(db, "a", sessions=1)
        add_finding(db, "b", sessions=1, project="/srv/blog")
        db.execute("UPDATE stored_occurrences SET key = 'e'")
    assert [one["tally"] for one in json.loads(rowen("export", "--json").out)] == [1, 1]


def test_a_register_that_breaks_a_rule_is_not_exported(rowen, register, tmp_path):
    with register.commit() as db:
        add_finding(db, "twice")
        add_finding(db, "twice", sessions=0)
    result = rowen("export", "--out", tmp_path / "out.md")
    assert result.code == 1
    assert f"{register.path}: id of findings" in result.err
    with pytest.raises(RowenError, match="id of findings"):
        harness_register.sync(register, tmp_path, "/srv/shop", LeakCheck(), {"seen-0"})
    assert list(tmp_path.iterdir()) == []
