"""Records, table schemas, model reply types and SQL migrations."""

from pathlib import Path

MIGRATIONS = Path(__file__).parent / "migrations"
