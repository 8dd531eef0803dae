"""Counting the audit sample, and what it stands for."""

from typing import NamedTuple

from sqlalchemy import Connection, func, select, text

from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.schema.decisions import Decision
from alertsieve_db.schema.expressions import (
    total,
)
from alertsieve_db.schema.tables import IS_AUDITED, alerts, daily_totals, group_labels, groups

_IS_TRUE = selection.ALERT_COLUMNS["is_true"]


class Period(NamedTuple):
    first_day: int
    first_id: int
    last_id: int


def recent_periods(connection: Connection, days: int, after_id: int, last_id: int) -> list[Period]:
    """The last day that has alerts, the last two such days, and so on, within a range of ids."""
    first = func.min(daily_totals.c.first_alert_id)
    query = select(daily_totals.c.day, first).group_by(daily_totals.c.day).having(first <= last_id)
    periods, earliest = [], last_id
    for day, first_id in connection.execute(query.order_by(daily_totals.c.day.desc()).limit(days)):
        earliest = min(earliest, first_id)
        periods.append(Period(day, max(earliest, after_id + 1), last_id))
    return periods


def sample_counts(connection: Connection, audit: Decision, period: Period) -> tuple[int, int, int]:
    """How many alerts were audited, how many of those are labelled, and how many are labelled true."""
    within = alerts.c.id.between(period.first_id, period.last_id)
    query = select(_IS_TRUE.label("is_true")).where(text(IS_AUDITED), alerts.c.decision == int(audit), within)
    is_true = query.select_from(alerts).subquery().c.is_true
    found = connection.execute(select(is_true, func.count()).group_by(is_true)).all()
    counts = {label: count for label, count in found}  # noqa: C416
    return sum(counts.values()), counts.get(True, 0) + counts.get(False, 0), counts.get(True, 0)


def count_decided(connection: Connection, decision: Decision, period: Period) -> int:
    """How many alerts got a decision, over the period's whole days."""
    query = select(total(daily_totals.c.alert_count)).where(
        daily_totals.c.day >= period.first_day, daily_totals.c.decision == int(decision)
    )
    return connection.execute(query).scalar_one()


def count_true_shown(connection: Connection, period: Period) -> int:
    """How many alerts are labelled true that were shown although a model was at work."""
    candidates = select(group_labels.c.group_id).join(groups, groups.c.id == group_labels.c.group_id)
    candidates = candidates.where(
        group_labels.c.last_true_time.is_not(None), groups.c.last_alert_id >= period.first_id
    )
    match = Filter(groups=tuple(connection.scalars(candidates)), verdict=("escalate", "review"))
    query = selection.alert_query(connection, match, ["id"]).where(
        alerts.c.id.between(period.first_id, period.last_id),
        alerts.c.model_id.is_not(None),
        alerts.c.decision.not_in([int(Decision.REVIEW_NO_MODEL), int(Decision.AUDIT_MODEL)]),
        _IS_TRUE,
    )
    return connection.execute(select(func.count()).select_from(query.subquery())).scalar_one()
