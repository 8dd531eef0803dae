"""The SQLite backend."""

import fcntl
import hashlib
import json
import math
import os
import sqlite3
import stat
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from sqlalchemy import URL, ColumnElement, Connection, Table, Text, create_engine, event, func, select

from alertsieve_db.backends.base import Backend, driver_cursor, without_empty_columns
from alertsieve_db.errors import NoDatabase, StoreError, Unavailable
from alertsieve_db.queries.filters import fold

if TYPE_CHECKING:
    import polars as pl

WAIT_SECONDS = 30
# Only a few lengths, so that the statements stay prepared.
ROWS_PER_STATEMENT = (512, 32, 1)
# As Python objects, rows take ten times the memory.
ROWS_CONVERTED = 4096
_TRANSIENT = {
    sqlite3.SQLITE_BUSY,
    sqlite3.SQLITE_CANTOPEN,
    sqlite3.SQLITE_FULL,
    sqlite3.SQLITE_IOERR,
    sqlite3.SQLITE_LOCKED,
    sqlite3.SQLITE_PROTOCOL,
}


class SQLite(Backend):
    driver_error = sqlite3.Error

    def __init__(self, location: str, *, create: bool) -> None:
        if sqlite3.sqlite_version_info < (3, 33):
            raise StoreError(f"SQLite 3.33 or later is needed, and Python has {sqlite3.sqlite_version}")
        self.path = Path(location).expanduser().resolve()
        self.name = str(self.path)
        self._locks: dict[str, int] = {}
        self._check_file(create=create)
        engine = create_engine(
            URL.create("sqlite", database=self.name),
            connect_args={"timeout": WAIT_SECONDS, "isolation_level": None},
            # Each connection has its own page cache, so the warm one is used again.
            pool_use_lifo=True,
        )
        event.listen(engine, "connect", _configure)
        self.engine = engine.execution_options(backend=self)

    def _check_file(self, *, create: bool) -> None:
        try:
            if self.path.is_dir():
                raise StoreError(f"the database {self.name} is a folder: name a file in it")
            if not self.path.exists():
                if not create:
                    raise NoDatabase(f"there is no database at {self.name}: `ingest` or `run` creates one")
                self.path.parent.mkdir(parents=True, exist_ok=True)
                # Alerts hold passwords and cookies. SQLite gives its other files the same mode.
                self.path.touch(mode=0o660)
        except OSError as error:
            raise StoreError(f"cannot open the database {self.name}: {error.strerror}") from error
        if not os.access(self.path, os.R_OK | os.W_OK):
            raise StoreError(f"no permission to use the database {self.name}: join the group that owns it")

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self.engine.connect() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        # Checkpoints run inside a commit, so this lock also keeps them apart from other writes,
        # a race that can damage the file before SQLite 3.51.3.
        lock = self._open_lock("write")
        try:
            deadline = time.monotonic() + WAIT_SECONDS
            while not _flock(lock):
                if time.monotonic() > deadline:
                    raise Unavailable(f"database {self.name}: locked by another process")
                time.sleep(0.001)
            with self.engine.begin() as connection:
                connection.exec_driver_sql("BEGIN IMMEDIATE")
                yield connection
        finally:
            os.close(lock)

    def is_transient(self, error: BaseException) -> bool:
        return getattr(error, "sqlite_errorcode", 0) & 0xFF in _TRANSIENT

    def try_lock(self, name: str) -> bool:
        if name not in self._locks:
            lock = self._open_lock(hashlib.sha256(os.fsencode(name)).hexdigest()[:32])
            if not _flock(lock):
                os.close(lock)
                return False
            self._locks[name] = lock
        return True

    def unlock(self, name: str) -> None:
        if name in self._locks:
            os.close(self._locks.pop(name))

    def unlock_all(self) -> None:
        for name in list(self._locks):
            self.unlock(name)

    def _open_lock(self, name: str) -> int:
        folder = Path(f"{self.name}-locks")
        try:
            with suppress(FileNotFoundError):
                return os.open(folder / name, os.O_RDONLY | os.O_NOFOLLOW)
            # Whoever can use the database can use its locks, whichever user made them.
            like = self.path.stat()
            mode = stat.S_IMODE(like.st_mode) & 0o666
            with suppress(FileExistsError):
                folder.mkdir()
                _share(os.open(folder, os.O_RDONLY | os.O_NOFOLLOW), like, mode | mode >> 2 & 0o111)
            with suppress(FileExistsError):
                _share(os.open(folder / name, os.O_RDONLY | os.O_CREAT | os.O_EXCL), like, mode)
            return os.open(folder / name, os.O_RDONLY | os.O_NOFOLLOW)
        except OSError as error:
            raise Unavailable(f"database {self.name}: cannot lock {folder}: {error.strerror}") from error

    def origin(self, connection: Connection) -> str:
        """The same for every file, so that it can be moved. `backup` marks its copies instead."""
        return "sqlite"

    def allocate_ids(self, connection: Connection, table: Table, count: int) -> int:
        cursor = driver_cursor(connection)
        cursor.execute(
            "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) DO UPDATE SET last_id = last_id + ?",
            (table.name, count, count),
        )
        (last,) = cursor.execute("SELECT last_id FROM counters WHERE name = ?", (table.name,)).fetchone()
        return int(last) - count + 1

    def among(self, column: ColumnElement[int], values: Sequence[int]) -> ColumnElement[bool]:
        return column.in_(select(func.json_each(json.dumps(values)).table_valued("value").c.value))

    def folded(self, column: ColumnElement[str], sought: str) -> ColumnElement[str]:
        return func.fold(column, type_=Text)

    def byte_at(self, data: bytes, place: ColumnElement[int]) -> ColumnElement[int]:
        return func.unicode(func.substr(data, place + 1, 1))

    def insert(
        self, connection: Connection, table: Table, rows: "pl.DataFrame", on_conflict: str = ""
    ) -> None:
        # OR FAIL spares SQLite a journal for each statement; a failure undoes the transaction anyway.
        rows = without_empty_columns(rows)
        head = f"INSERT OR FAIL INTO {table.name} ({', '.join(rows.columns)}) VALUES "
        _execute_with_rows(connection, head, rows, on_conflict)

    def update(self, connection: Connection, table: Table, rows: "pl.DataFrame") -> None:
        names = [name for name in rows.columns if name != "id"]
        changes = ", ".join(f"{name} = given.column{place}" for place, name in enumerate(names, 2))
        head = f"UPDATE OR FAIL {table.name} SET {changes} FROM (VALUES "
        tail = f") AS given WHERE {table.name}.id = given.column1"
        _execute_with_rows(connection, head, rows.sort("id").select("id", *names), tail)


def _execute_with_rows(connection: Connection, head: str, rows: "pl.DataFrame", tail: str) -> None:
    """Run a statement around a VALUES list. Long lists save steps, and each step gives up Python's lock."""
    cursor, width = driver_cursor(connection), rows.width
    row = f"({','.join('?' * width)})"
    for part in rows.iter_slices(ROWS_CONVERTED):
        values: list[Any] = [None] * (width * part.height)
        for place, column in enumerate(part.iter_columns()):
            values[place::width] = _bindable(column)
        start = 0
        for count in ROWS_PER_STATEMENT:
            size = count * width
            stop = len(values) - (len(values) - start) % size
            if start < stop:
                lists = (values[at : at + size] for at in range(start, stop, size))
                cursor.executemany(f"{head}{','.join([row] * count)} {tail}", lists)
            start = stop


def _bindable(column: "pl.Series") -> list[Any]:
    """A column's values in the types that the driver binds quickly: NaN, bytearrays and integers.

    SQLite stores NaN as NULL.
    """
    import polars as pl

    values = (column.cast(pl.Int8) if column.dtype == pl.Boolean else column).to_list()
    if column.null_count():
        return [math.nan if value is None else value for value in values]
    return list(map(bytearray, values)) if column.dtype == pl.Binary else values


def _configure(connection: sqlite3.Connection, _: object) -> None:
    if connection.execute("PRAGMA page_count").fetchone() == (0,):
        # Lets retention give space back; it can only be chosen while the file is empty.
        connection.execute("PRAGMA auto_vacuum = INCREMENTAL")
        _switch_to_wal(connection)
    elif connection.execute("SELECT 1 FROM sqlite_master WHERE name = 'alert_rows'").fetchone():
        _switch_to_wal(connection)
    connection.create_function("fold", 1, lambda text: text and fold(text), deterministic=True)
    connection.execute("PRAGMA synchronous = FULL")
    # For the sorts behind reports.
    connection.execute("PRAGMA threads = 2")
    connection.execute("PRAGMA cache_size = -16384")
    connection.execute(f"PRAGMA journal_size_limit = {64 << 20}")


def _switch_to_wal(connection: sqlite3.Connection) -> None:
    # This statement ignores the busy timeout when two processes start together.
    deadline = time.monotonic() + WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if error.sqlite_errorcode != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.01)
        else:
            return


def _flock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _share(descriptor: int, like: os.stat_result, mode: int) -> None:
    try:
        with suppress(PermissionError):
            os.fchown(descriptor, like.st_uid if os.geteuid() == 0 else -1, like.st_gid)
        os.fchmod(descriptor, mode)
    finally:
        os.close(descriptor)
