"""Records that could not be read. A row holds one of them, or a compressed pack of many."""

import io
from collections.abc import Iterator

import polars as pl
from sqlalchemy import Connection, delete, func, select

from alertsieve_db.backends import bulk
from alertsieve_db.schema.expressions import (
    total,
)
from alertsieve_db.schema.tables import rejects, sensors

# More than this at once is packed: a row costs a hundred times as much as a short line, and junk compresses.
MOST_UNPACKED, MOST_UNPACKED_BYTES = 100, 32_768
MOST_IN_A_PACK = 100_000
_PAGE = 2000

_RECORD = ("byte_offset", "cause", "data")
_IN_ROW = func.coalesce(rejects.c.packed_count, 1)
RECORD_COUNT = total(_IN_ROW)


def save(connection: Connection, records: pl.DataFrame) -> None:
    """Store up to MOST_IN_A_PACK records, which differ only in `byte_offset`, `cause` and `data`."""
    if records.height > MOST_UNPACKED or records["data"].bin.size().sum() > MOST_UNPACKED_BYTES:
        # Steps between offsets repeat, as the offsets themselves never do.
        steps = records.select(_RECORD).with_columns(pl.col("byte_offset").diff().fill_null(0))
        steps.write_parquet(pack := io.BytesIO(), compression="zstd", statistics=False)
        records = records.head(1).with_columns(data=pl.lit(pack.getvalue()), packed_count=records.height)
    bulk.insert(connection, rejects, records)


def count(connection: Connection) -> int:
    return connection.execute(select(RECORD_COUNT)).scalar_one()


def last_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(rejects.c.id))) or 0


def page(connection: Connection, *, limit: int) -> pl.DataFrame:
    """Return the first records. Those of one pack share its `id`."""
    pages = [records_after(connection, 0)]
    while pages[-1].height and sum(map(len, pages)) < limit:
        pages.append(records_after(connection, pages[-1]["id"][-1]))
    return pl.concat(pages).head(limit)


def records_after(connection: Connection, after: int) -> pl.DataFrame:
    """Return every record of the next few rows."""
    following = select(rejects.c.id, _IN_ROW.label("size")).where(rejects.c.id > after)
    sizes = bulk.fetch(connection, following.order_by(rejects.c.id).limit(_PAGE))
    ids = sizes.filter(pl.col("size").cum_sum() - pl.col("size") < _PAGE)["id"]
    query = select(rejects, sensors.c.name.label("sensor")).join(sensors, sensors.c.id == rejects.c.sensor_id)
    rows = bulk.fetch(connection, query.where(bulk.among(connection, rejects.c.id, ids)))
    singles = rows.filter(pl.col("packed_count").is_null())
    return pl.concat([singles, *_unpacked(rows)]).sort("id", maintain_order=True)


def _unpacked(rows: pl.DataFrame) -> Iterator[pl.DataFrame]:
    for row in rows.drop_nulls("packed_count").iter_slices(1):
        records = pl.read_parquet(row["data"].item())
        records = records.with_columns(pl.col("byte_offset").cum_sum() + row["byte_offset"].item())
        yield row.drop(_RECORD).join(records, how="cross", maintain_order="right").select(rows.columns)


def replace(connection: Connection, ids: list[int], remaining: pl.DataFrame) -> bool:
    """Remove rows, and store again those of their records that remain. False if one was gone already."""
    # Inserted first, or SQLite might give them the ids of the rows that they replace.
    for records in remaining.partition_by("id"):
        save(connection, records.drop("id", "sensor", "packed_count"))
    removed = connection.execute(delete(rejects).where(bulk.among(connection, rejects.c.id, ids)))
    return removed.rowcount == len(ids)
