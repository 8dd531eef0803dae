"""The views that users query. They are made again after every migration."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sqlalchemy import Connection, case, literal_column, make_url

from alertsieve_db.schema.decisions import Decision
from alertsieve_db.schema.expressions import (
    DIALECTS,
    IS_RELEASED,
    Dialect,
    Query,
    in_force,
    named,
)
from alertsieve_db.schema.report_views import REPORT_VIEWS, Scope, decision_word
from alertsieve_db.schema.tables import alerts, groups, label_spans, sensors, signatures

_BY_PATTERN = [int(each) for each in Decision if "pattern" in (each.reason, each.withheld)]


def _alerts(scope: Scope) -> Query:
    is_true = label_spans.c.is_true
    columns = named(
        id=alerts.c.id,
        sensor=sensors.c.name,
        group_id=alerts.c.group_id,
        time=scope.time(alerts.c.time),
        **{
            name: signatures.c[name]
            for name in ("gid", "sid", "rev", "signature", "classification", "priority")
        },
        **{
            name: (groups if name.endswith("_ip") else alerts).c[name]
            for name in ("protocol", "src_ip", "src_port", "dst_ip", "dst_port", "length")
        },
        verdict=decision_word(alerts.c.decision, "verdict"),
        score=alerts.c.score,
        reason=decision_word(alerts.c.decision, "reason"),
        **{name: alerts.c[name] for name in ("model_id", "predicted_type", "original")},
        label=in_force(case((is_true, "true-positive"), (~is_true, "false-positive"))),
        attack_type=in_force(label_spans.c.attack_type),
        extra=literal_column(scope.sql.json.format(alerts.c.extra)),
        rule=signatures.c.rule,
        src_name=groups.c.src_name,
        dst_name=groups.c.dst_name,
        would_suppress=decision_word(alerts.c.decision, "withheld"),
        released=IS_RELEASED,
        pattern_id=case((alerts.c.decision.in_(_BY_PATTERN), alerts.c.pattern_id)),
    )
    return (
        columns.outerjoin_from(alerts, groups, groups.c.id == alerts.c.group_id)
        .outerjoin(signatures, signatures.c.id == alerts.c.signature_id)
        .outerjoin(sensors, sensors.c.id == groups.c.sensor_id)
    )


VIEWS = {"alerts": _alerts, **REPORT_VIEWS}


def definition(name: str, sql: Dialect) -> str:
    """A view's query, in a database's own SQL."""
    kind: Any = make_url(f"{sql.dialect}://").get_dialect()
    # With the driver's own style of parameter, a % would be doubled.
    dialect = kind(paramstyle="named")
    return str(VIEWS[name](Scope(sql)).compile(dialect=dialect, compile_kwargs={"literal_binds": True}))


@contextmanager
def remade(connection: Connection) -> Iterator[None]:
    """Around a migration: makes the views again afterwards.

    SQLite cannot rebuild a table while any view is broken, so there all views go meanwhile, users' own too.
    PostgreSQL's stay, with their grants, unless a revision calls `drop_all`.
    """
    found: dict[str, str] = {}
    if connection.dialect.name == "sqlite":
        found = dict(
            connection.exec_driver_sql("SELECT name, sql FROM sqlite_master WHERE type = 'view'").all()
        )
    for name in found:
        connection.exec_driver_sql(
            f"DROP VIEW {connection.dialect.identifier_preparer.quote_identifier(name)}"
        )
    yield
    sql = DIALECTS[connection.dialect.name]
    for name in VIEWS:
        statement = f"{sql.create} {name} AS {definition(name, sql)}"
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
    for name, statement in found.items():
        if name not in VIEWS:
            connection.exec_driver_sql(statement)


def drop_all(connection: Connection) -> None:
    """Drop the views, for a revision that changes a column under one. `grants` must then be run again."""
    for name in VIEWS:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")
