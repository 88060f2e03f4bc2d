"""Bringing a register's schema up to date, by the numbered files in `schemas/migrations`."""

from pathlib import Path

from duckdb import DuckDBPyConnection

from rowen.errors import RowenError
from rowen.schemas import MIGRATIONS


class RegisterTooNew(RowenError):
    """A later release of Rowen wrote this register."""


def migrations() -> dict[int, Path]:
    return {int(path.name.partition("_")[0]): path for path in sorted(MIGRATIONS.glob("*.sql"))}


def schema_version(db: DuckDBPyConnection, path: Path) -> int:
    """The version of an existing register. One that is too new is refused."""
    [(found,)] = db.execute("SELECT coalesce(max(version), 0) FROM schema_migrations").fetchall()
    supported = max(migrations())
    if found > supported:
        raise RegisterTooNew(
            f"{path} uses schema {found}; this release supports {supported}. "
            "Upgrade Rowen. Nothing was changed."
        )
    return int(found)


def is_behind(version: int) -> bool:
    return version < max(migrations())


def migrate(db: DuckDBPyConnection, version: int) -> None:
    """Apply the migrations after `version`; 0 stands for an empty database."""
    db.execute("CREATE TABLE IF NOT EXISTS schema_migrations (version INTEGER NOT NULL)")
    for number, script in migrations().items():
        if number > version:
            db.execute(script.read_text(encoding="utf-8"))
            db.execute(f"INSERT INTO schema_migrations VALUES ({number})")
