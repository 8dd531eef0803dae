"""Which alerts one step of retention may take, and keeping their groups' summaries right when it does."""

from dataclasses import dataclass
from enum import Enum, auto
from typing import Self

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.features.levels import named, unpack
from alertsieve.feedback import audit, ranges
from alertsieve.training import examples
from alertsieve_db.admin import removing
from alertsieve_db.queries import selection
from alertsieve_db.queries.desk import labels
from alertsieve_db.queries.filters import Filter
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED

_UNLABELLED = pl.col("is_true").is_null()
_UNJUDGED = _UNLABELLED & (pl.col("decision") < FIRST_SUPPRESSED)
_PEAKS = ("peak_minute", "peak_hour")


class Tier(Enum):
    """How far a step may go."""

    # Hidden alerts, and those labelled false.
    NOISE = auto()
    # Also those that were resolved without a label.
    CLOSED = auto()
    # Also those that nobody has reviewed.
    OPEN = auto()


@dataclass(frozen=True)
class Policy:
    limits: removing.Limits
    # The `group_id` and `ordinal` of the false alerts that training needs.
    sample: pl.DataFrame

    @classmethod
    def read(cls, connection: Connection, before: int | None) -> Self:
        audit_from_id = min((period.first_id for period in audit.periods(connection)), default=0)
        limits = removing.Limits(before, labels.newest_action(connection), audit_from_id)
        return cls(limits, examples.sample(connection).select("group_id", "ordinal"))

    def removable(self, connection: Connection, first: int, last: int, tier: Tier) -> pl.DataFrame:
        """The alerts that may go from a range of ids, each with whether it `is_open`."""
        found = removing.removable(connection, first, last, self.limits)
        found = found.join(self.sample, on=["group_id", "ordinal"], how="anti")
        if tier is Tier.NOISE:
            found = found.filter(~_UNJUDGED)
        unjudged = found.filter(_UNJUDGED)
        resolutions = labels.standing_entries(connection, unjudged["group_id"].unique(), ["resolve"])
        resolved = ranges.with_range(unjudged, ranges.overlay(resolutions.select(ranges.KEYS)))
        found = found.with_columns(is_open=_UNJUDGED & ~pl.col("id").is_in(resolved["id"].implode()))
        return found if tier is Tier.OPEN else found.filter(~pl.col("is_open"))


def remove(connection: Connection, alerts: pl.DataFrame, now: int) -> int:
    """Remove alerts from `Policy.removable`, and say how many groups went with them."""
    removing.remove_alerts(connection, alerts, now // times.DAY)
    _record_ranges(connection, alerts)
    _update_groups(connection, alerts)
    return removing.remove_empty_groups(connection, alerts["group_id"].unique())


def _record_ranges(connection: Connection, alerts: pl.DataFrame) -> None:
    added = ranges.runs(alerts.with_columns(is_true=None, attack_type=None))
    both = pl.concat([removing.take_adjacent(connection, added), added], how="diagonal_relaxed")
    follows = (pl.col("group_id").diff() == 0) & (
        pl.col("first_ordinal") == pl.col("last_ordinal").shift() + 1
    )
    joined = (
        both.sort("group_id", "first_ordinal")
        .group_by(run=(~follows.fill_null(value=False)).cum_sum(), maintain_order=True)
        .agg(pl.min("group_id", "first_ordinal", "shown_before"), pl.max("last_ordinal", "shown_through"))
    )
    removing.add_removed(connection, joined)


def _update_groups(connection: Connection, alerts: pl.DataFrame) -> None:
    gone = (
        alerts.with_columns(**named(unpack(alerts["context"])))
        .group_by("group_id")
        .agg(pl.when(_UNLABELLED).then(pl.col("minute", "hour")).max(), pl.len(), pl.sum("is_open"))
    )
    columns = ["group_id", "open_count", "removed_count", *_PEAKS]
    groups = selection.find_groups(connection, Filter(groups=tuple(gone["group_id"])), columns)
    changed = groups.join(gone, on="group_id").select(
        # A later label on the group must not vouch for a burst that nobody can look at any more.
        *(
            pl.when(pl.col(peak.removeprefix("peak_")) >= pl.col(peak)).then(0).otherwise(peak).alias(peak)
            for peak in _PEAKS
        ),
        id="group_id",
        open_count=pl.col("open_count") - pl.col("is_open"),
        removed_count=pl.col("removed_count") + pl.col("len"),
    )
    labels.update_groups(connection, changed)
