"""A home that c855f1a wrote opens whole, and a harvest keeps what people decided in it.

`make_home.py` made the archive, and recorded what c855f1a read from it.
"""

import io
import json
import os
import tarfile
from pathlib import Path

import duckdb
import pytest

HERE = Path(__file__).parent
RECORDED = json.loads((HERE / "home.json").read_text())
IDS = RECORDED["ids"]
DECIDED = [IDS[part] for part in ("promoted", "closed", "misfiled", "imported", "reviewed")]
SCHEMA = 6


@pytest.fixture(autouse=True)
def old(tmp_path, monkeypatch):
    """Unpacks the home and its transcripts, and gives the record, all as if made in this folder."""
    with tarfile.open(HERE / "home.tar.gz") as archive:
        archive.extractall(tmp_path, filter="data")
    with duckdb.connect(tmp_path / "home/register.duckdb") as db:
        for (path,) in db.execute("SELECT path FROM transcripts").fetchall():
            moved = tmp_path / path.removeprefix(f"{RECORDED['root']}/")
            db.execute("UPDATE transcripts SET path = ? WHERE path = ?", [str(moved), path])
    monkeypatch.setenv("ROWEN_HOME", str(tmp_path / "home"))

    def relocated(fields):
        if path := fields.get("path"):
            fields["path"] = str(tmp_path / path.removeprefix(f"{RECORDED['root']}/"))
        return fields

    return json.loads(json.dumps(RECORDED), object_hook=relocated)


@pytest.fixture
def answer(rowen):
    def run(*arguments):
        result = rowen(*arguments, "--json")
        assert result.code == 0, result.err
        return json.loads(result.out)

    return run


@pytest.fixture
def select(answer, old):
    """The rows of a SQL name, in the columns that were recorded for it."""

    def run(name):
        columns = ", ".join(f'"{column}"' for column in old["sql"][name][0])
        return answer("sql", f'SELECT {columns} FROM "{name}" ORDER BY ALL')

    return run


def without_new_keys(now, then):
    if isinstance(now, dict) and isinstance(then, dict):
        return {key: without_new_keys(now[key], then[key]) for key in now if key in then}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return list(map(without_new_keys, now, then))
    return now


def rows_about(ids, rows, key="finding_id"):
    return [row for row in rows if row[key] in ids]


def test_list_gives_the_same_findings(answer, old):
    assert without_new_keys(answer("list", "--status", "all"), old["list"]) == old["list"]


def test_show_gives_the_same_evidence_and_history(answer, old):
    shown = {id: answer("show", id) for id in IDS.values()}
    assert without_new_keys(shown, old["show"]) == old["show"]


def test_sql_gives_the_same_rows(select, old):
    filled = {name: rows for name, rows in old["sql"].items() if rows}
    assert {name: select(name) for name in filled} == filled


def test_the_hook_answers_before_any_harvest(rowen, old, monkeypatch):
    message = json.dumps({"session_id": "next", "cwd": "/srv/shop", "source": "startup"})
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(message.encode())))
    result = rowen("hook", "session-start")

    assert (result.code, result.err) == (0, "")
    now, then = (one["hookSpecificOutput"] for one in (json.loads(result.out), old["hook"]))
    assert now["hookEventName"] == then["hookEventName"]
    # The words around the advice are free to change.
    advice = [one["how_to_apply"] for one in old["list"]]
    told = [[one for one in advice if one in said["additionalContext"]] for said in (now, then)]
    assert told[0] == told[1] != []


@pytest.mark.parametrize("more", [(), ("--since", "2026-03-01")], ids=["plain", "backfill"])
def test_a_harvest_keeps_ids_decisions_and_evidence(answer, select, old, tmp_path, more):
    assert answer("harvest", tmp_path / "transcripts", *more)["failures"] == []

    then, findings = old["sql"], select("findings")
    assert [one["id"] for one in findings] == [one["id"] for one in then["findings"]]
    assert rows_about(DECIDED, findings, "id") == rows_about(DECIDED, then["findings"], "id")
    assert select("occurrences") == then["occurrences"]
    history = select("history")
    assert [row for row in then["history"] if row not in history] == []
    assert select("events") == then["events"]


def test_a_harvest_takes_in_the_waiting_delivery_log(answer, select, old, tmp_path):
    answer("harvest", tmp_path / "transcripts")
    deliveries = select("deliveries")
    assert rows_about(["told"], deliveries, "session_id") == old["sql"]["deliveries"]
    assert [row["finding_id"] for row in rows_about(["waiting"], deliveries, "session_id")] == [
        one["id"] for one in old["sql"]["active_issues"]
    ]


def test_the_model_does_not_read_the_same_events_again(answer, model, tmp_path):
    [path] = (tmp_path / "transcripts").rglob("first.jsonl")
    os.utime(path)
    summary = answer("harvest", path, "--model", model.spec)
    assert (summary["model"], summary["events"], model.requests) == (model.spec, 0, [])


def test_a_migration_leaves_a_backup(answer, tmp_path):
    register = tmp_path / "home/register.duckdb"
    before = register.read_bytes()
    answer("promote", IDS["automatic"])

    [found] = answer("sql", "SELECT max(version) AS version FROM schema_migrations")
    backups = [path.read_bytes() for path in (tmp_path / "home/backups").glob("*")]
    assert [one == before for one in backups] == ([True] if found["version"] > SCHEMA else [])


def test_a_harvest_keeps_the_events_of_a_file_that_was_emptied_before_the_upgrade(
    answer, select, old, tmp_path
):
    [path] = (tmp_path / "transcripts").rglob("first.jsonl")
    path.write_text("")
    with duckdb.connect(tmp_path / "home/register.duckdb") as db:
        db.execute(
            "UPDATE transcripts SET size_bytes = 0, read_bytes = 0 WHERE path = ?", [str(path)]
        )
    answer("harvest", tmp_path / "transcripts")
    assert select("events") == old["sql"]["events"]
