"""Taking back or amending one alert that was stored from half a record, and its share of the summaries."""

from collections.abc import Collection, Mapping
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Connection,
    Row,
    Table,
    and_,
    delete,
    exists,
    func,
    select,
    update,
)

from alertsieve_db.backends import bulk
from alertsieve_db.backends.base import backend_of
from alertsieve_db.queries import selection
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED, Decision
from alertsieve_db.schema.expressions import (
    BLOCK,
)
from alertsieve_db.schema.tables import (
    DAY,
    alerts,
    attachments,
    daily_totals,
    groups,
    label_entries,
    model_totals,
    pattern_hits,
    releases,
    rule_hits,
    source_progress,
)

_RIGHTS = {"UPDATE": (alerts,), "DELETE": (alerts, groups, attachments, daily_totals)}
# What half a record may get wrong without leaving its group.
AMENDABLE = ("src_port", "dst_port", "length", "protocol", "request", "extra")


def are_allowed(connection: Connection) -> bool:
    """Whether the user may change alerts. A PostgreSQL user may be allowed only to add them."""
    may = backend_of(connection).may
    return all(may(connection, right, table.name) for right, tables in _RIGHTS.items() for table in tables)


def _in_group(connection: Connection, group_id: int, first_id: int, last_id: int) -> ColumnElement[bool]:
    blocks = selection.blocks_between(connection, first_id, last_id)
    return bulk.among(connection, BLOCK, blocks) & (alerts.c.group_id == group_id)


def find(
    connection: Connection, group_digest: int, values: Mapping[str, Any], not_from: Collection[int]
) -> Row[Any] | None:
    """A group's newest alert with this time and these ports, unless it is from one of some sources."""
    if (group := connection.execute(select(groups).where(groups.c.digest == group_digest)).first()) is None:
        return None
    query = select(alerts).where(
        _in_group(connection, group.id, group.first_alert_id, group.last_alert_id),
        alerts.c.source_id.not_in(not_from),
        *(alerts.c[name] == values[name] for name in ("time", "src_port", "dst_port")),
    )
    return connection.execute(query.order_by(alerts.c.id.desc()).limit(1)).first()


def is_spoken_for(connection: Connection, alert: Row[Any]) -> bool:
    """Whether it or a later alert of its group is labelled, released or pruned, which fixes its place."""
    labelled = exists().where(
        label_entries.c.group_id == alert.group_id, label_entries.c.last_ordinal >= alert.ordinal
    )
    released = exists().where(releases.c.group_id == alert.group_id, releases.c.alert_id >= alert.id)
    group = connection.execute(select(groups).where(groups.c.id == alert.group_id)).one()
    later = connection.scalar(select(func.count()).where(_after(connection, alert, group)))
    return bool(later != group.alert_count - alert.ordinal or connection.scalar(select(labelled | released)))


def _after(connection: Connection, alert: Row[Any], group: Row[Any]) -> ColumnElement[bool]:
    return and_(_in_group(connection, group.id, alert.id, group.last_alert_id), alerts.c.id > alert.id)


def amend(connection: Connection, alert: Row[Any], values: Mapping[str, Any]) -> None:
    connection.execute(
        update(alerts).where(alerts.c.id == alert.id).values({n: values[n] for n in AMENDABLE})
    )


def take_back(connection: Connection, alert: Row[Any]) -> None:
    """Remove an alert that is not spoken for, as if it had never been stored. The caller locks its sensor."""
    group = connection.execute(select(groups).where(groups.c.id == alert.group_id)).one()
    connection.execute(delete(attachments).where(attachments.c.alert_id == alert.id))
    connection.execute(delete(alerts).where(alerts.c.id == alert.id))
    _leave_group(connection, alert, group)

    day = {"day": alert.time // DAY, "signature_id": alert.signature_id, "decision": alert.decision}
    _count_down(connection, daily_totals, "alert_count", sensor_id=group.sensor_id, **day)
    connection.execute(delete(daily_totals).filter_by(sensor_id=group.sensor_id, alert_count=0, **day))
    _count_down(connection, source_progress, "alert_count", source_id=alert.source_id)
    if alert.rule_id is not None:
        _count_down(connection, rule_hits, "hits", rule_id=alert.rule_id, sensor_id=group.sensor_id)
    if alert.decision == Decision.SUPPRESS_PATTERN:
        _count_down(connection, pattern_hits, "hits", pattern_id=alert.pattern_id, sensor_id=group.sensor_id)
    if alert.decision == Decision.SUPPRESS_MODEL:
        _count_down(connection, model_totals, "hidden", model_id=alert.model_id, sensor_id=group.sensor_id)


def _count_down(connection: Connection, table: Table, column: str, **key: int) -> None:
    connection.execute(update(table).filter_by(**key).values({column: table.c[column] - 1}))


def _leave_group(connection: Connection, alert: Row[Any], group: Row[Any]) -> None:
    itself = groups.c.id == group.id
    if group.alert_count == 1:
        connection.execute(delete(groups).where(itself))
        return
    shown = int(alert.decision < FIRST_SUPPRESSED)
    connection.execute(
        update(alerts)
        .where(_after(connection, alert, group))
        .values(ordinal=alerts.c.ordinal - 1, shown_ordinal=alerts.c.shown_ordinal - shown)
    )
    values = {
        "alert_count": group.alert_count - 1,
        "suppressed_count": group.suppressed_count - (1 - shown),
        "open_count": group.open_count - shown,
    }
    others = _in_group(connection, group.id, group.first_alert_id, group.last_alert_id)
    labelled = select(func.max(label_entries.c.last_ordinal)).where(label_entries.c.group_id == group.id)
    is_open = (alerts.c.decision < FIRST_SUPPRESSED) & (alerts.c.ordinal > (connection.scalar(labelled) or 0))
    # Only what this alert had set is worked out again, since retention may have removed others.
    for name, own, query in (
        ("first_seen", alert.time, select(func.min(alerts.c.time))),
        ("last_seen", alert.time, select(func.max(alerts.c.time))),
        ("first_alert_id", alert.id, select(func.min(alerts.c.id))),
        ("last_alert_id", alert.id, select(func.max(alerts.c.id))),
        ("top_score", alert.score, select(func.max(alerts.c.score)).where(is_open)),
        ("open_decision", alert.decision, select(func.min(alerts.c.decision)).where(is_open)),
    ):
        if getattr(group, name) == own and (value := connection.scalar(query.where(others))) is not None:
            values[name] = value
    connection.execute(update(groups).where(itself).values(values))
