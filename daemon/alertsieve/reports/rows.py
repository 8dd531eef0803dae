"""The reports, as rows."""

from sqlalchemy import Connection

from alertsieve.serialising.values import portable, rounded
from alertsieve_db.queries.desk import reports
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict

SHARES = ("reduction", "false_positive_rate", "false_removed", "true_missed")


def report_rows(connection: Connection, name: str, match: Filter, limit: int | None) -> list[RowDict]:
    return [
        {key: rounded(value) if isinstance(value, float) else portable(value) for key, value in row.items()}
        for row in reports.read(connection, name, match, limit)
    ]


def for_people(row: RowDict) -> RowDict:
    """Shares as percentages, and times to the second."""
    shares = {key: f"{row[key]:.1%}" for key in SHARES if row.get(key) is not None}
    moments = ("time", "created", "last_activated", "first_seen", "last_seen")
    return row | shares | {key: row[key][:19].replace("T", " ") for key in moments if row.get(key)}
