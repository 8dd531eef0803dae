"""Rows as dictionaries, for work that goes an alert at a time."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, Executable, select

from alertsieve_db.backends.base import backend_of
from alertsieve_db.schema.tables import attachments

RowDict = dict[str, Any]


def fetch_dicts(connection: Connection, query: Executable) -> list[RowDict]:
    result = connection.execute(query)
    names = list(map(str, result.keys()))
    return [dict(zip(names, row, strict=True)) for row in result.all()]


def add_attachments(connection: Connection, alerts: Sequence[RowDict]) -> None:
    """Give each alert its `attachments`, as pairs of kind and data."""
    wanted = backend_of(connection).among(attachments.c.alert_id, [alert["id"] for alert in alerts])
    found = defaultdict(list)
    for row in connection.execute(select(attachments).where(wanted).order_by(attachments.c.id)):
        found[row.alert_id].append((row.kind, row.data))
    for alert in alerts:
        alert["attachments"] = found[alert["id"]]
