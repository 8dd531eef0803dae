"""Many rows at a time, as column batches."""

from collections.abc import Iterable, Sequence
from typing import Any

import polars as pl
from sqlalchemy import ColumnElement, Connection, Select, Table

from alertsieve_db.backends.base import backend_of

_FRAME_TYPES: dict[type, pl.DataType] = {
    int: pl.Int64(),
    float: pl.Float64(),
    str: pl.String(),
    bytes: pl.Binary(),
    bool: pl.Boolean(),
}
_ROWS_AT_A_TIME = 50_000


def fetch(connection: Connection, query: Select[Any] | Select[*tuple[Any, ...]]) -> pl.DataFrame:
    """A query's result. Every selected column needs a known type; cast PostgreSQL's sums to one."""
    schema = {column.name: _FRAME_TYPES[column.type.python_type] for column in query.selected_columns}
    # SQLite gives booleans as integers.
    as_stored = {
        name: pl.Int8() if kind == pl.Boolean and connection.dialect.name == "sqlite" else kind
        for name, kind in schema.items()
    }
    parts = []
    with connection.execute(query) as result:
        while rows := result.cursor.fetchmany(_ROWS_AT_A_TIME):
            parts.append(pl.DataFrame(rows, schema=as_stored, orient="row"))
    if not parts:
        return pl.DataFrame(schema=schema)
    frame = pl.concat(parts, rechunk=True)
    return frame if as_stored == schema else frame.cast(pl.Schema(schema))


def insert(connection: Connection, table: Table, rows: pl.DataFrame, on_conflict: str = "") -> None:
    if rows.height:
        backend_of(connection).insert(connection, table, rows, on_conflict)


def add_up(
    connection: Connection,
    table: Table,
    rows: pl.DataFrame,
    sums: Sequence[str],
    latest: Sequence[str] = (),
    least: Sequence[str] = (),
) -> None:
    """Insert rows; where the primary key exists, add to `sums`, replace `latest` and lower `least`."""
    changes = [f"{name} = {table.name}.{name} + excluded.{name}" for name in sums]
    changes += [f"{name} = coalesce(excluded.{name}, {table.name}.{name})" for name in latest]
    for name in least:
        old, new = f"{table.name}.{name}", f"excluded.{name}"
        changes.append(f"{name} = CASE WHEN {new} < {old} THEN {new} ELSE {old} END")
    key = ", ".join(column.name for column in table.primary_key)
    insert(connection, table, rows, f"ON CONFLICT ({key}) DO UPDATE SET {', '.join(changes)}")


def update(connection: Connection, table: Table, rows: pl.DataFrame) -> None:
    if rows.height:
        backend_of(connection).update(connection, table, rows)


def among(connection: Connection, column: ColumnElement[int], values: Iterable[int]) -> ColumnElement[bool]:
    return backend_of(connection).among(
        column, values.to_list() if isinstance(values, pl.Series) else list(values)
    )


def allocate_ids(connection: Connection, table: Table, count: int) -> pl.Series:
    first = backend_of(connection).allocate_ids(connection, table, count) if count else 0
    return pl.int_range(first, first + count, eager=True).alias("id")
