"""All that a host did, and all that was done to it."""

from collections.abc import Iterable
from dataclasses import dataclass

from sqlalchemy import Connection

from alertsieve import times
from alertsieve.serialising import fields
from alertsieve.serialising.results import from_row
from alertsieve.times import Time
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict

# A longer pause starts a new line.
PAUSE = 10 * times.MINUTE


@dataclass(frozen=True)
class Episode:
    """A run of like alerts."""

    first: fields.Alert
    count: int
    last_time: Time


def newest_alerts(
    connection: Connection, match: Filter, limit: int | None
) -> tuple[list[fields.Alert], bool]:
    """The last alerts stored that match, in order of time, and whether earlier ones were left out."""
    rows: list[RowDict] = []
    for batch in selection.alert_batches(connection, match, fields.COLUMNS, newest_first=True):
        rows += (batch if limit is None else batch.head(limit + 1)).to_dicts()
        if limit is not None and len(rows) > limit:
            break
    kept = [from_row(fields.Alert, fields.worded(row)) for row in rows[:limit]]
    return sorted(kept, key=lambda alert: (alert.time, alert.id)), len(kept) < len(rows)


def episodes(alerts: Iterable[fields.Alert]) -> list[Episode]:
    runs: list[list[fields.Alert]] = []
    latest: dict[object, list[fields.Alert]] = {}
    for alert in alerts:
        key = alert.group_id, alert.verdict, alert.reason, alert.would_suppress, alert.label
        if key not in latest or alert.time - latest[key][-1].time > PAUSE:
            runs.append([])
            latest[key] = runs[-1]
        latest[key].append(alert)
    return [Episode(run[0], len(run), run[-1].time) for run in runs]
