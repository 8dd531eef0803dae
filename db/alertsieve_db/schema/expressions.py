"""The pieces of SQL that views and queries share."""

from dataclasses import dataclass
from typing import Any

from sqlalchemy import BigInteger, ColumnElement, Select, case, exists, func, literal_column, select

from alertsieve_db.schema.decisions import Decision
from alertsieve_db.schema.tables import BLOCK_SIZE, actions, alerts, label_spans, releases

Query = Select[*tuple[Any, ...]]
Value = ColumnElement[Any]

# Spelt as its index is.
BLOCK = literal_column(f"({alerts.name}.id / {BLOCK_SIZE})", alerts.c.id.type)
IS_RELEASED = exists().where(releases.c.alert_id == alerts.c.id)

undoing = actions.alias("undoing")
IS_UNDOING = undoing.c.undoes == actions.c.id
# Whether an action has not been undone.
STANDS = ~exists().where(IS_UNDOING)


@dataclass(frozen=True)
class Dialect:
    """How one database writes the conversions that the views need. `{0}` is the value."""

    dialect: str
    time: str
    day: str
    json: str
    create: str


DIALECTS = {
    "sqlite": Dialect(
        dialect="sqlite",
        time="strftime('%Y-%m-%dT%H:%M:%S', {0} / 1000000, 'unixepoch') || printf('.%06dZ', {0} % 1000000)",
        day="date({0} * 86400, 'unixepoch')",
        json="{0}",
        create="CREATE VIEW",
    ),
    "postgresql": Dialect(
        dialect="postgresql+psycopg",
        time="(timestamptz 'epoch' + {0} / 1000000 * interval '1 s' + {0} % 1000000 * interval '1 us')",
        day="(date 'epoch' + {0})",
        json="CAST({0} AS jsonb)",
        # Replacing keeps the grants, and users' own views on top of ours.
        create="CREATE OR REPLACE VIEW",
    ),
}


def named(**columns: Value) -> Query:
    return select(*(value.label(name) for name, value in columns.items()))


def in_force(value: Value) -> Value:
    """A column of the label that is in force on an alert."""
    return (
        select(case((label_spans.c.last_ordinal >= alerts.c.ordinal, value)))
        .where(label_spans.c.group_id == alerts.c.group_id, label_spans.c.first_ordinal <= alerts.c.ordinal)
        .order_by(label_spans.c.first_ordinal.desc())
        .limit(1)
        .scalar_subquery()
    )


def has_verdict(decision: Value, verdict: str) -> ColumnElement[bool]:
    numbers = [int(each) for each in Decision if each.verdict == verdict]
    return decision.between(min(numbers), max(numbers))


def total(value: Value, where: ColumnElement[bool] | None = None) -> ColumnElement[int]:
    """A sum that is a whole number on both databases, and 0 over no rows."""
    summed = func.sum(value)
    return func.coalesce(summed if where is None else summed.filter(where), 0).cast(BigInteger)
