"""One action's transaction: who acts, the groups that it touches, and their standing afterwards."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.feedback import labels_in_force
from alertsieve.patterns.learning import learn
from alertsieve.triage.memory import usual_rates
from alertsieve_db.database import Database
from alertsieve_db.queries import control, selection
from alertsieve_db.queries.desk import labels
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.ingest import streams

_GROUP_COLUMNS = (*labels_in_force.GROUP_COLUMNS, "first_seen", "last_seen")


@dataclass(frozen=True)
class Author:
    who: str
    # "analyst", "file" or "darpa".
    origin: str = "analyst"
    note: str | None = None
    at: int = field(default_factory=times.now)


class Action:
    def __init__(self, connection: Connection, action_id: int) -> None:
        self.connection, self.id = connection, action_id
        self.released = 0
        # The families whose patterns it may narrow.
        self.doubted: list[str] = []

    @classmethod
    @contextmanager
    def begin(cls, database: Database, kind: str, author: Author, **details: int) -> Iterator["Action"]:
        """On leaving, the groups that were locked get their new standing."""
        with database.write() as connection:
            signed = {"who": author.who, "source": author.origin, "note": author.note, "at": author.at}
            action = cls(connection, labels.begin_action(connection, kind=kind, **details, **signed))
            yield action
            action.save()
            # Whatever narrows a pattern does so in the same transaction.
            if action.doubted:
                learn(connection, action.doubted)
            if kind in {"label", "undo"}:
                control.labels_changed(connection)

    def lock(self, group_ids: pl.Series) -> None:
        """Keep ingest and retention off these groups. Call it once, and then `add` or `read_history`."""
        ids = tuple(group_ids.unique().sort())
        streams.lock_sensors(self.connection, labels.sensors_of(self.connection, ids))
        self.groups = selection.find_groups(self.connection, Filter(groups=ids), _GROUP_COLUMNS)

    def add(self, ranges: pl.DataFrame) -> None:
        watched = self.groups.select("group_id", watched=pl.col("last_seen") - pl.col("first_seen"))
        entries = ranges.join(watched, on="group_id")
        labels.add_entries(
            self.connection, entries.with_columns(**usual_rates(pl.col("watched")), action_id=self.id)
        )
        self.read_history()

    def read_history(self) -> None:
        self.entries = labels.standing_entries(self.connection, self.groups["group_id"])
        self.spans = labels_in_force.spans_in_force(self.entries)

    def save(self) -> None:
        labels_in_force.save(self.connection, self.groups, self.entries, self.spans)

    def suppressed_in(self, group_ids: pl.Series, *columns: str) -> pl.DataFrame:
        hiding = self.groups.filter(
            pl.col("suppressed_count") > 0, pl.col("group_id").is_in(group_ids.implode())
        )
        return labels.suppressed_alerts(self.connection, Filter(groups=tuple(hiding["group_id"])), *columns)

    def release(self, suppressed: pl.DataFrame) -> None:
        labels.add_releases(self.connection, suppressed, self.id)
        self.released = suppressed.height
