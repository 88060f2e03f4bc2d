"""Finding damage in the register's file."""

from rowen.register.rows import column
from rowen.register.store import Connection


def read_every_value(db: Connection) -> None:
    """Fails on a damaged block: DuckDB tests a block's checksum only when it reads that block."""
    for table in column(db, "SELECT table_name FROM duckdb_tables()"):
        quoted = table.replace('"', '""')
        db.execute(f'SELECT bit_xor(hash(COLUMNS(*))) FROM "{quoted}"').fetchall()
