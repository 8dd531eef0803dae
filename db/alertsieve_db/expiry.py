"""Finding and deleting what retention may remove."""

from collections.abc import Sequence

import polars as pl
from sqlalchemy import ColumnElement, Connection, delete, exists, func, literal_column, or_, select, union

from alertsieve_db import bulk, selection
from alertsieve_db.decisions import LAST_ESCALATED
from alertsieve_db.filters import Filter
from alertsieve_db.rejects import RECORD_COUNT
from alertsieve_db.tables import (
    BLOCK_SIZE,
    actions,
    activations,
    alerts,
    attachments,
    control,
    groups,
    label_entries,
    model_totals,
    models,
    output_positions,
    rejects,
    removals,
    snapshots,
    streams,
)

# Entries of this action close the removed alerts that still waited in the queue. Its id is below every
# other, so it never counts as resolving a true positive or as answering a release.
EXPIRY_ACTION = 0
# Roll-backs can reach this far.
KEPT_ACTIVATIONS = 10


def _is_removable() -> list[ColumnElement[bool]]:
    snapshot = select(snapshots.c.last_alert_id).where(snapshots.c.stream_id == alerts.c.stream_id)
    # An output that has no position for a sensor has sent none of its alerts.
    outputs = select(func.count(output_positions.c.output.distinct())).scalar_subquery()
    past_it = select(func.count()).where(
        streams.c.id == alerts.c.stream_id,
        output_positions.c.sensor_id == streams.c.sensor_id,
        output_positions.c.position >= alerts.c.id,
    )
    return [
        alerts.c.decision > LAST_ESCALATED,
        selection.ALERT_COLUMNS["is_true"].is_(None),
        ~selection.ALERT_COLUMNS["released"],
        # Later alerts are replayed onto the snapshot at start-up.
        alerts.c.id <= snapshot.scalar_subquery(),
        or_(outputs == 0, outputs == past_it.correlate(alerts).scalar_subquery()),
    ]


def next_alert_id(connection: Connection, after: int) -> int | None:
    found: int | None = connection.scalar(select(func.min(alerts.c.id)).where(alerts.c.id > after))
    return found


def removable_ids(connection: Connection, first: int, last: int, before: int | None) -> list[int]:
    """The alerts in a range of ids that nothing protects; with `before`, only those older than it."""
    old = [] if before is None else [alerts.c.time < before]
    query = select(alerts.c.id).where(alerts.c.id.between(first, last), *old, *_is_removable())
    return list(connection.scalars(query.order_by(alerts.c.id)))


def sensors_of(connection: Connection, alert_ids: Sequence[int]) -> list[int]:
    used = select(alerts.c.stream_id).where(bulk.among(connection, alerts.c.id, alert_ids))
    return list(connection.scalars(select(streams.c.sensor_id).where(streams.c.id.in_(used)).distinct()))


def remove_alerts(
    connection: Connection, alert_ids: Sequence[int], columns: Sequence[str], today: int
) -> pl.DataFrame:
    """Remove those that are still unprotected, and return them. The caller holds their sensors' locks."""
    query = selection.alert_query(connection, Filter(ids=tuple(alert_ids)), columns)
    removed = bulk.fetch(connection, query.where(*_is_removable()))
    own = bulk.among(connection, attachments.c.alert_id, removed["id"])
    # Packets whose event was never logged have no time, so they go with those stored around them.
    if last := connection.scalar(select(func.max(attachments.c.id)).where(own)):
        connection.execute(
            delete(attachments).where(attachments.c.alert_id.is_(None), attachments.c.id < last)
        )
        connection.execute(delete(attachments).where(own))
    connection.execute(delete(alerts).where(bulk.among(connection, alerts.c.id, removed["id"])))
    total = pl.DataFrame({"day": [today], "alert_count": [removed.height]})
    bulk.add_up(connection, removals, total, sums=["alert_count"])
    return removed


def remove_empty_groups(connection: Connection, group_ids: pl.Series) -> set[int]:
    """Remove those of these groups that have neither alerts nor a history, and say which."""
    has_history = exists().where(
        label_entries.c.group_id == groups.c.id, label_entries.c.action_id != EXPIRY_ACTION
    )
    # Most groups that are not empty still have their newest alert, which is quick to find.
    has_newest = exists().where(alerts.c.id == groups.c.last_alert_id)
    query = select(groups.c.id, groups.c.first_alert_id, groups.c.last_alert_id).where(
        bulk.among(connection, groups.c.id, group_ids), ~has_newest, ~has_history
    )
    doubtful = bulk.fetch(connection, query)
    empty = set(doubtful["id"]) - _holding_alerts(connection, doubtful)
    for table, column in ((label_entries, label_entries.c.group_id), (groups, groups.c.id)):
        connection.execute(delete(table).where(bulk.among(connection, column, sorted(empty))))
    return empty


def _holding_alerts(connection: Connection, doubtful: pl.DataFrame) -> set[int]:
    first, last = (pl.col(name) // BLOCK_SIZE for name in ("first_alert_id", "last_alert_id"))
    by_block = doubtful.select("id", block=pl.int_ranges(first, last + 1)).explode("block")
    block_of_alert = literal_column(f"({alerts.name}.id / {BLOCK_SIZE})", alerts.c.id.type)
    found: set[int] = set()
    for block, ids in by_block.group_by("block").agg("id").iter_rows():
        query = select(alerts.c.group_id).where(
            block_of_alert == block, bulk.among(connection, alerts.c.group_id, ids)
        )
        found.update(connection.scalars(query.distinct()))
    return found


def take_entries(connection: Connection, group_ids: pl.Series, now: int) -> pl.DataFrame:
    """Remove and return these groups' expiry entries, for the caller to extend and store again."""
    action = {"id": EXPIRY_ACTION, "at": now, "kind": "expire", "who": "retention", "source": "retention"}
    bulk.insert(
        connection, actions, pl.DataFrame([action]), "ON CONFLICT (id) DO UPDATE SET at = excluded.at"
    )
    own = (
        bulk.among(connection, label_entries.c.group_id, group_ids),
        label_entries.c.action_id == EXPIRY_ACTION,
    )
    entries = bulk.fetch(connection, select(label_entries).where(*own))
    connection.execute(delete(label_entries).where(*own))
    return entries


def remove_rejects(connection: Connection, before: int, limit: int) -> int:
    old = select(rejects.c.id).where(rejects.c.at < before).order_by(rejects.c.id).limit(limit)
    count = connection.execute(select(RECORD_COUNT).where(rejects.c.id.in_(old))).scalar_one()
    connection.execute(delete(rejects).where(rejects.c.id.in_(old)))
    return count


def remove_models(connection: Connection, before: int, limit: int) -> int:
    """Remove models that were last made or used before a time, and that no roll-back is likely to want."""
    latest = select(activations.c.id).order_by(activations.c.id.desc()).limit(KEPT_ACTIVATIONS)
    lately = or_(activations.c.at >= before, activations.c.id.in_(latest))
    wanted = union(
        *(select(activations.c[name]).where(lately) for name in ("model_id", "previous_model_id")),
        select(control.c.active_model_id),
        # SQLite would give the newest model's id to the next one.
        select(func.max(models.c.id)),
    )
    kept = [model for model in connection.scalars(wanted) if model is not None]
    old = select(models.c.id).where(models.c.created_at < before, models.c.id.not_in(kept)).limit(limit)
    ids = list(connection.scalars(old))
    for table, column in ((model_totals, model_totals.c.model_id), (models, models.c.id)):
        connection.execute(delete(table).where(column.in_(ids)))
    return len(ids)


def forget_output(connection: Connection, name: str) -> int:
    return connection.execute(delete(output_positions).where(output_positions.c.output == name)).rowcount
