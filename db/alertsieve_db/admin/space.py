"""How much room the data takes, and giving room back."""

from sqlalchemy import Connection, Table, func, literal_column, select

from alertsieve_db.backends.base import driver_cursor
from alertsieve_db.database import Database
from alertsieve_db.schema.tables import alerts, attachments, groups, metadata, rejects

_SHRINKING = (alerts, groups, attachments, rejects)
_SAMPLE_ROWS = 2000
# What PostgreSQL spends on a row's pointer, and on an entry in an index of whole numbers.
_POINTER_BYTES, _INDEX_ENTRY_BYTES = 4, 24
_PAGES_AT_A_TIME = 1024


def on_disk(connection: Connection) -> int:
    if connection.dialect.name == "sqlite":
        return _pragma(connection, "page_count") * _pragma(connection, "page_size")
    return _relation_bytes(connection, list(metadata.tables.values()))


def in_use(connection: Connection) -> int:
    """The size without the room that deleted rows have left. For PostgreSQL, a slow estimate."""
    if connection.dialect.name == "sqlite":
        return on_disk(connection) - _pragma(connection, "freelist_count") * _pragma(connection, "page_size")
    others = [table for table in metadata.tables.values() if table not in _SHRINKING]
    return _relation_bytes(connection, others) + sum(_live_bytes(connection, table) for table in _SHRINKING)


def give_back(database: Database) -> bool:
    """One short step of returning free room to the file system. False when there is no more to do."""
    if database.backend.engine.dialect.name == "sqlite":
        with database.write() as connection:
            before = _pragma(connection, "freelist_count")
            for _ in range(min(before, _PAGES_AT_A_TIME)):
                # The driver stops this statement after its first page.
                driver_cursor(connection).execute("PRAGMA incremental_vacuum(1)").close()
            return 0 < _pragma(connection, "freelist_count") < before
    # Only the tables' owner may vacuum. For others this does nothing, and autovacuum follows.
    with database.translate_errors(), database.backend.engine.connect() as connection:
        connection.execution_options(isolation_level="AUTOCOMMIT").exec_driver_sql(
            f"VACUUM (SKIP_LOCKED) {', '.join(table.name for table in _SHRINKING)}"
        )
    return False


def _pragma(connection: Connection, name: str) -> int:
    return int(connection.exec_driver_sql(f"PRAGMA {name}").scalar_one())


def _relation_bytes(connection: Connection, tables: list[Table]) -> int:
    query = "SELECT sum(pg_total_relation_size(name::regclass)) FROM unnest(%s::text[]) AS name"
    return int(connection.exec_driver_sql(query, ([table.name for table in tables],)).scalar_one())


def _live_bytes(connection: Connection, table: Table) -> int:
    newest = select(table).order_by(table.c.id.desc()).limit(_SAMPLE_ROWS).subquery("newest")
    width = connection.scalar(
        select(func.avg(func.pg_column_size(literal_column("newest.*")))).select_from(newest)
    )
    rows = connection.execute(select(func.count()).select_from(table)).scalar_one()
    # The primary key and one other index hold every row.
    return int(rows * ((width or 0) + _POINTER_BYTES + 2 * _INDEX_ENTRY_BYTES))
