"""Finding what was lately hidden, and releasing it without a person."""

from collections.abc import Sequence

import polars as pl
from sqlalchemy import Connection, delete, func, literal, select

from alertsieve_db.backends import bulk
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict, fetch_dicts
from alertsieve_db.schema.decisions import Decision
from alertsieve_db.schema.expressions import IS_RELEASED
from alertsieve_db.schema.tables import actions, alerts, due_releases, groups, releases

_SRC, _DST = (
    func.coalesce(groups.c[f"{end}_ip"], groups.c[f"{end}_name"], literal("")) for end in ("src", "dst")
)


def latest_of_groups(
    connection: Connection, stream_id: int, since: int, most: int, columns: Sequence[str]
) -> pl.DataFrame:
    """The last alert of each group that a stream has lately added to, and whether any is `hidden`."""
    # In two steps, since PostgreSQL has no good plan for the join while a batch goes by its indexes.
    last_id = groups.c.last_alert_id
    query = select(last_id.label("id"), (groups.c.suppressed_count > 0).label("hidden"), groups.c.last_seen)
    recent = bulk.fetch(
        connection, query.where(groups.c.last_seen >= since).order_by(last_id.desc()).limit(most)
    )
    found = selection.find_alerts(connection, Filter(ids=tuple(recent["id"].sort())), [*columns, "stream_id"])
    return found.filter(stream_id=stream_id).join(recent, on="id").sort("id")


def hiding_among_hosts(connection: Connection, group_ids: Sequence[int], since: int) -> pl.DataFrame:
    """The groups with suppressed alerts whose `src` and `dst` are both ends of some of these groups."""
    own = bulk.among(connection, groups.c.id, group_ids)
    hosts = select(select(_SRC.label("host")).where(own).union(select(_DST).where(own)).cte("hosts"))
    query = select(groups.c.id.label("group_id"), _SRC.label("src"), _DST.label("dst"))
    return bulk.fetch(
        connection,
        query.where(
            groups.c.suppressed_count > 0, groups.c.last_seen >= since, _SRC.in_(hosts), _DST.in_(hosts)
        ),
    )


def hidden_unlabelled(
    connection: Connection, match: Filter, decisions: Sequence[Decision], *columns: str
) -> pl.DataFrame:
    """The alerts that these decisions still hide, and that nobody has called false."""
    query = selection.alert_query(connection, match, ["id", "group_id", "time", *columns]).where(
        alerts.c.decision.in_(list(map(int, decisions))),
        ~IS_RELEASED,
        selection.ALERT_COLUMNS["is_true"].is_(None),
    )
    return bulk.fetch(connection, query)


def add_due(connection: Connection, due: pl.DataFrame) -> None:
    rows = due.select("note", alert_id="id").sort("alert_id")
    bulk.insert(connection, due_releases, rows, "ON CONFLICT (alert_id) DO NOTHING")


def due(connection: Connection) -> pl.DataFrame:
    return bulk.fetch(connection, select(due_releases.c.alert_id.label("id"), due_releases.c.note))


def remove_due(connection: Connection, alert_ids: pl.Series) -> None:
    connection.execute(delete(due_releases).where(bulk.among(connection, due_releases.c.alert_id, alert_ids)))


def release_of(connection: Connection, alert_id: int) -> RowDict | None:
    """The action that released an alert."""
    query = select(actions).join(releases, releases.c.action_id == actions.c.id)
    return next(iter(fetch_dicts(connection, query.where(releases.c.alert_id == alert_id))), None)


def released_ids(connection: Connection, skip: int) -> pl.Series:
    """The alerts that were released after the first so many."""
    return bulk.fetch(
        connection, select(releases.c.alert_id).order_by(releases.c.id).offset(skip)
    ).to_series()
