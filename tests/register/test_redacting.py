"""Upgrading a home whose text an earlier release redacted less well."""

import json
import shutil
import tarfile
from pathlib import Path

import duckdb
import pytest

from rowen.findings.publishing import export_active
from rowen.home import Home
from rowen.register.redacting import is_redaction_current
from rowen.register.store import Register
from rowen.schemas.harvest import Options
from rowen.tasks.doctor import examine
from rowen.tasks.harvest import idle
from rowen.tasks.harvest.setup import open_harvest

SECRET = "Maple" + "7291!x"
COMMIT = "3f2a9c1d4b5e6f708192a3b4c5d6e7f801234567"


def upgrade(home):
    with open_harvest(Options(home=home.path)):
        pass


def fill_caches(home, text):
    for path in (home.model_cache / "answer", home.task_cache / "chunk", home.report):
        path.parent.mkdir(exist_ok=True)
        path.write_text(text)


def rows(register, query):
    with register.read() as db:
        return db.execute(query).fetchall()


@pytest.fixture(scope="module")
def upgraded(tmp_path_factory):
    """The last release's home, with no transcripts, and the secret in every kind of place."""
    folder = tmp_path_factory.mktemp("old")
    with tarfile.open(Path(__file__).parents[1] / "compat/home.tar.gz") as archive:
        archive.extractall(folder, filter="data")
    shutil.rmtree(folder / "transcripts")
    home, named = Home(folder / "home"), f'the password is "{SECRET}"'
    with duckdb.connect(home.register) as db:
        db.execute(
            f"""UPDATE stored_events SET text = 'No, {named} here. ' || text;
                UPDATE stored_occurrences SET quote = '{SECRET}" here.';
                UPDATE stored_candidates SET quote = 'is "{SECRET[:8]}', why = '{named}';
                UPDATE stored_findings SET how_to_apply = 'Log in with {SECRET}.';
                UPDATE history SET reason = '{named}';
                UPDATE transcripts SET reader_state = '{json.dumps({"waiting": [named]})}';
                UPDATE stored_events SET text = text || ' key: {COMMIT}';
                INSERT INTO lesson_runs
                VALUES ('r', '', now(), '', NULL, '{COMMIT}', 0, 0, 0, '', NULL, NULL);
                INSERT INTO evolve_decisions
                VALUES ('', now(), '', '', '', '', '', ['{named}'], '', '', '', NULL, NULL)"""
        )
    fill_caches(home, SECRET)
    home.active_issues.write_text(SECRET)
    upgrade(home)
    return Register(home)


def test_the_secret_is_in_no_file_but_the_backup(upgraded):
    files = filter(Path.is_file, upgraded.home.path.rglob("*"))
    holding = [path.parent for path in files if SECRET[:8].encode() in path.read_bytes()]
    assert holding == [upgraded.home.backups]


def test_the_secret_is_in_no_table(upgraded):
    """Compression could hide it from a search of the file."""
    with upgraded.read() as db:
        tables = db.execute("SELECT table_name FROM duckdb_tables()").fetchall()
        stored = [db.execute(f'FROM "{name}"').fetchall() for (name,) in tables]
    assert SECRET[:8] not in repr(stored)


@pytest.mark.parametrize("table", ["occurrences", "candidates"])
def test_quotes_still_match_their_events(upgraded, table):
    query = f"SELECT DISTINCT contains(text, quote) FROM {table} JOIN events USING (event_id)"
    assert rows(upgraded, query) == [(True,)]


def test_a_commit_that_was_once_taken_for_a_secret_is_still_pointed_to(upgraded):
    assert rows(upgraded, "SELECT head FROM lesson_runs WHERE run_id = 'r'") == [(COMMIT,)]


def test_json_stays_valid(upgraded):
    [(state,)] = rows(upgraded, "SELECT DISTINCT reader_state FROM transcripts")
    assert json.loads(state) == {"waiting": ['the password is "[redacted]"']}


def test_doctor_names_the_backup(upgraded):
    [backup] = upgraded.home.backups.iterdir()
    assert [one.level for one in examine(upgraded.home) if str(backup) in one.message] == [
        "warning"
    ]


def test_a_new_version_that_hides_no_more_keeps_the_model_cache(register, home):
    home.create()
    with register.commit() as db:
        db.execute("UPDATE redaction SET version = 'earlier'")
    fill_caches(home, "paid for")
    upgrade(home)
    assert (home.model_cache / "answer").exists()
    with register.read() as db:
        assert is_redaction_current(db)


def test_a_new_register_is_not_redacted_again(register, home):
    home.create()
    with register.commit():
        pass
    before = home.register.stat().st_mtime_ns
    upgrade(home)
    assert home.register.stat().st_mtime_ns == before


def test_a_new_version_ends_the_idle_shortcut(register, home, tmp_path, monkeypatch):
    home.create()
    export_active(register)
    options = Options(paths=[tmp_path], home=home.path)
    idle.IdleShortcut(options).note([], [])
    assert idle.IdleShortcut(options).summary()
    monkeypatch.setattr(idle, "redaction_version", lambda: "later")
    assert idle.IdleShortcut(options).summary() is None
