"""Opening a database, transactions, and locks between processes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from alertsieve_db.backends.base import Backend
from alertsieve_db.backends.locations import is_conninfo, is_url
from alertsieve_db.errors import NoDatabase, OldSchema, StoreError, Unavailable
from alertsieve_db.schema import revisions


class Database:
    def __init__(self, backend: Backend) -> None:
        self.backend = backend

    @classmethod
    def open(cls, location: str, *, create: bool = True, upgrade: bool = True) -> Self:
        """Open a SQLite file or a `postgresql://` URL, and bring its schema up to date."""
        database = cls(_backend(location, create=create))
        try:
            database._ensure_current(create=create, upgrade=upgrade)
        except BaseException:
            database.close()
            raise
        return database

    @classmethod
    def open_as_it_is(cls, location: str) -> Self:
        """Open an existing database, whatever its schema."""
        return cls(_backend(location, create=False))

    def _ensure_current(self, *, create: bool, upgrade: bool) -> None:
        with self.read() as connection:
            found = revisions.revision_of(connection)
        if found == revisions.REVISION:
            return
        if found is None and not create:
            raise NoDatabase(f"{self.name} holds no alertsieve database: `ingest` or `run` creates one")
        if found is not None:
            revisions.refuse_newer(self.name, found)
            if not upgrade:
                raise OldSchema(
                    f"database {self.name} has schema {found}, and this version needs {revisions.REVISION}: "
                    "restart the daemon, or stop it and run `alertsieve upgrade`"
                )
        # Alembic is slow to import, and seldom needed.
        from alertsieve_db.admin import upgrading

        with self.write() as connection:
            upgrading.upgrade(connection)

    @property
    def name(self) -> str:
        """The location, without any password."""
        return self.backend.name

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view of the data."""
        with self.translate_errors(), self.backend.read() as connection:
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """One transaction, committed unless the block raises."""
        with self.translate_errors(), self.backend.write() as connection:
            yield connection

    def try_lock(self, name: str) -> bool:
        """Take a lock that other processes see, until it is unlocked or this process ends."""
        with self.translate_errors():
            return self.backend.try_lock(name)

    def unlock(self, name: str) -> None:
        with self.translate_errors():
            self.backend.unlock(name)

    def close(self) -> None:
        self.backend.unlock_all()
        self.backend.engine.dispose()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @contextmanager
    def translate_errors(self) -> Iterator[None]:
        """Turn a driver's errors into ours, without the statement and the alert text that they quote."""
        try:
            yield
        except (DBAPIError, self.backend.driver_error) as error:
            cause = error.orig if isinstance(error, DBAPIError) and error.orig else error
            kind = Unavailable if self.backend.is_transient(cause) else StoreError
            summary = str(cause).strip().partition("\n")[0]
            raise kind(f"database {self.name}: {summary}") from error


def _backend(location: str, *, create: bool) -> Backend:
    if not is_url(location):
        from alertsieve_db.backends.sqlite import SQLite

        return SQLite(location, create=create)
    scheme = location.partition("://")[0]
    if not is_conninfo(location) and scheme not in {"postgresql", "postgres", "postgresql+psycopg"}:
        raise StoreError(f"the database must be a file path or a postgresql:// URL, not {scheme}://")
    from alertsieve_db.backends.postgresql import PostgreSQL

    return PostgreSQL(location)
