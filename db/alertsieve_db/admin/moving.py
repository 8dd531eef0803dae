"""Copying a whole SQLite database into an empty PostgreSQL one."""

from collections.abc import Callable, Iterator

import polars as pl
from sqlalchemy import Connection, Table, delete, func, select, tuple_, update

from alertsieve_db.admin import restores
from alertsieve_db.backends import bulk
from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError
from alertsieve_db.queries.daemons import listed
from alertsieve_db.schema.tables import control, counters, daemons, metadata

_ROWS_AT_A_TIME = 20_000
# For the tables that hold packets, models and snapshots.
_LARGE_ROWS_AT_A_TIME = 500


def move(source: Database, target: Database, progress: Callable[[int, int], None]) -> dict[str, int]:
    """Copy in one transaction, and return each table's rows. The source is left as it is."""
    if any(listed(source).values()):
        raise StoreError(f"a daemon is writing to {source.name}: stop it first")
    tables = [table for table in metadata.tables.values() if table not in (counters, daemons)]
    with source.read() as old, target.write() as new:
        target.backend.serialise(new, "migrate")
        if any(new.execute(select(table).limit(1)).first() for table in tables if table is not control):
            raise StoreError(f"{target.name} already holds data: move into an empty database")
        new.execute(delete(control))
        counts = {table.name: _count(old, table) for table in tables}
        done = 0
        for table in tables:
            for rows in _pages(old, table):
                bulk.insert(new, table, rows)
                progress(done := done + rows.height, sum(counts.values()))
            if _count(new, table) != counts[table.name]:
                raise StoreError(f"the copy of {table.name} is incomplete, so nothing was moved")
            _continue_ids(old, new, table)
        if not restores.is_restored(old):
            new.execute(update(control).values(origin=target.backend.origin(new)))
        new.exec_driver_sql(f"ANALYZE {', '.join(counts)}")
    return counts


def _count(connection: Connection, table: Table) -> int:
    return connection.execute(select(func.count()).select_from(table)).scalar_one()


def _pages(connection: Connection, table: Table) -> Iterator[pl.DataFrame]:
    key = list(table.primary_key)
    query = (
        select(table).order_by(*key).limit(_LARGE_ROWS_AT_A_TIME if "data" in table.c else _ROWS_AT_A_TIME)
    )
    rows = bulk.fetch(connection, query)
    while rows.height:
        yield rows
        last = [rows[column.name][-1] for column in key]
        rows = bulk.fetch(connection, query.where(tuple_(*key) > tuple_(*last)))


def _continue_ids(old: Connection, new: Connection, table: Table) -> None:
    """Start the table's sequence after every id that was ever given, also to rows since removed."""
    if (column := table.autoincrement_column) is None:
        return
    last = max(
        old.scalar(select(func.max(column))) or 0,
        old.scalar(select(counters.c.last_id).where(counters.c.name == table.name)) or 0,
        old.exec_driver_sql("SELECT seq FROM sqlite_sequence WHERE name = ?", (table.name,)).scalar() or 0,
    )
    if last:
        new.execute(select(func.setval(func.pg_get_serial_sequence(table.name, column.name), last)))
