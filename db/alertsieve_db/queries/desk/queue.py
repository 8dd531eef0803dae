"""Ranking the groups that wait for an analyst, in one pass over their summaries."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlalchemy import (
    Connection,
    Double,
    Integer,
    case,
    exists,
    func,
    literal,
    select,
)

from alertsieve_db.backends.base import backend_of
from alertsieve_db.queries.desk import summaries
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict, fetch_dicts
from alertsieve_db.schema.decisions import Decision
from alertsieve_db.schema.expressions import (
    STANDS,
    Query,
    Value,
    has_verdict,
    total,
)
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
    *(
        "group_id",
        "sensor",
        "sensor_id",
        "signature_key",
        "gid",
        "sid",
        "signature",
        "classification",
        "priority",
    ),
    *("src_ip", "dst_ip", "src_name", "dst_name", "first_seen", "last_seen", "last_alert_id"),
    *("alert_count", "suppressed_count", "open_count", "top_score", "open_decision", "original"),
    *("true_count", "false_count", "unresolved", "labelled_through", "open_lapse", "open_released"),
    *("peak_minute", "peak_hour", "signature_id"),
)
_WEIGHT_STEPS = 126
_PLAIN_ORDERS: dict[str, Value] = {"noisy": groups.c.open_count, "recent": groups.c.last_seen}

_DECISION: Value = groups.c.open_decision
_SCORE: Value = groups.c.top_score
_UNRESOLVED = (
    select(group_labels.c.group_id)
    .where(group_labels.c.last_true_time.is_not(None), group_labels.c.unresolved)
    .correlate(None)
)
# Whether a group has a label or a resolution that stands.
_WAS_CLOSED = exists().where(
    label_entries.c.group_id == groups.c.id,
    actions.c.id == label_entries.c.action_id,
    actions.c.kind.in_(["label", "resolve"]),
    STANDS,
)


@dataclass(frozen=True)
class Waiting:
    """The groups that a queue lists."""

    connection: Connection
    match: Filter
    with_closed: bool
    # How grave each signature is, by id, from 0 to 1.
    weights: Mapping[int, float]

    def size(self) -> tuple[int, int]:
        """How many groups there are, and how many open alerts they hold."""
        count, open_alerts = self.connection.execute(
            self._query(func.count(), total(groups.c.open_count))
        ).one()
        return count, open_alerts

    def top(self, order: str, limit: int | None) -> list[int]:
        """The first groups by `risk`, `noisy`, `recent` or `teach`."""
        rank = self._teaching_value() if order == "teach" else _PLAIN_ORDERS.get(order, self._risk())
        query = self._query(groups.c.id).order_by(rank.desc(), groups.c.id.desc()).limit(limit)
        return list(self.connection.scalars(query))

    def commonest(self, limit: int | None) -> dict[int, int]:
        """The newest group of each signature, with how many groups that signature has; the most first."""
        newest = func.max(groups.c.id)
        query = self._query(newest, func.count()).group_by(groups.c.signature_id)
        found = self.connection.execute(query.order_by(func.count().desc(), newest).limit(limit))
        return dict(found.all())

    def describe(self, group_ids: Sequence[int]) -> list[RowDict]:
        """These groups in the order given, with their `risk`, and the `context` of their newest alert."""
        context = select(alerts.c.context).where(alerts.c.id == groups.c.last_alert_id).scalar_subquery()
        query = summaries.active_groups(self.connection, Filter(groups=tuple(group_ids)), _COLUMNS)
        more = self._risk().label("risk"), context.label("context"), _WAS_CLOSED.label("was_closed")
        by_id = {group["group_id"]: group for group in fetch_dicts(self.connection, query.add_columns(*more))}
        return [by_id[group_id] for group_id in group_ids]

    def _query(self, *columns: Value) -> Query:
        query = summaries.active_groups(self.connection, self.match, ["group_id"]).with_only_columns(*columns)
        return query if self.with_closed else query.where(groups.c.open_count > 0)

    def _risk(self) -> Value:
        """From 0 to 100. docs/desk.md gives the parts."""
        by_signature = 0.9 * self._look_up(self.weights) + 0.1 * _fewness(groups.c.alert_count)
        # A model's low score says little of an alert that is unlike what it was trained on.
        is_doubtful = _has_reason("unfamiliar", "no-model") & (_SCORE < 0.5)
        trust = case((_SCORE.is_(None), 0.0), (is_doubtful, 0.0), else_=0.75)
        likelihood = by_signature * (1 - trust) + func.coalesce(_SCORE, 0) * trust
        is_escalated = has_verdict(_DECISION, "escalate") | groups.c.id.in_(_UNRESOLVED)
        raised = case((is_escalated, 40), (_has_reason("incident"), 10), else_=0)
        risk: Value = 40 * likelihood + raised + case((groups.c.original, 20), else_=0)
        return risk

    def _teaching_value(self) -> Value:
        """How much a label would teach: an audit alert most; then doubt, a new signature, and size."""
        labelled = select(groups.c.signature_id, func.count()).group_by(groups.c.signature_id)
        counts = self.connection.execute(labelled.join(group_labels, group_labels.c.group_id == groups.c.id))
        novelty = 1 - self._look_up({signature: 1 - 1 / (1 + count) for signature, count in counts})
        doubt = func.coalesce(1 - func.abs(2 * _SCORE - 1), 1)
        audited = case((_has_reason("audit"), 3), else_=0)
        value: Value = audited + doubt + novelty + 1 - _fewness(groups.c.open_count)
        return value

    def _look_up(self, weights: Mapping[int, float]) -> Value:
        """A group's signature's weight, from 0 to 1. As one byte a signature, it needs no join."""
        table = bytearray(b"\1" * (max(weights, default=0) + 1))
        for signature_id, weight in weights.items():
            table[signature_id] = 1 + round(weight * _WEIGHT_STEPS)
        byte = backend_of(self.connection).byte_at(bytes(table), groups.c.signature_id)
        return (func.coalesce(byte, 1, type_=Integer) - 1).cast(Double) * (1 / _WEIGHT_STEPS)


def _has_reason(*reasons: str) -> Value:
    return _DECISION.in_([int(decision) for decision in Decision if decision.reason in reasons])


def signature_volumes(connection: Connection) -> list[RowDict]:
    """Every signature, with its `alerts` over all time."""
    volume = total(daily_totals.c.alert_count).label("alerts")
    counted = select(daily_totals.c.signature_id, volume).group_by(daily_totals.c.signature_id).subquery()
    described = (
        signatures.c.rule.label("signature_key"),
        *signatures.c["id", "signature", "classification", "priority"],
    )
    query = select(*described, counted.c.alerts).join(counted, counted.c.signature_id == signatures.c.id)
    return fetch_dicts(connection, query)


def _fewness(count: Value) -> Value:
    return literal(10.0).op("/", return_type=Double)((count.cast(Double) + 9).self_group())


def clocks(connection: Connection) -> dict[int, int]:
    """Each sensor's latest trusted time."""
    query = select(streams.c.sensor_id, func.max(streams.c.clock)).group_by(streams.c.sensor_id)
    return {sensor: clock for sensor, clock in connection.execute(query) if clock is not None}
