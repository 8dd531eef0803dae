"""All that a host did, and all that was done to it."""

from collections.abc import Iterable

from sqlalchemy import Connection

from alertsieve import times
from alertsieve.serialising import fields
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.records import Record

# A longer pause starts a new line.
PAUSE = 10 * times.MINUTE


def newest_alerts(connection: Connection, match: Filter, limit: int | None) -> tuple[list[Record], bool]:
    """The last alerts stored that match, in order of time, and whether earlier ones were left out."""
    alerts: list[Record] = []
    for batch in selection.alert_batches(connection, match, fields.COLUMNS, newest_first=True):
        alerts += (batch if limit is None else batch.head(limit + 1)).to_dicts()
        if limit is not None and len(alerts) > limit:
            break
    kept = sorted(map(fields.worded, alerts[:limit]), key=lambda alert: (alert["time"], alert["id"]))
    return kept, len(kept) < len(alerts)


def episodes(alerts: Iterable[Record]) -> list[Record]:
    """The first of each run of like alerts, with the run's `count` and `last_time`."""
    found: list[Record] = []
    latest: dict[tuple[object, ...], Record] = {}
    for alert in alerts:
        key = alert["group_id"], alert["decision"], alert["label"]
        if key not in latest or alert["time"] - latest[key]["last_time"] > PAUSE:
            latest[key] = alert | {"count": 0}
            found.append(latest[key])
        latest[key].update(count=latest[key]["count"] + 1, last_time=alert["time"])
    return found
