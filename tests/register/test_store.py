"""The register's file: commits, damage and migrations."""

import shutil

import duckdb
import pytest

from rowen.home.locks import hold
from rowen.register import migrations
from tests.support.feeding import add_finding
from tests.support.harvesting import dump, files_of
from tests.support.publishing import publishing


@pytest.fixture
def filled(register):
    with hold(register.home, "harvest", 0), publishing(register) as db:
        add_finding(db, "it")


@pytest.fixture
def next_release(tmp_path_factory, monkeypatch):
    """Add a migration, as a later release would."""

    def add(sql):
        folder = shutil.copytree(migrations.MIGRATIONS, tmp_path_factory.mktemp("next") / "sql")
        (folder / "999_later.sql").write_text(sql)
        monkeypatch.setattr(migrations, "MIGRATIONS", folder)

    return add


def test_a_failed_commit_changes_nothing(register, home, filled):
    before = files_of(home.path)
    with pytest.raises(ZeroDivisionError), register.commit() as db:
        db.execute("DELETE FROM stored_findings")
        raise ZeroDivisionError
    assert files_of(home.path) == before


def test_any_client_reads_a_moved_register(home, filled, tmp_path):
    with duckdb.connect(shutil.copy(home.register, tmp_path / "other name.db")) as db:
        assert db.execute("SELECT sessions FROM active_issues").fetchall() == [(2,)]


def test_the_home_is_private(home, filled):
    assert home.path.stat().st_mode & 0o777 == 0o700


@pytest.mark.parametrize("command", ["harvest", "list"])
def test_a_newer_schema_is_refused_untouched(rowen, register, home, filled, command):
    with register.commit() as db:
        db.execute("INSERT INTO schema_migrations VALUES (999)")
    before = files_of(home.path)
    result = rowen(command)
    assert (result.code, "Upgrade Rowen" in result.err) == (1, True)
    assert files_of(home.path) == before


@pytest.mark.parametrize("command", ["harvest", "list"])
def test_a_damaged_register_is_named_and_kept(rowen, home, filled, command):
    home.register.write_bytes(damaged := home.register.read_bytes()[:5000])
    result = rowen(command)
    assert (result.code, f"{home.register} is damaged" in result.err) == (1, True)
    assert home.register.read_bytes() == damaged


def test_a_migration_backs_up_first(register, query, home, filled, next_release):
    old, content = home.register.read_bytes(), dump(home.path)
    next_release("CREATE TABLE later AS SELECT 1")
    assert (query("FROM later"), home.register.read_bytes()) == ([(1,)], old)
    with register.commit():
        pass
    assert [backup.read_bytes() for backup in home.backups.iterdir()] == [old]
    assert (query("FROM later"), dump(home.path)) == ([(1,)], content)
