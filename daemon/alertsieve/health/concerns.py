"""What in a deployment's status calls for a person."""

import socket
from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from alertsieve import times
from alertsieve.admin.disk import over_limit
from alertsieve.config.settings import Config
from alertsieve.health.presence import RENEWAL
from alertsieve.health.source_status import LAG_BYTES
from alertsieve.health.status import Status
from alertsieve.text import counted

LAG_TIME = 5 * times.MINUTE
SILENCE = 5 * RENEWAL
FEW_DAYS = 7
LONG_BACKLOG = 10_000
MOST_ABOUT_SOURCES = 10


class Level(IntEnum):
    """The exit codes that Nagios and its successors expect."""

    OK = 0
    WARNING = 1
    CRITICAL = 2


class Concern(NamedTuple):
    level: Level
    message: str


def concerns(status: Status, config: Config) -> list[Concern]:
    """The gravest first."""
    return [
        *(Concern(Level.CRITICAL, message) for message in _not_storing(status, config)),
        *(Concern(Level.WARNING, message) for message in _wanting_attention(status)),
    ]


def _not_storing(status: Status, config: Config) -> Iterator[str]:
    if config.source and all(daemon.host != socket.gethostname() for daemon in status.daemons):
        yield "the configuration names sources, but no daemon runs on this host: systemctl start alertsieve"
    for daemon in status.daemons:
        if not daemon.alive:
            yield (
                f"the daemon on {daemon.host} died or lost the database "
                f"after {times.readable(daemon.seen_at)}; "
                f"if the host is retired: alertsieve forget --host {daemon.host}"
            )
        elif daemon.trouble:
            yield f"the daemon on {daemon.host} is not storing alerts: {daemon.trouble}"
        elif status.at - daemon.seen_at > SILENCE:
            yield f"the daemon on {daemon.host} has been silent since {times.readable(daemon.seen_at)}"
    if status.disk_shortage:
        yield status.disk_shortage


def _about_gaps(status: Status) -> Iterator[str]:
    for source in status.sources:
        if gap := source.gap:
            when = times.readable(gap.noticed_at) + (f", {gap.count} times in all" if gap.count > 1 else "")
            yield f"{gap.path} on {source.host} ({when}): {gap.message}; --dismiss-gaps ends this warning"


def _about_sources(status: Status) -> Iterator[str]:
    watched = {daemon.host for daemon in status.daemons}
    for source in status.sources:
        where = f"{source.name} on {source.host}"
        if source.problem and source.host in watched:
            yield f"{where}: {source.problem}"
        elif (
            source.followed and source.lag_bytes > LAG_BYTES and status.at - (source.read_at or 0) > LAG_TIME
        ):
            yield f"{where} has {counted(source.lag_bytes, 'unread byte')}, and nothing is reading them"
        if not source.is_mostly_readable:
            yield f"{where} has {counted(source.unreadable, 'unreadable record')}: see `alertsieve rejects`"


def _wanting_attention(status: Status) -> Iterator[str]:
    about_sources = [*_about_gaps(status), *_about_sources(status)]
    yield from about_sources[:MOST_ABOUT_SOURCES]
    if about_sources[MOST_ABOUT_SOURCES:]:
        yield "more sources have warnings: see `alertsieve status --all-sources --json`"
    if status.model and status.model.halted:
        yield (
            f"model {status.model.id} has stopped suppressing: {status.model.halted}; "
            "`alertsieve models resume` lets it go on"
        )
    if status.model and status.model.damage:
        yield status.model.damage
    yield from status.damaged_snapshots
    if status.excess_bytes:
        yield over_limit(status.excess_bytes)
    if status.training and status.training.outcome == "failed":
        yield f"the last training failed: {status.training.message}"
    for daemon in status.daemons:
        if daemon.alive and daemon.output_trouble:
            yield f"on {daemon.host}, {daemon.output_trouble}"
    for name, waiting in status.backlog.items():
        if waiting >= LONG_BACKLOG:
            yield f"output {name} has {counted(waiting, 'alert')} to send"
    if status.days_until_full is not None and status.days_until_full < FEW_DAYS and not status.disk_shortage:
        yield f"the disk will be full in {status.days_until_full:.1f} days: make room, or set [retention]"
