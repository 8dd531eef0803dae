"""Finding the groups and alerts that a filter matches, without scanning more than it must."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

import polars as pl
from sqlalchemy import (
    Boolean,
    ColumnElement,
    Connection,
    Text,
    false,
    func,
    select,
    text,
)

from alertsieve_db.backends import bulk
from alertsieve_db.backends.base import backend_of
from alertsieve_db.queries.filters import Filter, Level
from alertsieve_db.schema.expressions import (
    BLOCK,
    IS_RELEASED,
    Query,
    Value,
    in_force,
)
from alertsieve_db.schema.tables import (
    BLOCK_SIZE,
    DAY,
    alerts,
    daily_totals,
    group_labels,
    groups,
    label_spans,
    sensors,
    signatures,
)

# Past this many groups, reading a block of alerts is quicker than looking each group up in it.
MOST_GROUPS_TO_PROBE = 10_000
MOST_SIGNATURES_TO_PROBE = 20

_ENDS = ("src_ip", "dst_ip", "src_name", "dst_name", "src_key", "dst_key")
_SHARED: dict[str, Value] = {
    "sensor": sensors.c.name,
    "signature_key": signatures.c.rule,
    **{
        name: signatures.c[name]
        for name in ("gid", "sid", "rev", "signature", "classification", "priority", "family")
    },
}


GROUP_COLUMNS: dict[str, Value] = {
    **{column.name: column for column in group_labels.c},
    **{column.name: column for column in groups.c if column.name != "id"},
    **_SHARED,
    "group_id": groups.c.id,
}
ALERT_COLUMNS: dict[str, Value] = {
    **{column.name: column for column in alerts.c},
    **{name: groups.c[name] for name in (*_ENDS, "sensor_id")},
    **_SHARED,
    "is_true": in_force(label_spans.c.is_true).cast(Boolean),
    "attack_type": in_force(label_spans.c.attack_type).cast(Text),
    "released": IS_RELEASED,
}
# What it takes to make an alert batch again.
BATCH_COLUMNS = (
    *("time", "signature_key", "gid", "sid", "rev", "signature", "classification", "priority", "protocol"),
    *("src_ip", "src_port", "dst_ip", "dst_port", "length", "src_name", "dst_name", "request", "repeats"),
)


_BLOCKS = text(f"""
    WITH RECURSIVE found (id) AS (
        SELECT min(id) FROM alert_rows WHERE id >= :first
        UNION ALL
        SELECT (SELECT min(a.id) FROM alert_rows a WHERE a.id >= (found.id / {BLOCK_SIZE} + 1) * {BLOCK_SIZE})
        FROM found WHERE found.id < :last
    )
    SELECT id / {BLOCK_SIZE} FROM found WHERE id <= :last""")


class SqlTerms:
    def __init__(self, connection: Connection, columns: dict[str, Value]) -> None:
        self._connection, self._columns = connection, columns
        self.used: set[str] = set()

    def column(self, name: str) -> Value:
        self.used.add(name)
        return self._columns[name]

    def is_in(self, name: str, values: Iterable[int]) -> ColumnElement[bool]:
        return bulk.among(self._connection, self.column(name), values)

    def is_absent(self, name: str) -> ColumnElement[bool]:
        return self.column(name).is_(None)

    def nothing(self) -> ColumnElement[bool]:
        return false()

    def folded(self, name: str, sought: str) -> ColumnElement[str]:
        if sought.isascii():
            return func.lower(self.column(name), type_=Text)
        return backend_of(self._connection).folded(self.column(name), sought)

    def contains(self, value: ColumnElement[str], text: str) -> ColumnElement[bool]:
        return value.contains(text, autoescape=True)

    def ends_with(self, value: ColumnElement[str], text: str) -> ColumnElement[bool]:
        # Not LIKE, which ignores letter case in SQLite only.
        return func.substr(value, func.length(value) - len(text) + 1) == text


def group_query(connection: Connection, match: Filter, columns: Sequence[str]) -> Query:
    """The groups that hold an alert that matches, going by their newest message and priority.

    Columns are names in GROUP_COLUMNS.
    """
    terms = SqlTerms(connection, GROUP_COLUMNS)
    conditions = match.group_conditions(terms)
    if match.since is not None:
        conditions.append(groups.c.last_seen >= match.since)
    if replace(match, since=None).only(Level.ALERT, Level.TOTALS):
        conditions.append(groups.c.id.in_(alert_query(connection, match, ["group_id"]).correlate(None)))
    query = (
        select(*(terms.column(name).label(name) for name in columns)).select_from(groups).where(*conditions)
    )
    if terms.used & (set(group_labels.c.keys()) - {"group_id", "family"}):
        query = query.outerjoin(group_labels, group_labels.c.group_id == groups.c.id)
    return _with_names(query, terms.used, groups.c.signature_id)


def alert_query(connection: Connection, match: Filter, columns: Sequence[str]) -> Query:
    """The alerts that match, in no order. Columns are names in ALERT_COLUMNS."""
    return _alert_query(connection, match, columns, _Scope(connection, match))


def find_groups(connection: Connection, match: Filter, columns: Sequence[str]) -> pl.DataFrame:
    return bulk.fetch(connection, group_query(connection, match, columns))


def find_alerts(connection: Connection, match: Filter, columns: Sequence[str]) -> pl.DataFrame:
    return bulk.fetch(connection, alert_query(connection, match, columns))


def alert_batches(
    connection: Connection, match: Filter, columns: Sequence[str], *, newest_first: bool = False
) -> Iterator[pl.DataFrame]:
    """The alerts that match, in order of id, a block at a time. `columns` must hold "id"."""
    scope = _Scope(connection, match)
    for block in scope.blocks[:: -1 if newest_first else 1]:
        batch = bulk.fetch(connection, _alert_query(connection, match, columns, scope, block))
        if batch.height:
            yield batch.sort("id", descending=newest_first)


def alerts_after(connection: Connection, alert_id: int, columns: Sequence[str]) -> pl.DataFrame:
    query = alert_query(connection, Filter(), columns).where(alerts.c.id > alert_id)
    return bulk.fetch(connection, query.order_by(alerts.c.id))


def last_alert_id(connection: Connection) -> int:
    return connection.scalar(select(func.max(alerts.c.id))) or 0


class _Scope:
    """The blocks of ids, and if they are few the groups, in which a filter's alerts lie."""

    def __init__(self, connection: Connection, match: Filter) -> None:
        self._connection, self._ids = connection, match.ids
        self.group_ids: list[int] | None = None
        self.first_id = connection.scalar(select(func.min(alerts.c.id))) or 0
        last_id = last_alert_id(connection)
        if match.since is not None:
            recent = select(func.min(daily_totals.c.first_alert_id)).where(
                daily_totals.c.day >= match.since // DAY
            )
            self.first_id = max(self.first_id, connection.scalar(recent) or last_id + 1)
        if match.ids is None and (shared := _by_group(connection, match)):
            query = group_query(connection, shared, ["group_id", "first_alert_id", "last_alert_id"])
            found = connection.execute(query.limit(MOST_GROUPS_TO_PROBE + 1)).all()
            if len(found) <= MOST_GROUPS_TO_PROBE:
                self.group_ids = [row.group_id for row in found]
                self.first_id = max(
                    self.first_id, min((row.first_alert_id for row in found), default=last_id + 1)
                )
                last_id = max((row.last_alert_id for row in found), default=0)
        self._last_id = last_id

    @cached_property
    def blocks(self) -> list[int]:
        if self._ids is not None:
            return sorted({alert_id // BLOCK_SIZE for alert_id in self._ids})
        return blocks_between(self._connection, self.first_id, self._last_id)


def blocks_between(connection: Connection, first_id: int, last_id: int) -> list[int]:
    """The blocks that hold an alert in a range of ids. Retention and restoring leave wide gaps."""
    return list(connection.scalars(_BLOCKS, {"first": first_id, "last": last_id}))


def _by_group(connection: Connection, match: Filter) -> Filter:
    """A filter for the groups that can hold a match. It goes by key: messages and priorities change."""
    shared = match.only(Level.SENSOR, Level.GROUP)
    if described := match.only(Level.SIGNATURE, Level.REVISION):
        conditions = described.group_conditions(SqlTerms(connection, _SHARED))
        query = select(signatures.c.rule).where(*conditions).distinct()
        keys = tuple(connection.scalars(query.limit(MOST_SIGNATURES_TO_PROBE + 1)))
        if len(keys) <= MOST_SIGNATURES_TO_PROBE:
            return replace(shared, signature=keys)
    return shared


def _alert_query(
    connection: Connection, match: Filter, columns: Sequence[str], scope: _Scope, block: int | None = None
) -> Query:
    terms = SqlTerms(connection, ALERT_COLUMNS)
    conditions = [*match.group_conditions(terms), *match.alert_conditions(terms)]
    if scope.group_ids is not None:
        conditions.append(bulk.among(connection, BLOCK, scope.blocks if block is None else [block]))
        conditions.append(bulk.among(connection, alerts.c.group_id, scope.group_ids))
    elif block is not None:
        conditions.append(
            alerts.c.id.between(max(block * BLOCK_SIZE, scope.first_id), (block + 1) * BLOCK_SIZE - 1)
        )
    elif match.since is not None and match.ids is None:
        conditions.append(alerts.c.id >= scope.first_id)
    query = (
        select(*(terms.column(name).label(name) for name in columns)).select_from(alerts).where(*conditions)
    )
    if terms.used & {*_ENDS, "sensor_id", "sensor"}:
        query = query.outerjoin(groups, groups.c.id == alerts.c.group_id)
    return _with_names(query, terms.used, alerts.c.signature_id)


def _with_names(query: Query, used: set[str], signature_id: ColumnElement[int]) -> Query:
    if "sensor" in used:
        query = query.outerjoin(sensors, sensors.c.id == groups.c.sensor_id)
    if used & (_SHARED.keys() - {"sensor"}):
        query = query.outerjoin(signatures, signatures.c.id == signature_id)
    return query
