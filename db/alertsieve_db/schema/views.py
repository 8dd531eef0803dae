"""The views that users query. They are made again after every migration."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from sqlalchemy import Connection, make_url

from alertsieve_db.backends.dialects import DIALECTS, Dialect, decision_word, label_word
from alertsieve_db.schema.report_views import REPORT_VIEWS, Scope, View


def _from_label_in_force(value: str) -> str:
    return f"""(SELECT CASE WHEN l.last_ordinal >= a.ordinal THEN {value} END FROM label_spans l
        WHERE l.group_id = a.group_id AND l.first_ordinal <= a.ordinal
        ORDER BY l.first_ordinal DESC LIMIT 1)"""


def _alerts(sql: Dialect) -> str:
    return f"""
        SELECT a.id, n.name AS sensor, a.group_id, {sql.time.format("a.time")} AS time,
            s.gid, s.sid, s.rev, s.signature, s.classification, s.priority,
            a.protocol, g.src_ip, a.src_port, g.dst_ip, a.dst_port, a.length,
            {decision_word("a.decision", lambda decision: decision.verdict)} AS verdict,
            a.score,
            {decision_word("a.decision", lambda decision: decision.reason)} AS reason,
            a.model_id, a.predicted_type, a.original,
            {_from_label_in_force(label_word("l.is_true"))} AS label,
            {_from_label_in_force("l.attack_type")} AS attack_type,
            {sql.json.format("a.extra")} AS extra,
            s.rule, g.src_name, g.dst_name,
            {decision_word("a.decision", lambda decision: decision.withheld)} AS would_suppress,
            EXISTS (SELECT 1 FROM releases r WHERE r.alert_id = a.id) AS released
        FROM alert_rows a
        LEFT JOIN alert_groups g ON g.id = a.group_id
        LEFT JOIN signatures s ON s.id = a.signature_id
        LEFT JOIN sensors n ON n.id = g.sensor_id"""


def _whole(view: View, sql: Dialect) -> str:
    kind: Any = make_url(f"{sql.dialect}://").get_dialect()
    # With the driver's own style of parameter, a % would be doubled.
    dialect = kind(paramstyle="named")
    return str(view(Scope(sql)).compile(dialect=dialect, compile_kwargs={"literal_binds": True}))


VIEWS: dict[str, Callable[[Dialect], str]] = {
    "alerts": _alerts,
    **{name: partial(_whole, view) for name, view in REPORT_VIEWS.items()},
}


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
    _create_all(connection)
    for name, statement in found.items():
        if name not in VIEWS:
            connection.exec_driver_sql(statement)


def drop_all(connection: Connection) -> None:
    """For a revision that changes a column under a view. On PostgreSQL, `grants` must then be run again."""
    for name in VIEWS:
        connection.exec_driver_sql(f"DROP VIEW IF EXISTS {name}")


def _create_all(connection: Connection) -> None:
    sql = DIALECTS[connection.dialect.name]
    for name, query in VIEWS.items():
        statement = f"{sql.create} {name} AS {query(sql)}"
        connection.exec_driver_sql(statement, execution_options={"no_parameters": True})
