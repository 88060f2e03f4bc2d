"""The register's file: reading it, and changing it by copy and rename.

Any open client blocks a DuckDB writer, so the published file is never opened for writing.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from pathlib import Path
from typing import Any

import duckdb
from duckdb import DuckDBPyConnection as Connection

from rowen.errors import RowenError
from rowen.files.versions import redaction_version
from rowen.home import Home
from rowen.register.migrations import is_behind, migrate, migrations, schema_version

__all__ = ["Connection", "Register", "literal"]

# The oldest format with zstd text, so that older DuckDB clients can open the file.
NEW_FILE_OPTIONS = "STORAGE_VERSION 'v1.2.0', BLOCK_SIZE 65536"
# A commit compresses each row group that it has touched anew, and in memory.
ROW_GROUP_SIZE = 8192
WRITE_LOCK_WAIT_SECONDS = 120
BLOAT_SHARE, BLOAT_BYTES = 0.25, 1 << 20
ENGINE_SETTINGS: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "python_enable_replacements": False,
    "temp_directory": "",
    # Each thread has buffers of its own, and memory must not grow with the number of cores.
    "threads": 2,
}
# Only closing an engine gives its memory back.
MAX_IDLE_ENGINE_BYTES = 16 << 20
IDLE_ENGINES: list[Connection] = []


class Register:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.path = home.register

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """The register as last committed; an empty one if there is none. Changes no file."""
        with self._naming_damage(), ExitStack() as stack:
            db = stack.enter_context(connect())
            if not (self.path.exists() and self._attach_published(db)):
                import tempfile

                copy = Path(stack.enter_context(tempfile.TemporaryDirectory()), self.path.name)
                self._copy_to(copy)
                db = stack.enter_context(connect())
                migrate(db, self._attach(db, copy))
            yield db

    @contextmanager
    def commit(self, rebuild: bool = False) -> Iterator[Connection]:
        """A connection whose changes are all published on success, and none on an error.

        Holds the write lock, so never call a model or ask a person inside it. `rebuild` writes
        a fresh file, which is the only way to be rid of deleted text.
        """
        from rowen.files import publish
        from rowen.home.locks import hold

        draft = self.path.with_name("draft.duckdb")
        rebuilt = self.path.with_name("rebuilt.duckdb")
        with hold(self.home, "write", WRITE_LOCK_WAIT_SECONDS):
            try:
                remove(draft, rebuilt)
                is_new = not self.path.exists()
                self._copy_to(draft)
                with connect() as db:
                    version = self._attach(db, draft)
                    if is_behind(version):
                        self._back_up(version)
                    db.execute("USE register; BEGIN")
                    migrate(db, version)
                    if is_new:
                        db.execute(f"UPDATE redaction SET version = '{redaction_version()}'")
                    yield db
                    db.execute("COMMIT; CHECKPOINT register")
                    if rebuild or _is_bloated(db):
                        _attach(db, rebuilt, "rebuilt", NEW_FILE_OPTIONS)
                        db.execute("COPY FROM DATABASE register TO rebuilt; CHECKPOINT rebuilt")
                finished = rebuilt if rebuilt.exists() else draft
                finished.chmod(0o600)
                # A log left by a client that wrote to the old file would corrupt the new one.
                _wal_path(self.path).unlink(missing_ok=True)
                publish(finished, self.path)
            except (OSError, duckdb.OperationalError, duckdb.FatalException) as error:
                raise RowenError(
                    f"Could not write {self.path}: {error}. The register is as it was."
                ) from error
            finally:
                remove(draft, rebuilt)

    def _copy_to(self, copy: Path) -> None:
        import shutil

        if self.path.exists():
            shutil.copyfile(self.path, copy)
        else:
            copy.write_bytes(_empty_register(max(migrations())))

    def _attach_published(self, db: Connection) -> bool:
        """False if only a copy will do: a client has the file locked, or it needs migrating."""
        if _wal_path(self.path).exists():
            return False
        try:
            _attach(db, self.path, "register", "READ_ONLY")
            db.execute("USE register")
            return not is_behind(schema_version(db, self.path))
        except duckdb.Error:
            return False

    def _attach(self, db: Connection, copy: Path) -> int:
        try:
            _attach(db, copy, "register", "READ_WRITE")
            db.execute("USE register")
            return schema_version(db, self.path)
        except duckdb.Error as error:
            raise self._damaged(error) from None

    @contextmanager
    def _naming_damage(self) -> Iterator[None]:
        """A damaged block shows only when a query reaches it."""
        try:
            yield
        except duckdb.Error as error:
            if "checksum" not in str(error):
                raise
            raise self._damaged(error) from None

    def _damaged(self, error: duckdb.Error) -> RowenError:
        return RowenError(
            f"{self.path} is damaged or is not a Rowen register: {error}\n"
            "Nothing was changed. Restore it from a backup, or move it away to start again."
        )

    def _back_up(self, version: int) -> None:
        import shutil

        self.home.backups.mkdir(exist_ok=True)
        shutil.copy(self.path, self.home.backups / f"register-schema-{version}.duckdb")


@contextmanager
def connect() -> Iterator[Connection]:
    """A connection to an engine that nothing else is using, with no file attached.

    One opened on the register's path would be shared within the process, and would go on showing
    a file that has been replaced. Starting an engine takes longer than most queries, so a process
    uses it again.
    """
    try:
        engine = IDLE_ENGINES.pop()
    except IndexError:
        engine = duckdb.connect(config=ENGINE_SETTINGS)
    with ExitStack() as closing:
        closing.callback(engine.close)
        with engine.cursor() as db:
            yield db
        [(is_locked, used_bytes, names)] = engine.execute(
            """SELECT current_setting('lock_configuration'),
                      (SELECT sum(memory_usage_bytes) FROM duckdb_memory()), list(database_name)
                      FILTER (NOT internal AND database_name != 'memory') FROM duckdb_databases()"""
        ).fetchall()
        if not is_locked and used_bytes < MAX_IDLE_ENGINE_BYTES:
            for name in names or ():
                engine.execute(f"DETACH {name}")
            IDLE_ENGINES.append(engine)
            closing.pop_all()


def literal(text: str) -> str:
    """A SQL string literal, for the few statements that take no parameters."""
    return "'" + text.replace("'", "''") + "'"


@cache
def _empty_register(_schema_version: int) -> bytes:
    """Made once, since a first harvest asks for it several times and migrating is slow."""
    import tempfile

    with tempfile.TemporaryDirectory() as folder, connect() as db:
        path = Path(folder, "empty.duckdb")
        _attach(db, path, "register", NEW_FILE_OPTIONS)
        db.execute("USE register; BEGIN")
        migrate(db, 0)
        db.execute("COMMIT; USE memory; DETACH register")
        return path.read_bytes()


def _attach(db: Connection, path: Path, name: str, options: str) -> None:
    options = f"TYPE duckdb, ROW_GROUP_SIZE {ROW_GROUP_SIZE}, {options}"
    db.execute(f"ATTACH {literal(str(path))} AS {name} ({options})")


def _is_bloated(db: Connection) -> bool:
    [(free_bytes, total_bytes)] = db.execute(
        """SELECT free_blocks * block_size, total_blocks * block_size
           FROM pragma_database_size() WHERE database_name = 'register'"""
    ).fetchall()
    return bool(free_bytes > max(BLOAT_BYTES, BLOAT_SHARE * total_bytes))


def _wal_path(path: Path) -> Path:
    return path.with_name(f"{path.name}.wal")


def remove(*databases: Path) -> None:
    for path in databases:
        path.unlink(missing_ok=True)
        _wal_path(path).unlink(missing_ok=True)
