"""The label history, and what is derived from it."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import polars as pl
from sqlalchemy import Connection, RowMapping, Table, delete, func, select

from alertsieve_db.backends import bulk
from alertsieve_db.backends.base import backend_of, insert_row
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.schema.decisions import Decision
from alertsieve_db.schema.expressions import (
    IS_RELEASED,
    IS_UNDOING,
    STANDS,
    Query,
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


def take_turn(connection: Connection) -> None:
    """Wait for other actions, so that their ids, and those of releases, commit in order."""
    backend_of(connection).serialise(connection, "labels")


def begin_action(connection: Connection, **values: object) -> int:
    take_turn(connection)
    return insert_row(connection, actions, values)


def newest_action(connection: Connection) -> int:
    return connection.scalar(select(func.max(actions.c.id))) or 0


def undoable_action(connection: Connection, *, action_id: int | None, who: str) -> RowMapping | None:
    """The given label, note or resolution, or else this user's latest, unless it is undone already."""
    query = select(actions).where(actions.c.kind.in_(["label", "note", "resolve"]), STANDS)
    query = query.where(actions.c.who == who if action_id is None else actions.c.id == action_id)
    return connection.execute(query.order_by(actions.c.id.desc()).limit(1)).mappings().first()


def add_entries(connection: Connection, entries: pl.DataFrame) -> None:
    bulk.insert(
        connection, label_entries, entries.select(label_entries.c.keys()).sort("group_id", "first_ordinal")
    )


def entries_of_action(connection: Connection, action_id: int) -> pl.DataFrame:
    return bulk.fetch(connection, select(label_entries).where(label_entries.c.action_id == action_id))


def standing_entries(
    connection: Connection, group_ids: Iterable[int], kinds: Sequence[str] = ("label", "resolve")
) -> pl.DataFrame:
    """The labels and resolutions of these groups that have not been undone."""
    query = (
        select(label_entries, actions.c.at, actions.c.source, actions.c.seen)
        .join(actions, actions.c.id == label_entries.c.action_id)
        .where(bulk.among(connection, label_entries.c.group_id, group_ids), actions.c.kind.in_(kinds), STANDS)
    )
    return bulk.fetch(connection, query)


def replace_derived(
    connection: Connection,
    group_ids: pl.Series,
    spans: pl.DataFrame,
    summaries: pl.DataFrame,
) -> None:
    def rewrite(table: Table, rows: pl.DataFrame) -> None:
        connection.execute(delete(table).where(bulk.among(connection, table.c.group_id, group_ids)))
        bulk.insert(connection, table, rows.select(table.c.keys()).sort(table.primary_key.columns.keys()))

    rewrite(label_spans, spans)
    rewrite(group_labels, summaries)


def update_groups(connection: Connection, changed: pl.DataFrame) -> None:
    bulk.update(connection, groups, changed)


def true_spans(connection: Connection, group_ids: Iterable[int]) -> pl.DataFrame:
    query = select(label_spans, actions.c.source).join(actions, actions.c.id == label_spans.c.action_id)
    return bulk.fetch(
        connection,
        query.where(bulk.among(connection, label_spans.c.group_id, group_ids), label_spans.c.is_true),
    )


def all_spans(connection: Connection) -> pl.DataFrame:
    query = select(label_spans, actions.c.at).join(actions, actions.c.id == label_spans.c.action_id)
    return bulk.fetch(connection, query)


def suppressed_alerts(connection: Connection, match: Filter, *columns: str) -> pl.DataFrame:
    """The alerts that match and are still hidden."""
    return bulk.fetch(connection, _still_suppressed(connection, match, columns))


def suppressed_by_pattern(connection: Connection, match: Filter, pattern_id: int) -> pl.DataFrame:
    query = _still_suppressed(connection, match, ())
    own = alerts.c.pattern_id == pattern_id, alerts.c.decision == int(Decision.SUPPRESS_PATTERN)
    return bulk.fetch(connection, query.where(*own))


def suppressed_by_rule(connection: Connection, rule_id: int) -> pl.DataFrame:
    return bulk.fetch(
        connection, _still_suppressed(connection, Filter(), ()).where(alerts.c.rule_id == rule_id)
    )


def _still_suppressed(connection: Connection, match: Filter, columns: Sequence[str]) -> Query:
    wanted = ["id", "group_id", "ordinal", "decision", *columns]
    query = selection.alert_query(connection, replace(match, verdict=("suppress",)), wanted)
    return query.where(~IS_RELEASED)


def add_releases(connection: Connection, suppressed: pl.DataFrame, action_id: int) -> None:
    rows = suppressed.sort("id").select("group_id", "ordinal", alert_id="id", action_id=action_id)
    bulk.insert(connection, releases, rows, "ON CONFLICT (alert_id) DO NOTHING")


def releases_in(connection: Connection, group_ids: Iterable[int]) -> pl.DataFrame:
    query = select(*releases.c["group_id", "ordinal", "action_id"])
    return bulk.fetch(connection, query.where(bulk.among(connection, releases.c.group_id, group_ids)))


def undone_since(connection: Connection, moment: int) -> list[int]:
    """The labels that stood at a moment, and have been undone since."""
    query = select(actions.c.id).join(undoing, IS_UNDOING)
    return list(
        connection.scalars(
            query.where(actions.c.kind == "label", actions.c.at <= moment, undoing.c.at >= moment)
        )
    )


def no_longer_false(connection: Connection, undone: Sequence[int]) -> list[str]:
    """The signature keys that these undone actions called false, and that no standing label does."""
    called_false = (
        select(signatures.c.rule)
        .distinct()
        .select_from(label_entries)
        .join(actions, actions.c.id == label_entries.c.action_id)
        .join(groups, groups.c.id == label_entries.c.group_id)
        .join(signatures, signatures.c.id == groups.c.signature_id)
        .where(~label_entries.c.is_true)
    )
    own = bulk.among(connection, label_entries.c.action_id, undone)
    keys = set(connection.scalars(called_false.where(own)))
    return sorted(keys and keys - set(connection.scalars(called_false.where(STANDS))))


def true_positive_hosts(connection: Connection) -> pl.DataFrame:
    """Both ends of the groups that have a true positive, with when it happened and when it was labelled."""
    query = (
        select(
            groups.c.src_ip,
            groups.c.dst_ip,
            groups.c.src_name,
            groups.c.dst_name,
            group_labels.c.last_true_time,
            group_labels.c.true_labelled_at,
        )
        .join(groups, groups.c.id == group_labels.c.group_id)
        .where(group_labels.c.last_true_time.is_not(None))
    )
    return bulk.fetch(connection, query)


def sensors_of(connection: Connection, group_ids: Iterable[int]) -> list[int]:
    query = select(groups.c.sensor_id).where(bulk.among(connection, groups.c.id, group_ids)).distinct()
    return list(connection.scalars(query))
