"""The subjects that a group's false labels vouch for, and the alerts that bring a new one."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import numpy as np
import polars as pl
from sqlalchemy import Connection

from alertsieve.features.subjects import COLUMNS, subjects
from alertsieve.feedback import ranges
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
# Past this many values, it starts again with those of the groups at hand.
MOST_HELD = 1_000_000

# A higher number is milder, so the lowest that was labelled vouches for those above it.
_ORDERED = [int(Part.PRIORITY), int(Part.BLOCKED)]
_LOWEST, _HIGHEST = -(2**63), 2**63 - 1
_LABEL, _PART = ["group_id", "action_id"], ["group_id", "part"]
# One number for a part of a group, and one for a value of it: one column is quick to search.
_SLOT = (pl.col("group_id") * 256 + pl.col("part")).alias("slot")
_KEY = _SLOT * 0x2545F4914F6CDD1D + pl.col("value")


class Vouched:
    """Holds what it has read, so make another when the labels change."""

    def __init__(self) -> None:
        self._forget()

    def _forget(self) -> None:
        # Both are sorted, so that a small batch costs little however much is held.
        self._values = pl.Series([_HIGHEST])
        # Any value of a part from its `floor` up is vouched for.
        self._floors = pl.DataFrame({"slot": [_HIGHEST], "floor": [_HIGHEST]})
        self._groups: set[int] = set()

    def new_parts(self, connection: Connection, alerts: pl.DataFrame) -> pl.Series:
        """For alerts of groups that have a false label, the most telling Part that is new, or null."""
        self._load(connection, alerts["group_id"].unique().to_list())
        found = subjects(alerts)
        found = found.with_columns(alerts["group_id"].gather(found["row"])).with_columns(_SLOT, key=_KEY)
        floors = self._floors[self._floors["slot"].search_sorted(found["slot"], "left")]
        rest = found.filter((floors["slot"] != found["slot"]) | (found["value"] < floors["floor"]))
        new = rest.filter(self._values.gather(self._values.search_sorted(rest["key"], "left")) != rest["key"])
        parts = np.zeros(alerts.height, np.int64)
        np.maximum.at(parts, new["row"].to_numpy(), new["part"].to_numpy())
        return pl.Series(parts).scatter(np.flatnonzero(parts == 0), None)

    def _load(self, connection: Connection, group_ids: list[int]) -> None:
        if self._groups.issuperset(group_ids):
            return
        if len(self._values) > MOST_HELD:
            self._forget()
        wanted = sorted(set(group_ids) - self._groups)
        seen = label_subjects.standing(connection, wanted)
        # Their labels are from an older release, or an undo has put them back in force.
        if unread := sorted(set(wanted) - set(seen["group_id"].to_list())):
            label_subjects.save(connection, _read_labels(connection, unread))
            seen = label_subjects.standing(connection, wanted)
        self._values = pl.concat([self._values, seen.select(_KEY).to_series()]).sort()
        self._floors = pl.concat([self._floors, _floors(seen)]).sort("slot")
        self._groups.update(wanted)


def store_subjects(database: Database, group_ids: list[int]) -> None:
    """Store what these groups' new false labels saw, so that ingest need not stop to read it."""
    with database.read() as connection:
        seen = _read_labels(connection, group_ids)
    if seen.height:
        with database.write() as connection:
            label_subjects.save(connection, seen)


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


def _read_labels(connection: Connection, group_ids: list[int]) -> pl.DataFrame:
    """The subjects that these groups' false labels saw, unless they are stored already."""
    spans = label_subjects.unread_spans(connection, group_ids)
    large = spans.filter(ranges.size().sum().over(_LABEL) > MOST_READ)
    found = [label_subjects.NONE]
    for chosen in chain(
        _newest(connection, spans, Filter()),
        _newest(connection, large, Filter(verdict=("escalate", "review"))),
    ):
        alerts = selection.find_alerts(connection, Filter(ids=tuple(chosen["id"].sort())), ["id", *COLUMNS])
        alerts = alerts.join(chosen, on="id")
        parts = subjects(alerts)
        owners = alerts.select(*_LABEL, first_ordinal="ordinal", last_ordinal="ordinal")[parts["row"]]
        found.append(_merged(owners.hstack(parts)))
    return _merged(pl.concat(found))


def _merged(seen: pl.DataFrame) -> pl.DataFrame:
    return seen.group_by(*_LABEL, "part", "value").agg(pl.min("first_ordinal"), pl.max("last_ordinal"))


def _newest(connection: Connection, spans: pl.DataFrame, match: Filter) -> Iterator[pl.DataFrame]:
    """The newest alerts under each label that also match, a block at a time."""
    wanted = spans.group_by(_LABEL).agg(left=ranges.size().sum().clip(upper_bound=MOST_READ))
    match = replace(match, groups=tuple(wanted["group_id"].unique()))
    for batch in selection.alert_batches(connection, match, ["id", "group_id", "ordinal"], newest_first=True):
        covered = ranges.with_range(batch, spans).join(wanted, on=_LABEL)
        chosen = covered.filter(pl.col("id").rank(descending=True).over(_LABEL) <= pl.col("left"))
        yield chosen.select("id", *_LABEL, "ordinal")
        wanted = (
            wanted.join(chosen.group_by(_LABEL).len(), on=_LABEL, how="left")
            .select(*_LABEL, left=pl.col("left") - pl.col("len").fill_null(0))
            .filter(pl.col("left") > 0)
        )
        if wanted.is_empty():
            break
