"""The subjects that a group's false labels vouch for, and the alerts that bring a new one."""

from dataclasses import replace

import polars as pl
from sqlalchemy import Connection

from alertsieve.features.subjects import COLUMNS, subjects
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.desk import label_subjects
from alertsieve_db.queries.filters import Filter
from alertsieve_db.schema.decisions import Part

# A label vouches for so many of its newest alerts in a group, and for as many of those that were shown.
MOST_READ = 2000
# One connection or lookup often raises a few alerts, so a value within so many counts as seen once.
ONE_OCCASION = 10
# A part varies freely if this many of its values were seen just once, and they are this share of the alerts.
FREE_VALUES, FREE_SHARE = 10, 0.1
# These bound the memory that it takes, in alerts and in values.
READ_AT_A_TIME, MOST_HELD = 100_000, 1_000_000

PART_WORDS = {
    Part.PORT: "this port",
    Part.HIGH_PORT: "this port",
    Part.PATH: "this path",
    Part.QUERY: "a query of this shape",
    Part.HOST: "this HTTP host",
    Part.DNS_NAME: "this DNS name",
    Part.TLS_NAME: "this TLS name",
    Part.FILE: "this file",
    Part.PRIORITY: "so high a severity",
    Part.BLOCKED: "an alert that was not blocked",
    Part.SYNTAX: "the words or signs of an attack that this request has",
}

# A higher number is milder, so the lowest that was labelled vouches for those above it.
_ORDERED = [int(Part.PRIORITY), int(Part.BLOCKED)]
_LOWEST = -(2**63)
_LABEL, _PART = ["group_id", "action_id"], ["group_id", "part"]
# One number for a part of a group, and one for a value of it: several columns are slower to join.
_SLOT = (pl.col("group_id") * 256 + pl.col("part")).alias("slot")
_KEY = _SLOT * 0x2545F4914F6CDD1D + pl.col("value")


class Vouched:
    """Holds what it has read, so make another when the labels change."""

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        self._values = pl.Series(dtype=pl.Int64)
        # Any value of a part from its `floor` up is vouched for.
        self._floors = pl.DataFrame(schema={"slot": pl.Int64, "floor": pl.Int64})
        self._groups: set[int] = set()

    def new_parts(self, connection: Connection, alerts: pl.DataFrame) -> pl.Series:
        """For alerts of groups that have a false label, the most telling Part that is new, or null."""
        self._load(connection, alerts["group_id"].unique().to_list())
        found = subjects(alerts)
        new = (
            found.with_columns(alerts["group_id"].gather(found["row"]))
            .filter(~_KEY.is_in(self._values.implode()))
            .with_columns(_SLOT)
            .join(self._floors, on="slot", how="left")
            .filter((pl.col("value") < pl.col("floor")).fill_null(value=True))
            .group_by("row")
            .agg(pl.max("part"))
        )
        return pl.repeat(None, alerts.height, dtype=pl.Int64, eager=True).scatter(new["row"], new["part"])

    def _load(self, connection: Connection, group_ids: list[int]) -> None:
        if self._groups.issuperset(group_ids):
            return
        if len(self._values) > MOST_HELD:
            self._forget()
        wanted = sorted(set(group_ids) - self._groups)
        # Those of an older release, or that an undo has put back in force.
        for labels in _unread(connection, wanted):
            label_subjects.save(connection, _read_labels(connection, labels))
        seen = label_subjects.standing(connection, wanted)
        floors = _floors(seen)
        self._values = pl.concat([self._values, seen.select(_KEY).to_series()], rechunk=True)
        self._floors = pl.concat([self._floors, floors], rechunk=True)
        self._groups.update(wanted)


def store_subjects(database: Database, group_ids: list[int]) -> None:
    """Store what these groups' new false labels saw, so that ingest need not stop to read it."""
    with database.read() as connection:
        turns = _unread(connection, group_ids)
    for labels in turns:
        with database.read() as connection:
            seen = _read_labels(connection, labels)
        with database.write() as connection:
            label_subjects.save(connection, seen)


def _unread(connection: Connection, group_ids: list[int]) -> list[pl.DataFrame]:
    unread = label_subjects.unread_labels(connection, group_ids).sort(_LABEL)
    turn = pl.col("size").clip(upper_bound=MOST_READ).cum_sum() // READ_AT_A_TIME
    return unread.with_columns(turn=turn).partition_by("turn") if unread.height else []


def _floors(seen: pl.DataFrame) -> pl.DataFrame:
    first, last, part = pl.col("first_ordinal"), pl.col("last_ordinal"), pl.col("part")
    # The share of values seen once estimates the chance that the next is new (Good and Turing).
    once = (last - first < ONE_OCCASION).sum()
    parts = seen.group_by(_PART).agg(
        pl.min("value"), is_free=(once >= FREE_VALUES) & (once >= FREE_SHARE * (last.max() - first.min() + 1))
    )
    is_free = pl.col("is_free") & (part != int(Part.SYNTAX))
    floor = pl.when(part.is_in(_ORDERED)).then("value").when(is_free).then(pl.lit(_LOWEST, pl.Int64))
    return parts.select(_SLOT, floor=floor).drop_nulls()


def _read_labels(connection: Connection, labels: pl.DataFrame) -> pl.DataFrame:
    """The subjects of the alerts that these labels cover. Each has a `group_id`, `action_id` and `size`."""
    large = labels.filter(pl.col("size") > MOST_READ)
    chosen = pl.concat(
        [
            _newest(connection, labels, Filter()),
            _newest(connection, large, Filter(verdict=("escalate", "review"))),
        ]
    ).unique("id")
    found = [label_subjects.NONE]
    match = Filter(ids=tuple(chosen["id"].sort()))
    for batch in selection.alert_batches(connection, match, ["id", "ordinal", *COLUMNS]):
        alerts = batch.join(chosen, on="id")
        parts = subjects(alerts)
        owners = alerts.select(*_LABEL, first_ordinal="ordinal", last_ordinal="ordinal")[parts["row"]]
        found.append(owners.hstack(parts).select(label_subjects.NONE.columns))
    return (
        pl.concat(found)
        .group_by(*_LABEL, "part", "value")
        .agg(pl.min("first_ordinal"), pl.max("last_ordinal"))
    )


def _newest(connection: Connection, labels: pl.DataFrame, match: Filter) -> pl.DataFrame:
    """The newest alerts under each label that also match."""
    found = pl.DataFrame(schema=dict.fromkeys(("id", *_LABEL), pl.Int64))
    wanted = labels["size"].clip(upper_bound=MOST_READ).sum()
    match = replace(match, groups=tuple(labels["group_id"].unique()))
    for batch in selection.alert_batches(connection, match, [*found.columns, "is_true"], newest_first=True):
        covered = batch.filter(~pl.col("is_true")).join(labels, on=_LABEL, how="semi").drop("is_true")
        found = pl.concat([found, covered]).filter(
            pl.col("id").rank(descending=True).over(_LABEL) <= MOST_READ
        )
        if found.height == wanted:
            break
    return found
