"""Running a user's own query, which may read and nothing else."""

import re
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

from sqlalchemy import Connection

from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError

_READING = {sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE}
_REFUSAL = "`sql` runs one read-only SELECT statement"
_BEGINS_A_QUERY = re.compile(
    r"(?:[\s(]|--[^\n]*+|/\*.*?\*/)*+(?:select|with|values)\b", re.IGNORECASE | re.DOTALL
)

# A read-only transaction still lets a function write a file, end a session or change a setting.
# PostgreSQL marks all such functions as volatile; the exceptions here only read.
_ACTING_FUNCTIONS = """
    SELECT DISTINCT lower(proname) FROM pg_proc
    WHERE provolatile = 'v' AND NOT 'internal'::regtype::oid = ANY (proargtypes)
        AND proname !~ '^(random|gen_random_uuid|clock_timestamp|timeofday|pg_sleep|pg_.*_size)$'"""


@contextmanager
def run(database: Database, text: str) -> Iterator[tuple[list[str], Iterator[tuple[Any, ...]]]]:
    """The result's column names, and its rows as they are read."""
    if not _BEGINS_A_QUERY.match(text):
        raise StoreError(_REFUSAL)
    with database.read() as connection:
        try:
            guarded = _on_sqlite if connection.dialect.name == "sqlite" else _on_postgresql
            with closing(guarded(connection, text)) as cursor:
                yield _distinct(column[0] for column in cursor.description or ()), iter(cursor)
        finally:
            # The connection stays restricted, so it must not be used again.
            connection.invalidate()


def _distinct(names: Iterable[str]) -> list[str]:
    """A repeated name gets a number, so that no column is lost as a JSON key."""
    found: list[str] = []
    for name in names:
        spelling, number = name, 1
        while spelling in found:
            spelling = f"{name}_{(number := number + 1)}"
        found.append(spelling)
    return found


def _on_sqlite(connection: Connection, text: str) -> Any:
    driver: Any = connection.connection.driver_connection
    driver.execute("PRAGMA query_only = ON")
    driver.set_authorizer(_authorise)
    # Returning to Python now and then lets Ctrl-C end a long query.
    driver.set_progress_handler(lambda: 0, 1_000_000)
    driver.text_factory = lambda data: data.decode(errors="replace")
    try:
        return driver.execute(text)
    except sqlite3.DatabaseError as error:
        if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_AUTH:
            raise StoreError(_REFUSAL) from error
        raise


def _authorise(action: int, table: str | None, *_: str | None) -> int:
    # The first use of json_each and its like asks to update the schema, though it writes nothing.
    allowed = action in _READING or (action, table) == (sqlite3.SQLITE_UPDATE, "sqlite_master")
    return sqlite3.SQLITE_OK if allowed else sqlite3.SQLITE_DENY


def _on_postgresql(connection: Connection, text: str) -> Any:
    driver: Any = connection.connection.driver_connection
    driver.execute("SET TRANSACTION READ ONLY")
    words = set(re.findall(r"\w+", text.lower())) | set(re.findall(r"[a-z_]\w*", text.lower()))
    if acting := sorted(words & {name for (name,) in driver.execute(_ACTING_FUNCTIONS)}):
        raise StoreError(f"{_REFUSAL}, and {acting[0]} is a function that can change things")
    if 'u&"' in text.lower():
        raise StoreError(f'{_REFUSAL}, without U&"..." names')
    # A server's cursor can be declared for one query only, and not for one that writes.
    cursor = driver.cursor("user_query")
    cursor.itersize = 2000
    try:
        return cursor.execute(text)
    except BaseException:
        cursor.close()
        raise
