"""Writing a batch of alerts with its summaries."""

import polars as pl
from sqlalchemy import Connection, func, select, update

from alertsieve_db.backends import bulk
from alertsieve_db.backends.base import backend_of
from alertsieve_db.queries.ingest import streams
from alertsieve_db.schema.tables import (
    alerts,
    attachments,
    daily_totals,
    group_labels,
    groups,
    model_totals,
    pattern_hits,
    rule_hits,
    signatures,
    source_progress,
)

# The columns of a group that change with its alerts.
SUMMARY = (
    *("first_seen", "last_seen", "last_alert_id", "alert_count", "suppressed_count", "open_count"),
    *("signature_id", "top_score", "open_decision", "open_lapse", "original", "peak_minute", "peak_hour"),
)
LABEL_STATE = ("unresolved", "true_count", "last_false_time", "usual_minute", "usual_hour")
_GROUP_STATE = select(
    *(groups.c[name] for name in ("digest", "id", *SUMMARY) if name not in {"last_alert_id", "signature_id"}),
    *(group_labels.c[name] for name in LABEL_STATE),
).outerjoin_from(groups, group_labels, group_labels.c.group_id == groups.c.id)


def begin(connection: Connection, sensor_id: int) -> int:
    """Lock the sensor, and give its revision."""
    backend_of(connection).go_by_index(connection)
    streams.lock_sensors(connection, [sensor_id])
    return streams.revision(connection, sensor_id)


def signature_ids(connection: Connection, distinct: pl.DataFrame) -> pl.DataFrame:
    """The `digest` and `id` of each signature, which is stored first if it is new."""
    wanted = bulk.among(connection, signatures.c.digest, distinct["digest"])
    query = select(signatures.c.digest, signatures.c.id).where(wanted)
    known = bulk.fetch(connection, query)
    if known.height == distinct.height:
        return known
    # Sensors insert in one order, so two that meet the same new signatures cannot deadlock.
    new = distinct.join(known, on="digest", how="anti").sort("digest").rename({"signature_key": "rule"})
    bulk.insert(connection, signatures, new, "ON CONFLICT (digest) DO NOTHING")
    return bulk.fetch(connection, query)


def group_states(connection: Connection, distinct: pl.DataFrame) -> pl.DataFrame:
    """The summary and label state of each group that exists."""
    wanted = bulk.among(connection, groups.c.digest, distinct["digest"].sort())
    return bulk.fetch(connection, _GROUP_STATE.where(wanted))


def new_group_ids(connection: Connection, count: int) -> pl.Series:
    return bulk.allocate_ids(connection, groups, count)


def new_alert_ids(connection: Connection, count: int) -> pl.Series:
    return bulk.allocate_ids(connection, alerts, count)


def save_groups(connection: Connection, new: pl.DataFrame, changed: pl.DataFrame) -> None:
    if new.height:
        bulk.insert(
            connection, groups, new.with_columns(open_released=0, removed_count=0).select(groups.c.keys())
        )
    bulk.update(connection, groups, changed.select("id", *SUMMARY))


def save_alerts(connection: Connection, rows: pl.DataFrame) -> None:
    bulk.insert(connection, alerts, rows.select(alerts.c.keys()))


def add_daily_totals(connection: Connection, totals: pl.DataFrame) -> None:
    bulk.add_up(connection, daily_totals, totals, sums=["alert_count"])


def add_rule_hits(connection: Connection, hits: pl.DataFrame) -> None:
    bulk.add_up(connection, rule_hits, hits, sums=["hits"], latest=["last_hit"])


def add_pattern_hits(connection: Connection, hits: pl.DataFrame) -> None:
    bulk.add_up(connection, pattern_hits, hits, sums=["hits"], latest=["last_hit"])


def add_model_totals(connection: Connection, **row: int) -> None:
    bulk.add_up(connection, model_totals, pl.DataFrame([row]), sums=["hidden"])


def add_progress(connection: Connection, **row: int | None) -> None:
    progress = pl.DataFrame([row], schema=dict.fromkeys(row, pl.Int64))
    sums, latest = ["alert_count", "skipped_count"], ["stream_id", "last_alert_time"]
    bulk.add_up(connection, source_progress, progress, sums, latest)


def alerts_of_events(connection: Connection, source_id: int, event_keys: pl.Series) -> pl.DataFrame:
    """For each unified2 event key, the source's newest alert that has it."""
    query = (
        select(alerts.c.event_key, func.max(alerts.c.id).label("alert_id"))
        .where(
            alerts.c.event_key.is_not(None), bulk.among(connection, alerts.c.event_key, event_keys.unique())
        )
        .where(alerts.c.source_id == source_id)
        .group_by(alerts.c.event_key)
    )
    return bulk.fetch(connection, query)


def fill_lengths(connection: Connection, lengths: pl.DataFrame) -> None:
    """Give a datagram length to those of the alerts that have none."""
    for alert_id, length in lengths.select("alert_id", "length").iter_rows():
        connection.execute(
            update(alerts).where(alerts.c.id == alert_id, alerts.c.length.is_(None)).values(length=length)
        )


def save_attachments(connection: Connection, rows: pl.DataFrame) -> None:
    bulk.insert(connection, attachments, rows.select("alert_id", "link_type", "kind", "data"))


def alerts_of_source(connection: Connection, source_id: int) -> int:
    return (
        connection.scalar(
            select(source_progress.c.alert_count).where(source_progress.c.source_id == source_id)
        )
        or 0
    )
