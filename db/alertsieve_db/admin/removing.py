"""Finding and deleting what retention may remove."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

import polars as pl
from sqlalchemy import (
    ColumnElement,
    Connection,
    Select,
    case,
    delete,
    exists,
    func,
    literal,
    or_,
    select,
    text,
    true,
    union,
)

from alertsieve_db.backends import bulk
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.forwarding import RELEASES
from alertsieve_db.queries.ingest.rejects import RECORD_COUNT
from alertsieve_db.schema.decisions import LAST_ESCALATED
from alertsieve_db.schema.expressions import (
    in_force,
)
from alertsieve_db.schema.tables import (
    IS_AUDITED,
    actions,
    activations,
    alerts,
    attachments,
    control,
    daily_totals,
    groups,
    label_entries,
    label_spans,
    model_totals,
    models,
    output_positions,
    rejects,
    releases,
    removals,
    removed_ranges,
    signatures,
    snapshots,
    streams,
)

# Roll-backs can reach this far.
KEPT_ACTIVATIONS = 10


# What retention needs to know of an alert.
_FACTS = (
    "id",
    "group_id",
    "ordinal",
    "shown_ordinal",
    "decision",
    "time",
    "signature_id",
    "context",
    "is_true",
)


class Limits(NamedTuple):
    """What one pass may remove."""

    # Only alerts older than this; None for any age.
    before: int | None
    # The newest action at its start. Alerts labelled later stay, as they may belong in training's sample.
    seen: int
    # Audited alerts from this id on stay, since the miss rate is taken from them.
    audit_from_id: int


def _is_removable(limits: Limits) -> list[ColumnElement[bool]]:
    is_true, label_action = selection.ALERT_COLUMNS["is_true"], in_force(label_spans.c.action_id)
    snapshot = select(snapshots.c.last_alert_id).where(snapshots.c.stream_id == alerts.c.stream_id)
    sensor = select(streams.c.sensor_id).where(streams.c.id == alerts.c.stream_id).correlate(alerts)
    label_saw = select(actions.c.seen).where(actions.c.id == label_action.correlate(alerts)).correlate(alerts)
    release_waits = exists().where(
        releases.c.alert_id == alerts.c.id,
        or_(
            releases.c.action_id > func.coalesce(label_saw.scalar_subquery(), 0),
            ~_is_sent(literal(RELEASES), releases.c.id),
        ),
    )
    is_old = (
        true()
        if limits.before is None
        else func.coalesce(alerts.c.sensor_time, alerts.c.time) < limits.before
    )
    return [
        is_old,
        case(
            (is_true.is_(None), alerts.c.decision > LAST_ESCALATED),
            else_=~is_true & (label_action <= limits.seen),
        ),
        ~release_waits,
        or_(alerts.c.id < limits.audit_from_id, text(f"NOT ({IS_AUDITED})")),
        # Later alerts are replayed onto the snapshot at start-up.
        alerts.c.id <= snapshot.scalar_subquery(),
        _is_sent(sensor.scalar_subquery(), alerts.c.id),
    ]


def _is_sent(feed: ColumnElement[int], place: ColumnElement[int]) -> ColumnElement[bool]:
    # An output that has no position for a sensor has sent none of its alerts.
    outputs = select(func.count(output_positions.c.output.distinct())).correlate(None).scalar_subquery()
    past_it = select(func.count()).where(
        output_positions.c.sensor_id == feed, output_positions.c.position >= place
    )
    return or_(outputs == 0, outputs == past_it.correlate_except(output_positions).scalar_subquery())


def next_alert_id(connection: Connection, after: int) -> int | None:
    found: int | None = connection.scalar(select(func.min(alerts.c.id)).where(alerts.c.id > after))
    return found


def removable(connection: Connection, first: int, last: int, limits: Limits) -> pl.DataFrame:
    """The alerts in a range of ids that no label, release, audit, restart or output needs."""
    query = selection.alert_query(connection, Filter(), _FACTS)
    return bulk.fetch(connection, query.where(alerts.c.id.between(first, last), *_is_removable(limits)))


def sensors_of(connection: Connection, alert_ids: Sequence[int]) -> list[int]:
    used = select(alerts.c.stream_id).where(bulk.among(connection, alerts.c.id, alert_ids))
    return list(connection.scalars(select(streams.c.sensor_id).where(streams.c.id.in_(used)).distinct()))


def remove_alerts(connection: Connection, removed: pl.DataFrame, today: int) -> None:
    """Delete alerts with their attachments, and count them. The caller holds their sensors' locks."""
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
    counts = removed.group_by(id="signature_id").agg(count=pl.len()).sort("id")
    _count_removed(connection, counts)


def _count_removed(connection: Connection, counts: pl.DataFrame) -> None:
    query = select(signatures.c.id, signatures.c.removed_count)
    before = bulk.fetch(connection, query.where(bulk.among(connection, signatures.c.id, counts["id"])))
    after = before.join(counts, on="id").select("id", pl.col("removed_count") + pl.col("count"))
    bulk.update(connection, signatures, after)


def removed_from(connection: Connection, group_ids: Iterable[int]) -> pl.DataFrame:
    wanted = bulk.among(connection, removed_ranges.c.group_id, group_ids)
    return bulk.fetch(connection, select(removed_ranges).where(wanted))


def take_adjacent(connection: Connection, added: pl.DataFrame) -> pl.DataFrame:
    """Delete and return the removed ranges that may touch these, for the caller to join and store again."""
    near = (
        bulk.among(connection, removed_ranges.c.group_id, added["group_id"].unique()),
        bulk.among(connection, removed_ranges.c.last_ordinal, (added["first_ordinal"] - 1).unique())
        # The sum keeps SQLite from probing its index with every pair of group and ordinal.
        | bulk.among(connection, removed_ranges.c.first_ordinal + 0, (added["last_ordinal"] + 1).unique()),
    )
    found = bulk.fetch(connection, select(removed_ranges).where(*near))
    connection.execute(delete(removed_ranges).where(*near))
    return found


def add_removed(connection: Connection, ranges: pl.DataFrame) -> None:
    bulk.insert(connection, removed_ranges, ranges.select(removed_ranges.c.keys()))


def remove_empty_groups(connection: Connection, group_ids: pl.Series) -> int:
    """Remove those of these groups that have neither alerts nor a history, and say how many."""
    query = select(groups.c.id).where(
        bulk.among(connection, groups.c.id, group_ids),
        groups.c.removed_count == groups.c.alert_count,
        ~exists().where(label_entries.c.group_id == groups.c.id),
    )
    empty = list(connection.scalars(query))
    for table, column in ((removed_ranges, removed_ranges.c.group_id), (groups, groups.c.id)):
        connection.execute(delete(table).where(bulk.among(connection, column, empty)))
    return len(empty)


def unused_signatures(connection: Connection) -> pl.DataFrame:
    """The `id` of each that no alert or group has, with its `heir`: the newest of its key and priority."""
    heir = func.max(signatures.c.id).over(partition_by=(signatures.c.rule, signatures.c.priority))
    listed = select(signatures.c.id, heir.label("heir")).subquery()
    query = select(listed).where(listed.c.id != listed.c.heir, listed.c.id.in_(_without_alerts()))
    found = bulk.fetch(connection, query)
    if found.is_empty():
        return found
    in_use = bulk.fetch(connection, select(groups.c.signature_id.label("id")).distinct())
    return found.join(in_use, on="id", how="anti").sort("id")


def _without_alerts(*conditions: ColumnElement[bool]) -> Select[int]:
    return (
        select(signatures.c.id)
        .join(daily_totals, daily_totals.c.signature_id == signatures.c.id)
        .where(signatures.c.removed_count > 0, *conditions)
        .group_by(signatures.c.id, signatures.c.removed_count)
        .having(func.sum(daily_totals.c.alert_count) == signatures.c.removed_count)
    )


def remove_signatures(connection: Connection, unused: pl.DataFrame) -> int:
    """Remove those still unused, and give their totals to their heirs. Every sensor must be locked."""
    ids = list(connection.scalars(_without_alerts(bulk.among(connection, signatures.c.id, unused["id"]))))
    own = bulk.among(connection, daily_totals.c.signature_id, ids)
    totals = bulk.fetch(connection, select(daily_totals).where(own))
    connection.execute(delete(daily_totals).where(own))
    connection.execute(delete(signatures).where(bulk.among(connection, signatures.c.id, ids)))
    inherited = (
        totals.join(unused, left_on="signature_id", right_on="id")
        .group_by("day", "sensor_id", "decision", signature_id="heir")
        .agg(pl.sum("alert_count"), pl.min("first_alert_id"))
    )
    bulk.add_up(connection, daily_totals, inherited, sums=["alert_count"], least=["first_alert_id"])
    _count_removed(connection, inherited.group_by(id="signature_id").agg(count=pl.sum("alert_count")))
    return len(ids)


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
