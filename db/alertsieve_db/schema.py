"""Keeping a database's schema at this version's."""

from pathlib import Path
from typing import TYPE_CHECKING

from sqlalchemy import Connection, inspect

from alertsieve_db.errors import NoDatabase, StoreError

if TYPE_CHECKING:
    from alembic.config import Config

    from alertsieve_db.database import Database

# The newest revision in migrations/. Knowing it saves every command from importing Alembic.
REVISION = "0002"
VERSION_TABLE = "alertsieve_version"


def ensure_current(database: "Database", *, create: bool) -> None:
    with database.read() as connection:
        found = _revision(connection)
    if found == REVISION:
        return
    if found is None and not create:
        raise NoDatabase(f"{database.name} holds no alertsieve database: `ingest` or `run` creates one")
    with database.write() as connection:
        database.backend.serialise(connection, "migrate")
        found = _revision(connection)
        if found is not None and found > REVISION:
            raise StoreError(
                f"database {database.name} was written by a newer alertsieve "
                f"(schema {found}; this version knows up to {REVISION}): upgrade alertsieve"
            )
        if found != REVISION:
            _upgrade(connection)


def alembic_config(connection: Connection) -> "Config":
    from alembic.config import Config

    config = Config(attributes={"connection": connection})
    config.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
    return config


def _revision(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()


def _upgrade(connection: Connection) -> None:
    from alembic import command

    from alertsieve_db import views

    command.upgrade(alembic_config(connection), "head")
    views.create_all(connection)
