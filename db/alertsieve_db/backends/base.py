"""What SQLite and PostgreSQL each do in their own way."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from sqlalchemy import ColumnElement, Connection, Engine, Table

if TYPE_CHECKING:
    import polars as pl


class Backend(ABC):
    """The defaults suit a database with one user and one writer at a time, as SQLite is."""

    name: str
    engine: Engine
    driver_error: type[Exception]

    @abstractmethod
    def read(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def write(self) -> AbstractContextManager[Connection]: ...

    @abstractmethod
    def is_transient(self, error: BaseException) -> bool:
        """Whether a driver's error may go away by itself."""

    @abstractmethod
    def try_lock(self, name: str) -> bool: ...

    @abstractmethod
    def unlock(self, name: str) -> None: ...

    @abstractmethod
    def unlock_all(self) -> None: ...

    def require_unicode(self, connection: Connection) -> None:  # noqa: B027
        """Raise unless the database can hold any character."""

    @abstractmethod
    def origin(self, connection: Connection) -> str:
        """What tells this database from a restored copy of it."""

    def owns(self, connection: Connection, table: str) -> bool:
        """Whether the user may alter a table."""
        return True

    def may(self, connection: Connection, right: str, table: str) -> bool:
        """Whether the user has a right, such as DELETE, on a table."""
        return True

    def serialise(self, connection: Connection, name: str) -> None:  # noqa: B027
        """Wait until no other transaction has called this with the same name."""

    def go_by_index(self, connection: Connection) -> None:  # noqa: B027
        """Find rows through their indexes for the rest of the transaction, however many are wanted."""

    @abstractmethod
    def allocate_ids(self, connection: Connection, table: Table, count: int) -> int:
        """Reserve consecutive ids and return the first."""

    @abstractmethod
    def among(self, column: ColumnElement[int], values: Sequence[int]) -> ColumnElement[bool]:
        """`column IN values`, for any number of values."""

    @abstractmethod
    def folded(self, column: ColumnElement[str], sought: str) -> ColumnElement[str]:
        """A column without its letter case, beyond ASCII too. See `Terms.folded`."""

    @abstractmethod
    def byte_at(self, data: bytes, place: ColumnElement[int]) -> ColumnElement[int]:
        """One of some bytes from 1 to 127, counted from 0. Null beyond their end."""

    @abstractmethod
    def insert(
        self, connection: Connection, table: Table, rows: "pl.DataFrame", on_conflict: str = ""
    ) -> None:
        """Insert many rows. `on_conflict` is an SQL clause, which both databases spell alike."""

    @abstractmethod
    def update(self, connection: Connection, table: Table, rows: "pl.DataFrame") -> None:
        """Set the given columns of many rows, found by their `id`."""


def daemon_lock(host: str, pid: int) -> str:
    """The lock that a daemon holds while it lives."""
    # Locks are files in SQLite, so a name for each process id would pile up without end.
    return f"daemon {host} {pid % 1024}"


def stream_lock(stream: int) -> str:
    """The lock that a stream's writer holds."""
    return f"stream {stream}"


def backend_of(connection: Connection) -> Backend:
    backend: Backend = connection.get_execution_options()["backend"]
    return backend


def driver_cursor(connection: Connection) -> Any:
    """The driver's cursor, inside the connection's transaction."""
    return connection.connection.cursor()


def without_empty_columns(rows: "pl.DataFrame") -> "pl.DataFrame":
    return rows.drop(column.name for column in rows.iter_columns() if column.null_count() == rows.height)


def insert_row(connection: Connection, table: Table, values: dict[str, Any]) -> int:
    """Insert one row, and give the id that the database chose for it."""
    created = connection.execute(table.insert().values(values)).inserted_primary_key
    assert created is not None
    return int(created[0])
