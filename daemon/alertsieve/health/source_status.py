"""How the sources are, in a list that stays short however many there are."""

import socket
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, RowMapping

from alertsieve import times
from alertsieve.config.settings import Config
from alertsieve.tail.discovery.own_files import OwnFiles
from alertsieve.tail.gaps import WARNING_LASTS, describe
from alertsieve.times import Time
from alertsieve_db.queries import totals
from alertsieve_db.queries.ingest import gaps
from alertsieve_db.queries.ingest.gaps import GapRow

MOST_LISTED = 50
# A record that is still being written is shorter than this.
LAG_BYTES = 1 << 16


@dataclass(frozen=True)
class GapStatus:
    """The newest truncation whose copy was not found, and how many there have been."""

    path: str
    noticed_at: Time
    count: int
    message: str


@dataclass(frozen=True)
class SourceStatus:
    sensor: str
    host: str
    name: str
    followed: bool
    alerts: int
    unreadable: int
    last_alert_at: Time | None
    read_at: Time | None
    # The bytes of the file last read that are still unread.
    lag_bytes: int
    problem: str | None
    gap: GapStatus | None

    @property
    def is_mostly_readable(self) -> bool:
        return self.unreadable <= self.alerts / 100


def every_source(connection: Connection, config: Config) -> list[SourceStatus]:
    """The status of each source, which counts those that have been merged into it."""
    rows = totals.source_standing(connection)
    parts, lost = defaultdict(list), defaultdict(list)
    owners = {row["id"]: row["merged_into"] or row["id"] for row in rows}
    for row in rows:
        parts[owners[row["id"]]].append(row)
    for gap in gaps.reported(connection, times.now() - WARNING_LASTS):
        lost[owners.get(gap.source_id)].append(gap)
    own_files = OwnFiles(output.to for output in config.output if output.scheme == "file")
    return [_source(row, parts[row["id"]], lost[row["id"]], own_files) for row in rows if row["id"] in parts]


def most_notable(sources: Sequence[SourceStatus]) -> list[SourceStatus]:
    """Those that call for a person, then those read last, in their original order."""

    def urgency(each: SourceStatus) -> tuple[int, ...]:
        is_behind = each.followed and each.lag_bytes > LAG_BYTES
        troubles = each.gap is not None, each.problem is not None, is_behind, not each.is_mostly_readable
        return *troubles, each.followed, each.read_at or 0

    chosen = set(sorted(sources, key=urgency)[-MOST_LISTED:])
    return [source for source in sources if source in chosen]


def _source(
    row: RowMapping, parts: list[RowMapping], lost: list[GapRow], own_files: OwnFiles
) -> SourceStatus:
    size, is_here = row["size"] or 0, row["host"] == socket.gethostname()
    followed = row["followed"] and not (is_here and row["path"] and own_files.holds(row["path"]))
    # The stored size is as old as the last read, so it cannot show a reader that has stopped.
    if followed and row["path"] and is_here:
        with suppress(OSError):
            size = Path(row["path"]).stat().st_size
    last_times = [part["last_alert_time"] for part in parts if part["last_alert_time"] is not None]
    return SourceStatus(
        **{name: row[name] for name in ("sensor", "host", "name", "read_at", "problem")},
        followed=followed,
        alerts=sum(part["alert_count"] for part in parts),
        unreadable=sum(part["unreadable"] for part in parts),
        last_alert_at=row["last_alert_time"] or max(last_times, default=None),
        lag_bytes=max(size - (row["byte_offset"] or 0), 0),
        gap=GapStatus(lost[-1].path, lost[-1].reported_at or 0, len(lost), describe(lost[-1]))
        if lost
        else None,
    )
