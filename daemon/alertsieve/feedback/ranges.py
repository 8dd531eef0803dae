"""Labels as ranges of a group's alerts, so that labelling a flood costs one row."""

import numpy as np
import polars as pl

from alertsieve import times
from alertsieve.features.levels import to_levels
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED

KEYS = ("group_id", "first_ordinal", "last_ordinal")
# What `of_alerts` needs of each alert beside its label, and what `of_groups` needs of each group.
ALERT_COLUMNS = ("id", "group_id", "ordinal", "shown_ordinal", "decision", "time", "repeats")
GROUP_COLUMNS = (
    *("group_id", "alert_count", "suppressed_count"),
    *("last_alert_id", "last_seen", "peak_minute", "peak_hour"),
)


def of_alerts(alerts: pl.DataFrame) -> pl.DataFrame:
    """Ranges, with the highest rates that their group's alerts with the same label reach by themselves."""
    return runs(alerts).join(_peaks(alerts), on=["group_id", "is_true"], nulls_equal=True)


def _peaks(alerts: pl.DataFrame) -> pl.DataFrame:
    kind = ("group_id", "is_true")
    alerts = alerts.select(*kind, "time", pl.col("repeats").fill_null(1)).sort(*kind, "time")
    # With long pauses cut short, the groups can be laid end to end on one line of time.
    same = pl.all_horizontal(pl.col(name).eq_missing(pl.col(name).shift()) for name in kind)
    step = pl.when(same).then(pl.col("time").diff()).fill_null(times.HOUR).clip(upper_bound=times.HOUR)
    line = alerts.select(step.cum_sum()).to_series().to_numpy()
    so_far = np.concatenate([[0], np.cumsum(alerts["repeats"].to_numpy())])

    def level(window: int) -> pl.Series:
        counts = so_far[1:] - so_far[np.searchsorted(line, line - window, side="right")]
        return pl.Series(to_levels(counts.astype(np.float32)), dtype=pl.Int64)

    levels = alerts.with_columns(peak_minute=level(times.MINUTE), peak_hour=level(times.HOUR))
    return levels.group_by(kind).agg(pl.max("peak_minute", "peak_hour"))


def runs(alerts: pl.DataFrame) -> pl.DataFrame:
    """Fold alerts that follow each other in a group, and have the same label and type, into ranges."""
    same = pl.all_horizontal(
        pl.col(name).eq_missing(pl.col(name).shift()) for name in ("group_id", "is_true", "attack_type")
    )
    begins = ~(same & (pl.col("ordinal").diff() == 1)).fill_null(value=False)
    return (
        alerts.sort("group_id", "ordinal")
        .group_by(run=begins.cum_sum(), maintain_order=True)
        .agg(
            pl.first("group_id", "is_true", "attack_type"),
            first_ordinal=pl.min("ordinal"),
            last_ordinal=pl.max("ordinal"),
            shown_before=(
                pl.col("shown_ordinal") - (pl.col("decision") < FIRST_SUPPRESSED).cast(pl.Int64)
            ).min(),
            shown_through=pl.max("shown_ordinal"),
            last_id=pl.max("id"),
            last_time=pl.max("time"),
        )
        .drop("run")
    )


def of_groups(groups: pl.DataFrame) -> pl.DataFrame:
    """One range for each group, over all the alerts that it holds now."""
    return groups.select(
        "group_id",
        first_ordinal=pl.lit(1, pl.Int64),
        last_ordinal="alert_count",
        shown_before=pl.lit(0, pl.Int64),
        shown_through=pl.col("alert_count") - pl.col("suppressed_count"),
        last_id="last_alert_id",
        last_time="last_seen",
        peak_minute="peak_minute",
        peak_hour="peak_hour",
        is_true=None,
        attack_type=None,
    )


def overlay(ranges: pl.DataFrame) -> pl.DataFrame:
    """Cut ranges down to the parts that no later row covers."""
    if ranges.is_empty():
        return ranges
    # Laying the groups end to end makes this one problem on one line.
    group = ranges["group_id"].rank("dense").cast(pl.Int64).to_numpy()
    lengths = np.zeros(group.max() + 1, np.int64)
    np.maximum.at(lengths, group, ranges["last_ordinal"].to_numpy() + 1)
    origin = (np.cumsum(lengths) - lengths)[group]
    starts, stops = (
        origin + ranges["first_ordinal"].to_numpy(),
        origin + ranges["last_ordinal"].to_numpy() + 1,
    )
    edges = np.unique(np.concatenate([starts, stops]))
    first, sizes = (
        np.searchsorted(edges, starts),
        np.searchsorted(edges, stops) - np.searchsorted(edges, starts),
    )
    pieces = np.arange(sizes.sum()) + np.repeat(first - np.cumsum(sizes) + sizes, sizes)
    owner = np.full(len(edges), -1)
    np.maximum.at(owner, pieces, np.repeat(np.arange(ranges.height), sizes))

    changes = np.flatnonzero(np.diff(owner, prepend=-2))
    owned = owner[changes[:-1]] >= 0
    begin, end = changes[:-1][owned], changes[1:][owned]
    rows = owner[begin]
    return ranges[rows].with_columns(
        first_ordinal=edges[begin] - origin[rows], last_ordinal=edges[end] - origin[rows] - 1
    )


def without(ranges: pl.DataFrame, holes: pl.DataFrame) -> pl.DataFrame:
    """The parts of ranges, which must not overlap, outside the holes. Other columns stay as they are."""
    is_holed = pl.col("group_id").is_in(holes["group_id"].unique().implode())
    both = pl.concat([ranges.filter(is_holed).with_columns(kept=True), holes.select(KEYS)], how="diagonal")
    return pl.concat([ranges.filter(~is_holed), overlay(both).filter("kept").drop("kept")])


def overlap(ranges: pl.DataFrame, others: pl.DataFrame) -> int:
    """How many alerts lie in both."""
    return total(ranges) - total(without(ranges, others)) if ranges.height else 0


def with_range(alerts: pl.DataFrame, ranges: pl.DataFrame) -> pl.DataFrame:
    """The alerts that lie in one of these ranges, which must not overlap, each with that range's columns."""
    nearest = alerts.sort("ordinal").join_asof(
        ranges.sort("first_ordinal"),
        left_on="ordinal",
        right_on="first_ordinal",
        by="group_id",
        check_sortedness=False,
    )
    return nearest.filter(pl.col("ordinal") <= pl.col("last_ordinal"))


def size() -> pl.Expr:
    return pl.col("last_ordinal") - pl.col("first_ordinal") + 1


def total(ranges: pl.DataFrame) -> int:
    return int(ranges.select(size().sum()).item())
