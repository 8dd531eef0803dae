"""What the sensor itself did about a group's alerts."""

import polars as pl
from sqlalchemy import JSON, Connection, Text, cast, func, or_, select

from alertsieve_db.backends import bulk
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter

# Where `extra` has it: Snort's and Suricata's formats use the first key, and CEF the others.
_KEYS = ("action", "act", "deviceAction")


def of_groups(connection: Connection, group_ids: tuple[int, ...]) -> pl.DataFrame:
    """Return each distinct `group_id` and `action`, for one group or more."""
    alerts = selection.alert_query(connection, Filter(groups=group_ids), ["group_id", "extra"]).subquery()
    extra = alerts.c.extra
    if connection.dialect.name == "sqlite":
        action = func.coalesce(*(func.json_extract(extra, f"$.{key}") for key in _KEYS))
    else:
        action = func.coalesce(*(cast(extra, JSON)[key].as_string() for key in _KEYS))
    # A search of the text spares most alerts the reading of their JSON.
    has_key = or_(*(extra.contains(f'"{key}":') for key in _KEYS))
    query = select(alerts.c.group_id, cast(action, Text).label("action")).where(has_key).distinct()
    return bulk.fetch(connection, query).drop_nulls()
