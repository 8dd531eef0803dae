"""The summaries that are written with the alerts, so that the queue and the reports never scan them."""

import polars as pl

from alertsieve import times
from alertsieve_db.schema.decisions import FIRST_SIGN, FIRST_SUPPRESSED, Lapse

_SHOWN = pl.col("decision") < FIRST_SUPPRESSED
_WHILE_SHOWN = [
    pl.when(_SHOWN).then(pl.col("score", "decision", "original")),
    # A sign against the hosts is worth telling, unless the group's own label has lapsed.
    pl.when(pl.col("veto") >= FIRST_SIGN, pl.col("lapse").fill_null(int(Lapse.RARE)) == int(Lapse.RARE))
    .then("veto")
    .when(_SHOWN)
    .then("lapse")
    .alias("lapse"),
]
_ADDED = {
    "earliest": pl.min("time"),
    "latest": pl.max("time"),
    "first_alert_id": pl.min("id"),
    "last_alert_id": pl.max("id"),
    "signature_id": pl.last("signature_id"),
    "added": pl.len(),
    "shown": pl.count("decision"),
    "score": pl.max("score"),
    "decision": pl.min("decision"),
    "lapse": pl.max("lapse"),
    "any_original": pl.max("original"),
    "minute": pl.max("minute"),
    "hour": pl.max("hour"),
}


def _while_open(name: str) -> pl.Expr:
    return pl.when(pl.col("open_count") > 0).then(name)


def _plus(name: str, added: pl.Expr) -> pl.Expr:
    return pl.col(name).fill_null(0) + added


_MERGED = {
    "first_seen": pl.min_horizontal("first_seen", "earliest"),
    "last_seen": pl.max_horizontal("last_seen", "latest"),
    "alert_count": _plus("alert_count", pl.col("added")),
    "suppressed_count": _plus("suppressed_count", pl.col("added") - pl.col("shown")),
    "open_count": _plus("open_count", pl.col("shown")),
    "top_score": pl.max_horizontal(_while_open("top_score"), "score"),
    "open_decision": pl.min_horizontal(_while_open("open_decision"), "decision"),
    "open_lapse": pl.max_horizontal(_while_open("open_lapse"), "lapse"),
    "original": pl.max_horizontal(_while_open("original"), "any_original"),
    "peak_minute": pl.max_horizontal("peak_minute", "minute"),
    "peak_hour": pl.max_horizontal("peak_hour", "hour"),
}


def group_summaries(rows: pl.DataFrame, before: pl.DataFrame) -> pl.DataFrame:
    """Each group's summary with the batch added. `before` has a row for each `group_row`."""
    added = rows.with_columns(_WHILE_SHOWN).group_by("group_row").agg(**_ADDED).sort("group_row")
    return before.hstack(added).with_columns(**_MERGED)


def daily_totals(rows: pl.DataFrame, sensor_id: int) -> pl.DataFrame:
    keys = ((pl.col("time") // times.DAY).alias("day"), "signature_id", "decision")
    totals = rows.group_by(keys).agg(alert_count=pl.len(), first_alert_id=pl.min("id"))
    return totals.with_columns(sensor_id=sensor_id)


def hits(rows: pl.DataFrame, column: str, sensor_id: int) -> pl.DataFrame:
    """The count and latest time of the alerts for each rule or pattern that a column names."""
    counted = rows.drop_nulls(column).group_by(column).agg(hits=pl.len(), last_hit=pl.max("time"))
    return counted.with_columns(sensor_id=sensor_id)
