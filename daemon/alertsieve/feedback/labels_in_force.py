"""What follows from the label history: the labels in force, and which alerts are still open.

A shown alert is open until a label or a resolution covers it. A released alert is open until one covers
it whose author had seen the release. Retention closes whatever it removes.
"""

import polars as pl
from sqlalchemy import Connection

from alertsieve.feedback import ranges
from alertsieve_db.admin import removing
from alertsieve_db.queries.desk import labels

LIST_ORIGIN = "darpa"
# What `save` needs of each group.
GROUP_COLUMNS = (
    "group_id",
    "family",
    "alert_count",
    "suppressed_count",
    "open_count",
    "open_released",
)
# An alert dated in the future must not make a label last longer.
VOUCHED_TIME = pl.min_horizontal("last_time", "at")

_TRUE, _FALSE = pl.col("is_true"), ~pl.col("is_true")


def spans_in_force(entries: pl.DataFrame) -> pl.DataFrame:
    """The label in force on each range: the newest, except that a list's never overrides an analyst's."""
    return ranges.overlay(entries.drop_nulls("is_true").sort(pl.col("source") != LIST_ORIGIN, "action_id"))


def summaries(entries: pl.DataFrame, spans: pl.DataFrame) -> pl.DataFrame:
    """A row for each group that has a label in force."""
    history = entries.group_by("group_id").agg(
        resolved_through=pl.when(pl.col("is_true").is_null()).then("seen").max(),
        labelled_through=pl.max("last_ordinal"),
    )
    labelled = spans.group_by("group_id").agg(
        pl.when(_FALSE).then(pl.col("usual_minute", "usual_hour")).max(),
        true_count=(ranges.size() * _TRUE).sum(),
        false_count=(ranges.size() * _FALSE).sum(),
        true_action=pl.when(_TRUE).then("action_id").max(),
        false_action=pl.when(_FALSE).then("action_id").max(),
        true_labelled_at=pl.when(_TRUE).then("at").max(),
        last_true_time=pl.when(_TRUE).then("last_time").max(),
        last_false_time=pl.when(_FALSE).then(VOUCHED_TIME).max(),
    )
    unresolved = pl.col("true_action") > pl.col("resolved_through").fill_null(0)
    return labelled.join(history, on="group_id").with_columns(unresolved=unresolved.fill_null(value=False))


def save(connection: Connection, groups: pl.DataFrame, entries: pl.DataFrame, spans: pl.DataFrame) -> None:
    """Store what the standing `entries` of some groups imply. Releases must be stored first."""
    labelled = summaries(entries, spans).join(groups.select("group_id", "family"), on="group_id")
    labels.replace_derived(connection, groups["group_id"], spans, labelled)
    removed = removing.removed_from(connection, groups["group_id"])
    counted = groups.join(_closed(entries, removed), on="group_id", how="left").join(
        _open_releases(labels.releases_in(connection, groups["group_id"]), entries, removed),
        on="group_id",
        how="left",
    )
    released = pl.col("released").fill_null(0)
    waiting = pl.col("alert_count") - pl.col("suppressed_count") - pl.col("closed").fill_null(0) + released
    changed = counted.filter((waiting != pl.col("open_count")) | (released != pl.col("open_released")))
    labels.update_groups(
        connection, changed.select(id="group_id", open_count=waiting, open_released=released)
    )


def _closed(entries: pl.DataFrame, removed: pl.DataFrame) -> pl.DataFrame:
    """How many of each group's shown alerts are closed."""
    shown = pl.concat(
        each.select("group_id", first_ordinal=pl.col("shown_before") + 1, last_ordinal="shown_through")
        for each in (entries, removed)
    )
    return (
        ranges.overlay(shown.filter(ranges.size() > 0)).group_by("group_id").agg(closed=ranges.size().sum())
    )


def _open_releases(releases: pl.DataFrame, entries: pl.DataFrame, removed: pl.DataFrame) -> pl.DataFrame:
    deciding = entries.join(releases, on="group_id", how="semi").select(*ranges.KEYS, "seen")
    closing = [
        ranges.with_range(releases, ranges.overlay(deciding.sort("seen"))).filter(
            pl.col("seen") >= pl.col("action_id")
        ),
        ranges.with_range(releases, removed),
    ]
    for closed in closing:
        releases = releases.join(closed, on=["group_id", "ordinal"], how="anti")
    return releases.group_by("group_id").agg(released=pl.len().cast(pl.Int64))
