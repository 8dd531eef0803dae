"""Reading a report: from its view, or with a filter from the same query over fewer rows."""

from sqlalchemy import Connection, FromClause, column, select, table

from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict, fetch_dicts
from alertsieve_db.schema.expressions import DIALECTS
from alertsieve_db.schema.report_views import REPORT_VIEWS, Scope

# Each report, with the columns that it lists from the largest down.
REPORT_ORDERS = {
    "daily": ("day",),
    "verdicts": ("day", "alerts", "sensor", "verdict", "reason"),
    "signatures": ("alerts", "rule"),
    "hosts": ("alerts", "host"),
    "groups": ("alerts", "group_id"),
    "suppressed": ("suppressed", "group_id"),
    "labels": ("action_id",),
    "models": ("model_id",),
    "patterns": ("suppressed", "pattern_id"),
}


def column_names(name: str) -> list[str]:
    return REPORT_VIEWS[f"report_{name}"](Scope(DIALECTS["sqlite"])).selected_columns.keys()


def read(connection: Connection, name: str, match: Filter, limit: int | None) -> list[RowDict]:
    view, sql = f"report_{name}", DIALECTS[connection.dialect.name]
    source: FromClause
    if match:
        # It needs polars, whose import would double the time of a plain report.
        from alertsieve_db.queries.desk import summaries

        group_ids = summaries.active_groups(connection, match, ["group_id"]).correlate(None)
        source = REPORT_VIEWS[view](Scope(sql, summaries.totals(connection, match), group_ids)).subquery()
    else:
        shape = REPORT_VIEWS[view](Scope(sql)).selected_columns
        source = table(view, *(column(each.name, each.type) for each in shape))
    query = select(source).order_by(*(source.c[key].desc() for key in REPORT_ORDERS[name]))
    return fetch_dicts(connection, query.limit(limit))
