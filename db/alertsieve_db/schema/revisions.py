"""Keeping a database's schema at this version's."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect

from alertsieve_db.backends.base import backend_of
from alertsieve_db.errors import NoDatabase, OldSchema, StoreError, Unavailable

if TYPE_CHECKING:
    from alembic.config import Config

    from alertsieve_db.database import Database

# The newest revision in migrations/. Knowing it saves every command from importing Alembic.
REVISION = "0002"
VERSION_TABLE = "alertsieve_version"
MIGRATIONS = Path(__file__).parents[1] / "migrations"


def ensure_current(database: "Database", *, create: bool, upgrade: bool) -> None:
    with database.read() as connection:
        found = revision_of(connection)
    if found is None and not create:
        raise NoDatabase(f"{database.name} holds no alertsieve database: `ingest` or `run` creates one")
    if found is not None:
        refuse_newer(database.name, found)
    if found == REVISION:
        return
    if found is not None and not upgrade:
        raise OldSchema(
            f"database {database.name} has schema {found}, and this version needs {REVISION}: "
            "restart the daemon, or stop it and run `alertsieve upgrade`"
        )
    with database.write() as connection:
        database.backend.serialise(connection, "migrate")
        if (found := revision_of(connection)) is not None:
            refuse_newer(database.name, found)
        if found != REVISION:
            _upgrade(connection, is_new=found is None)


def refuse_newer(name: str, revision: str) -> None:
    if revision > REVISION:
        raise StoreError(
            f"database {name} was written by a newer alertsieve "
            f"(schema {revision}; this version knows up to {REVISION}): upgrade alertsieve"
        )


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    return config


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def _upgrade(connection: Connection, *, is_new: bool) -> None:
    from alembic import command

    from alertsieve_db.admin import restores
    from alertsieve_db.schema import views

    if is_new:
        backend_of(connection).require_unicode(connection)
    else:
        _require_owner(connection)
        _require_no_writer(connection)
    with views.remade(connection):
        command.upgrade(alembic_config(connection), "head")
    restores.note_first_origin(connection)


def _require_owner(connection: Connection) -> None:
    backend = backend_of(connection)
    if not backend.owns(connection, VERSION_TABLE):
        raise Unavailable(
            f"database {backend.name} needs an upgrade, which only its owner may make: "
            "as the owner, run `alertsieve grants --apply`"
        )


def _require_no_writer(connection: Connection) -> None:
    """An older daemon or `ingest` would go on writing in the old way. Each is known by its lock."""
    from alertsieve_db.queries.daemons import lock_name
    from alertsieve_db.queries.ingest.streams import stream_lock

    backend, ask = backend_of(connection), connection.exec_driver_sql
    writers = {
        lock_name(host, pid): f"the daemon on {host}" for host, pid in ask("SELECT host, pid FROM daemons")
    }
    writers |= {stream_lock(stream): "an ingest" for (stream,) in ask("SELECT id FROM streams")}
    for lock, writer in writers.items():
        if not backend.try_lock(lock):
            raise Unavailable(
                f"database {backend.name} needs an upgrade, "
                f"but {writer} is using it with an older alertsieve: stop that first"
            )
        backend.unlock(lock)
