"""Ranking the groups that wait for an analyst, in one pass over their summaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import (
    BigInteger,
    Connection,
    Double,
    Integer,
    LargeBinary,
    case,
    exists,
    func,
    literal,
    select,
)

from alertsieve_db.queries.desk import summaries
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.records import Record, records
from alertsieve_db.schema.decisions import LAST_ESCALATED, Decision
from alertsieve_db.schema.report_views import Query, Value
from alertsieve_db.schema.tables import (
    actions,
    alerts,
    daily_totals,
    group_labels,
    groups,
    label_entries,
    signatures,
    streams,
)

_COLUMNS = (
    *("group_id", "sensor", "sensor_id", "rule", "gid", "sid", "signature", "classification", "priority"),
    *("src_ip", "dst_ip", "src_name", "dst_name", "first_seen", "last_seen", "last_alert_id"),
    *("alert_count", "suppressed_count", "open_count", "top_score", "open_decision", "original"),
    *("true_count", "false_count", "unresolved", "labelled_through", "open_lapse", "open_released"),
    *("peak_minute", "peak_hour", "signature_id"),
)
_WEIGHT_STEPS = 126

_DECISION: Value = groups.c.open_decision
_SCORE: Value = groups.c.top_score
_UNRESOLVED = (
    select(group_labels.c.group_id)
    .where(group_labels.c.last_true_time.is_not(None), group_labels.c.unresolved)
    .correlate(None)
)
_IS_INCIDENT = _DECISION.in_([int(Decision.REVIEW_INCIDENT)])
_IS_AUDIT = _DECISION.in_([int(decision) for decision in Decision if decision.reason == "audit"])


@dataclass(frozen=True)
class Waiting:
    """The groups that a queue lists."""

    connection: Connection
    match: Filter
    with_closed: bool

    def query(self, *columns: Value) -> Query:
        query = summaries.group_query(self.connection, self.match, ["group_id"]).with_only_columns(*columns)
        return query if self.with_closed else query.where(groups.c.open_count > 0)

    def size(self) -> tuple[int, int]:
        """How many groups there are, and how many open alerts they hold."""
        open_alerts = func.coalesce(func.sum(groups.c.open_count), 0).cast(BigInteger)
        count, total = self.connection.execute(self.query(func.count(), open_alerts)).one()
        return count, total

    def top(self, rank: Value, limit: int | None) -> list[int]:
        query = self.query(groups.c.id).order_by(rank.desc(), groups.c.id.desc()).limit(limit)
        return list(self.connection.scalars(query))

    def commonest(self, limit: int | None) -> dict[int, int]:
        """The newest group of each signature, with how many groups that signature has; the most first."""
        newest = func.max(groups.c.id)
        query = self.query(newest, func.count()).group_by(groups.c.signature_id)
        found = self.connection.execute(query.order_by(func.count().desc(), newest).limit(limit))
        return dict(found.all())


def signature_volumes(connection: Connection) -> list[Record]:
    """Every signature, with its `alerts` over all time."""
    volume = func.sum(daily_totals.c.alert_count).cast(BigInteger).label("alerts")
    counted = select(daily_totals.c.signature_id, volume).group_by(daily_totals.c.signature_id).subquery()
    described = signatures.c["id", "rule", "signature", "classification", "priority"]
    query = select(*described, counted.c.alerts).join(counted, counted.c.signature_id == signatures.c.id)
    return records(connection, query)


def labelled_groups(connection: Connection) -> dict[int, int]:
    """How many groups of each signature have a label."""
    query = select(groups.c.signature_id, func.count()).join(
        group_labels, group_labels.c.group_id == groups.c.id
    )
    return dict(connection.execute(query.group_by(groups.c.signature_id)).all())


def by_signature(connection: Connection, weights: Mapping[int, float]) -> Value:
    """A group's signature's weight, from 0 to 1. As one byte a signature, it needs no join."""
    table = bytearray(b"\1" * (max(weights, default=0) + 1))
    for signature_id, weight in weights.items():
        table[signature_id] = 1 + round(weight * _WEIGHT_STEPS)
    data, place = literal(bytes(table), LargeBinary), groups.c.signature_id
    if connection.dialect.name == "sqlite":
        byte = func.unicode(func.substr(data, place + 1, 1))
    else:
        byte = func.get_byte(data, case((place < len(table), place), else_=0))
    return (func.coalesce(byte, 1, type_=Integer) - 1).cast(Double) * (1 / _WEIGHT_STEPS)


def risk(signature_weight: Value) -> Value:
    """From 0 to 100. docs/desk.md gives the parts."""
    by_rules = 0.9 * signature_weight + 0.1 * _fewness(groups.c.alert_count)
    # A model's low score says little of an alert that is unlike what it was trained on.
    trust = case(
        (_SCORE.is_(None), 0.0),
        (
            _DECISION.in_([int(Decision.REVIEW_UNFAMILIAR), int(Decision.REVIEW_NO_MODEL)]) & (_SCORE < 0.5),
            0.0,
        ),
        else_=0.75,
    )
    likelihood = by_rules * (1 - trust) + func.coalesce(_SCORE, 0) * trust
    is_escalated = (_DECISION <= LAST_ESCALATED) | groups.c.id.in_(_UNRESOLVED)
    raised = case((is_escalated, 40), (_IS_INCIDENT, 10), else_=0)
    total: Value = 40 * likelihood + raised + case((groups.c.original, 20), else_=0)
    return total


def teaching_value(signature_novelty: Value) -> Value:
    """How much a label would teach: an audit alert most; then doubt, a new signature, and size."""
    doubt = func.coalesce(1 - func.abs(2 * _SCORE - 1), 1)
    total: Value = (
        case((_IS_AUDIT, 3), else_=0) + doubt + signature_novelty + 1 - _fewness(groups.c.open_count)
    )
    return total


def _fewness(count: Value) -> Value:
    return literal(10.0).op("/", return_type=Double)((count.cast(Double) + 9).self_group())


def describe(connection: Connection, group_ids: Sequence[int], rank: Value) -> list[Record]:
    """These groups in the order given, with their `risk`, and the `context` of their newest alert."""
    context = select(alerts.c.context).where(alerts.c.id == groups.c.last_alert_id).scalar_subquery()
    query = summaries.group_query(connection, Filter(groups=tuple(group_ids)), _COLUMNS)
    more = rank.label("risk"), context.label("context"), _is_acted_on(groups.c.id).label("was_closed")
    found = records(connection, query.add_columns(*more))
    by_id = {group["group_id"]: group for group in found}
    return [by_id[group_id] for group_id in group_ids]


def _is_acted_on(group_id: Value) -> Value:
    """Whether a group has a label or a resolution that stands."""
    undoing = actions.alias("undoing")
    return exists().where(
        label_entries.c.group_id == group_id,
        actions.c.id == label_entries.c.action_id,
        actions.c.kind.in_(["label", "resolve"]),
        ~exists().where(undoing.c.undoes == actions.c.id),
    )


def clocks(connection: Connection) -> dict[int, int]:
    """Each sensor's latest trusted time."""
    query = select(streams.c.sensor_id, func.max(streams.c.clock)).group_by(streams.c.sensor_id)
    return {sensor: clock for sensor, clock in connection.execute(query) if clock is not None}


NOISE, RECENCY = groups.c.open_count, groups.c.last_seen
