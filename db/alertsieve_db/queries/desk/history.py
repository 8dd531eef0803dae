"""What is known around an alert: what people and the sensor did about its group, and alerts like it."""

from collections.abc import Mapping, Sequence
from itertools import accumulate
from typing import Any

import polars as pl
from sqlalchemy import JSON, Connection, Text, case, cast, func, literal, literal_column, or_, select, tuple_

from alertsieve_db.backends import bulk
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict, fetch_dicts
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED
from alertsieve_db.schema.expressions import (
    DIALECTS,
    IS_UNDOING,
    named,
    total,
    undoing,
)
from alertsieve_db.schema.tables import (
    actions,
    alerts,
    group_labels,
    groups,
    label_entries,
    label_spans,
    releases,
    signatures,
)

MOST_NEIGHBOUR_GROUPS = 300
# Finding the labelled alerts inside a group means reading it, so only this many alerts are read.
MOST_ALERTS_SEARCHED = 50_000
# The sensor's action in `extra`: Snort's and Suricata's formats use the first key, and CEF the others.
_ACTION_KEYS = ("action", "act", "deviceAction")


def actions_on(connection: Connection, group_id: int, ordinal: int) -> list[RowDict]:
    """The actions on a group, oldest first. `covers_alert` is about the alert with this ordinal."""
    entries = label_entries.c
    covers = case((literal(ordinal).between(entries.first_ordinal, entries.last_ordinal), 1), else_=0)
    labelled = (
        select(
            entries.action_id,
            entries.is_true,
            entries.attack_type,
            total(entries.last_ordinal - entries.first_ordinal + 1).label("alerts"),
            func.max(covers).label("covers"),
        )
        .where(entries.group_id == group_id)
        .group_by(entries.action_id, entries.is_true, entries.attack_type)
        .subquery()
    )
    released = (
        select(releases.c.action_id, func.count().label("released"))
        .where(releases.c.group_id == group_id)
        .group_by(releases.c.action_id)
        .subquery()
    )
    touched = select(entries.action_id).where(entries.group_id == group_id)
    query = (
        named(
            action_id=actions.c.id,
            time=actions.c.at,
            alerts=func.coalesce(labelled.c.alerts, 0),
            covers_alert=func.coalesce(labelled.c.covers, 0) == 1,
            released=func.coalesce(released.c.released, 0),
            undone_by=undoing.c.id,
        )
        .add_columns(
            *actions.c["kind", "who", "source", "note", "undoes"], *labelled.c["is_true", "attack_type"]
        )
        .outerjoin_from(actions, labelled, labelled.c.action_id == actions.c.id)
        .outerjoin(released, released.c.action_id == actions.c.id)
        .outerjoin(undoing, IS_UNDOING)
        .where(func.coalesce(actions.c.undoes, actions.c.id).in_(touched) | released.c.released.is_not(None))
    )
    return fetch_dicts(connection, query.order_by(actions.c.id, labelled.c.is_true))


def labelled_neighbours(
    connection: Connection, alert: Mapping[str, Any], columns: Sequence[str]
) -> list[RowDict]:
    """Labelled alerts from the groups that share most with an alert: each group's first and last alert,
    and in groups that are labelled in part, the last of each labelled range."""
    alike = groups.c.signature_id.in_(
        select(signatures.c.id).where(signatures.c.rule == alert["signature_key"])
    )
    shared = [(alike, 4), (group_labels.c.true_count > 0, 1)]
    shared += [(groups.c[end] == alert[end], 2) for end in ("src_ip", "dst_ip") if alert[end]]
    kinship = sum((case((test, weight), else_=0) for test, weight in shared), literal(0))
    labelled = (group_labels.c.true_count + group_labels.c.false_count).label("labelled")
    query = select(*groups.c["id", "first_alert_id", "last_alert_id", "alert_count"], labelled)
    query = query.join(group_labels, group_labels.c.group_id == groups.c.id)
    kin = connection.execute(
        query.order_by(kinship.desc(), groups.c.id.desc()).limit(MOST_NEIGHBOUR_GROUPS)
    ).all()

    ends = Filter(ids=tuple(end for group in kin for end in (group.first_alert_id, group.last_alert_id)))
    found = fetch_dicts(connection, selection.alert_query(connection, ends, columns))
    partial = [group for group in kin if group.labelled < group.alert_count <= MOST_ALERTS_SEARCHED]
    read = accumulate(group.alert_count for group in partial)
    if searched := [
        group.id for group, so_far in zip(partial, read, strict=True) if so_far <= MOST_ALERTS_SEARCHED
    ]:
        range_ends = select(label_spans.c.group_id, label_spans.c.last_ordinal).where(
            label_spans.c.group_id.in_(searched)
        )
        inside = selection.alert_query(connection, Filter(groups=tuple(searched)), columns)
        inside = inside.where(tuple_(alerts.c.group_id, alerts.c.ordinal).in_(range_ends))
        found += fetch_dicts(connection, inside.limit(2000))
    return [other for other in found if other["is_true"] is not None and other["id"] != alert["id"]]


def newest_alerts(connection: Connection, count: int, columns: Sequence[str]) -> pl.DataFrame:
    query = selection.alert_query(connection, Filter(), columns)
    return bulk.fetch(connection, query.order_by(alerts.c.id.desc()).limit(count))


def newest_in_group(connection: Connection, group_id: int, *, shown: bool) -> int | None:
    """The id of a group's newest alert. With `shown`, a suppressed one will do only if there is no other."""
    newest = select(alerts.c.id, alerts.c.decision).join(groups, groups.c.last_alert_id == alerts.c.id)
    last = connection.execute(newest.where(groups.c.id == group_id)).first()
    if last and not (shown and last.decision >= FIRST_SUPPRESSED):
        return int(last.id)
    for verdicts in (("escalate", "review"), None) if shown else (None,):
        match = Filter(groups=(group_id,), verdict=verdicts)
        for batch in selection.alert_batches(connection, match, ["id"], newest_first=True):
            return int(batch["id"][0])
    return None


def sensor_actions(connection: Connection, group_ids: tuple[int, ...]) -> pl.DataFrame:
    """Each distinct `group_id` and `action`: what the sensor itself did about these groups' alerts."""
    found = selection.alert_query(connection, Filter(groups=group_ids), ["group_id", "extra"]).subquery(
        "found"
    )
    parsed = literal_column(DIALECTS[connection.dialect.name].json.format("found.extra"), JSON)
    action = func.coalesce(*(parsed[key].as_string() for key in _ACTION_KEYS))
    # A search of the text spares most alerts the reading of their JSON.
    has_key = or_(*(found.c.extra.contains(f'"{key}":') for key in _ACTION_KEYS))
    query = select(found.c.group_id, cast(action, Text).label("action")).where(has_key).distinct()
    return bulk.fetch(connection, query).drop_nulls()
