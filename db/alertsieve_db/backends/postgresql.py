"""The PostgreSQL backend."""

import hashlib
import io
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, Any

import psycopg
from psycopg.conninfo import conninfo_to_dict
from sqlalchemy import (
    ARRAY,
    BigInteger,
    ColumnElement,
    Connection,
    Table,
    Text,
    any_,
    bindparam,
    case,
    cast,
    create_engine,
    func,
)
from sqlalchemy.types import UserDefinedType

from alertsieve_db.backends.base import Backend, backend_of, driver_cursor, without_empty_columns
from alertsieve_db.backends.locations import is_conninfo
from alertsieve_db.errors import StoreError
from alertsieve_db.queries.filters import fold

if TYPE_CHECKING:
    import polars as pl

# Without these, a server that vanishes holds the daemon for a quarter of an hour.
_CONNECTION_DEFAULTS = {
    "application_name": "alertsieve",
    "client_encoding": "utf8",
    "connect_timeout": "10",
    "keepalives_idle": "10",
    "keepalives_interval": "5",
    "keepalives_count": "3",
    "tcp_user_timeout": "30000",
}
# The keepalives free the locks of a sensor host that has lost power.
_SESSION = (
    "SET TIME ZONE 'UTC'; SET jit = off; SET lock_timeout = '30s'; SET work_mem = '32MB';"
    "SET tcp_keepalives_idle = 10; SET tcp_keepalives_interval = 5; SET tcp_keepalives_count = 3"
)
_MALFORMED_URL = "the postgresql:// URL is malformed; in a password, write @ as %40, / as %2F, % as %25"
_MALFORMED_STRING = (
    "the PostgreSQL connection string is malformed; write it as host=HOST dbname=NAME user=USER, with spaces "
    "between the settings and single quotes around a value that has any, or put ./ before a file's name"
)

# The one letter whose lower case is two characters.
_DOTTED_I = "\u0130"
_ROWS_COPIED = 8192
_COPY_ESCAPES = {"\\": r"\\", "\t": r"\t", "\n": r"\n", "\r": r"\r"}


class _Untyped(UserDefinedType[str]):
    cache_ok = True


class PostgreSQL(Backend):
    driver_error = psycopg.Error

    def __init__(self, location: str) -> None:
        given = _settings(location)
        self._conninfo = psycopg.conninfo.make_conninfo("", **{**_CONNECTION_DEFAULTS, **given})
        user, host, port = (
            given.get("user"),
            given.get("host") or given.get("hostaddr", ""),
            given.get("port"),
        )
        self.name = (
            f"postgresql://{f'{user}@' if user else ''}{host}"
            f"{f':{port}' if port else ''}/{given.get('dbname', '')}"
        )
        self.engine = create_engine("postgresql+psycopg://", creator=self._connect).execution_options(
            backend=self
        )
        self._lock_holder: psycopg.Connection | None = None
        self._locks: set[str] = set()
        self._lock_guard = threading.RLock()

    def _connect(self) -> psycopg.Connection:
        # Plans made for one small batch are wrong for a large one, so statements are never prepared.
        connection = psycopg.connect(self._conninfo, prepare_threshold=None)
        connection.execute(_SESSION)
        connection.commit()
        return connection

    @contextmanager
    def read(self) -> Iterator[Connection]:
        with self._dropping_dead_connections(), self.engine.connect() as connection:
            connection.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        with self._dropping_dead_connections(), self.engine.begin() as connection:
            yield connection

    @contextmanager
    def _dropping_dead_connections(self) -> Iterator[None]:
        # SQLAlchemy does this itself, except for errors from the driver's own cursor.
        try:
            yield
        except psycopg.OperationalError:
            self.engine.dispose()
            raise

    def is_transient(self, error: BaseException) -> bool:
        return isinstance(error, psycopg.OperationalError | psycopg.errors.ReadOnlySqlTransaction)

    def try_lock(self, name: str) -> bool:
        with self._lock_guard:
            try:
                if self._lock_holder is None:
                    self._lock_holder = self._connect()
                    self._lock_holder.autocommit = True
                # For a lock that is held already, this only proves that the session still lives.
                answer = self._lock_holder.execute(
                    "SELECT CASE WHEN %s THEN true ELSE pg_try_advisory_lock(%s) END",
                    (name in self._locks, _key(name)),
                ).fetchone()
            except psycopg.OperationalError:
                self.unlock_all()
                raise
            if answer == (True,):
                self._locks.add(name)
            return name in self._locks

    def unlock(self, name: str) -> None:
        with self._lock_guard:
            if name in self._locks and self._lock_holder is not None:
                self._locks.remove(name)
                try:
                    self._lock_holder.execute("SELECT pg_advisory_unlock(%s)", (_key(name),))
                except psycopg.OperationalError:
                    self.unlock_all()

    def unlock_all(self) -> None:
        with self._lock_guard:
            holder, self._lock_holder = self._lock_holder, None
            self._locks.clear()
            if holder is not None:
                try:
                    # Closing alone frees them too, but only a moment later.
                    holder.execute("SELECT pg_advisory_unlock_all()")
                except psycopg.OperationalError:
                    pass
                finally:
                    holder.close()

    def require_unicode(self, connection: Connection) -> None:
        # An alert that it cannot hold would stop its log from being read any further.
        if (encoding := connection.exec_driver_sql("SHOW server_encoding").scalar()) != "UTF8":
            raise StoreError(
                f"database {self.name} has the encoding {encoding}, and alerts need UTF8: "
                "use one made with `createdb --encoding UTF8 --template template0`"
            )

    def origin(self, connection: Connection) -> str:
        # Restoring a dump makes the tables anew, which gives them other numbers or another server.
        query = "SELECT system_identifier || '/' || 'control'::regclass::oid FROM pg_control_system()"
        return str(connection.exec_driver_sql(query).scalar_one())

    def owns(self, connection: Connection, table: str) -> bool:
        query = "SELECT pg_has_role(relowner, 'USAGE') FROM pg_class WHERE oid = %s::regclass"
        return bool(connection.exec_driver_sql(query, (table,)).scalar_one())

    def may(self, connection: Connection, right: str, table: str) -> bool:
        return bool(connection.scalar(func.has_table_privilege(table, right)))

    def serialise(self, connection: Connection, name: str) -> None:
        connection.exec_driver_sql("SELECT pg_advisory_xact_lock(%s)", (_key(name),))

    def go_by_index(self, connection: Connection) -> None:
        # The planner takes cached pages for disk reads, and would scan every group for each batch.
        plans = ("seqscan", "bitmapscan", "hashjoin", "mergejoin")
        driver_cursor(connection).execute(";".join(f"SET LOCAL enable_{plan} = off" for plan in plans))

    def allocate_ids(self, connection: Connection, table: Table, count: int) -> int:
        # The lock lasts for these three statements only, so writers do not wait for each other's commits.
        sequence, key = f"{table.name}_id_seq", _key(table.name)
        cursor = driver_cursor(connection)
        try:
            cursor.execute(
                f"SELECT pg_advisory_lock({key});"
                f"SELECT setval('{sequence}', nextval('{sequence}') + {count - 1:d});"
                f"SELECT pg_advisory_unlock({key})"
            )
        except psycopg.Error:
            connection.invalidate()  # Ends the session, which may still hold the lock.
            raise
        cursor.nextset()
        return int(cursor.fetchone()[0]) - count + 1

    def among(self, column: ColumnElement[int], values: Sequence[int]) -> ColumnElement[bool]:
        # An untyped parameter is read as an array once; text would be converted again for every row.
        array = cast(bindparam(None, "{" + ",".join(map(str, values)) + "}", _Untyped()), ARRAY(BigInteger))
        # Not a join to unnest(): on a table without statistics that can be planned as a loop within a loop.
        return column == any_(array)

    def folded(self, column: ColumnElement[str], sought: str) -> ColumnElement[str]:
        # What `lower` does beyond ASCII depends on the database's locale, so the letters are spelt out.
        letters = set(fold(sought))
        forms = {form: small for form, small in _cased_letters().items() if small in letters}
        whole = func.replace(column, _DOTTED_I, fold(_DOTTED_I))
        return func.translate(whole, "".join(forms), "".join(forms.values()), type_=Text)

    def byte_at(self, data: bytes, place: ColumnElement[int]) -> ColumnElement[int]:
        return case((place < len(data), func.get_byte(data, place)))

    def insert(
        self, connection: Connection, table: Table, rows: "pl.DataFrame", on_conflict: str = ""
    ) -> None:
        if not on_conflict:
            _copy(connection, table.name, rows)
            return
        source, arrays = _unnest(connection, table, rows)
        driver_cursor(connection).execute(
            f"INSERT INTO {table.name} ({', '.join(rows.columns)}) SELECT * FROM {source} {on_conflict}",
            arrays,
        )

    def update(self, connection: Connection, table: Table, rows: "pl.DataFrame") -> None:
        source, arrays = _unnest(connection, table, rows.sort("id"))
        changes = ", ".join(f"{name} = given.{name}" for name in rows.columns if name != "id")
        driver_cursor(connection).execute(
            f"UPDATE {table.name} SET {changes} FROM {source} WHERE {table.name}.id = given.id", arrays
        )


@cache
def _cased_letters() -> dict[str, str]:
    letters = map(chr, range(0x20000))
    return {letter: small for letter in letters if (small := fold(letter)) != letter}


def _settings(location: str) -> dict[str, Any]:
    """Return what a URL or a libpq string says. The driver's own complaints would quote the password."""
    if is_conninfo(location):
        text, complaint = location, _MALFORMED_STRING
    else:
        text, complaint = "postgresql://" + location.partition("://")[2], _MALFORMED_URL
    try:
        given = conninfo_to_dict(text)
    except (psycopg.Error, UnicodeError):
        raise StoreError(complaint) from None
    # A wrong separator, or an unescaped @ or / in a password, puts the password in a value that is shown.
    place = f"{given.get('host')}{given.get('port')}{given.get('dbname')}"
    others = (value for key, value in given.items() if key not in {"password", "sslpassword", "passfile"})
    if "@" in place or any(re.search(r"(?i)(?:password|pwd)\s*=", str(value)) for value in others):
        raise StoreError(complaint)
    return given


def _key(name: str) -> int:
    return int.from_bytes(
        hashlib.blake2b(os.fsencode(f"alertsieve {name}"), digest_size=8).digest(), signed=True
    )


def _as_text(rows: "pl.DataFrame") -> "pl.DataFrame":
    import polars as pl

    return rows.with_columns(
        (pl.lit("\\x") + pl.col(name).bin.encode("hex")).alias(name)
        for name, kind in rows.schema.items()
        if kind == pl.Binary
    )


def _copy(connection: Connection, name: str, rows: "pl.DataFrame") -> None:
    import polars as pl

    rows = without_empty_columns(rows)
    with driver_cursor(connection).copy(f"COPY {name} ({', '.join(rows.columns)}) FROM STDIN") as copy:
        # In parts, so that the server stores one while the next is written out.
        for part in rows.iter_slices(_ROWS_COPIED):
            buffer = io.BytesIO()
            escaped = _as_text(part).with_columns(pl.col(pl.String).str.replace_many(_COPY_ESCAPES))
            escaped.write_csv(
                buffer, include_header=False, separator="\t", quote_style="never", null_value="\\N"
            )
            copy.write(buffer.getbuffer())


def _unnest(connection: Connection, table: Table, rows: "pl.DataFrame") -> tuple[str, list[str]]:
    """The rows as a FROM item named `given`, with its parameters: one array a column."""
    import polars as pl

    def element(name: str, kind: pl.DataType) -> pl.Expr:
        text = pl.col(name).cast(pl.String)
        if kind == pl.String:
            text = pl.lit('"') + text.str.replace_many(["\\", '"'], ["\\\\", '\\"']) + pl.lit('"')
        return text.fill_null("NULL").str.join(",").alias(name)

    rows = _as_text(rows)
    arrays = rows.select(element(name, kind) for name, kind in rows.schema.items()).row(0)
    dialect = backend_of(connection).engine.dialect
    casts = ", ".join(f"%s::{table.c[name].type.compile(dialect)}[]" for name in rows.columns)
    return f"unnest({casts}) AS given ({', '.join(rows.columns)})", [f"{{{array}}}" for array in arrays]
