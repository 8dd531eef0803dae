"""Which revision of the schema a database has, and which this version needs."""

from sqlalchemy import Connection, inspect

from alertsieve_db.errors import StoreError

# The newest revision in migrations/. Knowing it saves every command from importing Alembic.
REVISION = "0004"
VERSION_TABLE = "alertsieve_version"


def refuse_newer(name: str, revision: str) -> None:
    if revision > REVISION:
        raise StoreError(
            f"database {name} was written by a newer alertsieve "
            f"(schema {revision}; this version knows up to {REVISION}): upgrade alertsieve"
        )


def revision_of(connection: Connection) -> str | None:
    if not inspect(connection).has_table(VERSION_TABLE):
        return None
    return connection.exec_driver_sql(f"SELECT version_num FROM {VERSION_TABLE}").scalar()
