"""How a deployment is, from its database and this host's files."""

from dataclasses import dataclass

from msgspec import structs
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.admin.disk import MB, DiskGuard
from alertsieve.config.settings import Config, Retention
from alertsieve.features.sides import Home, find_home
from alertsieve.feedback import audit
from alertsieve.forwarding.forwarder import backlog
from alertsieve.health import damage
from alertsieve.health.source_status import SourceStatus, every_source, most_notable
from alertsieve.serialising.results import from_row
from alertsieve.times import Time
from alertsieve_db.admin import space
from alertsieve_db.database import Database
from alertsieve_db.queries import control, daemons, models, totals

# The days from which growth is estimated.
GROWTH_DAYS = 7
# Reading a snapshot takes a moment, so only those of the streams written last are looked at.
MOST_SNAPSHOTS = 4


@dataclass(frozen=True)
class DaemonStatus:
    host: str
    pid: int
    alive: bool
    trouble: str | None
    output_trouble: str | None
    started_at: Time
    seen_at: Time


@dataclass(frozen=True)
class ModelStatus:
    id: int
    kind: str
    created_at: Time
    suppresses: bool
    halted: str | None
    # Why it cannot be loaded.
    damage: str | None
    miss_estimate: audit.MissEstimate | None


@dataclass(frozen=True)
class TrainingStatus:
    started_at: Time
    finished_at: Time | None
    outcome: str
    message: str | None


@dataclass(frozen=True)
class Status:
    database: str
    at: Time
    daemons: list[DaemonStatus]
    sources: list[SourceStatus]
    # How many there are, of which `sources` may list only the most notable.
    source_count: int
    alerts: int
    suppressed: int
    reduction: float | None
    unreadable: int
    suppression_on: bool
    home: Home
    model: ModelStatus | None
    memory_audit: audit.Sample | None
    pattern_audit: audit.Sample | None
    damaged_snapshots: list[str]
    training: TrainingStatus | None
    backlog: dict[str, int]
    database_bytes: int
    # How far over its size limit retention has lately had to leave the data.
    excess_bytes: int
    free_bytes: int | None
    disk_shortage: str | None
    # None if the disk is out of sight, or is not expected to fill.
    days_until_full: float | None


def gather(database: Database, config: Config, *, all_sources: bool = False) -> Status:
    """Read the status. The Database must hold no locks: asking who holds one would take it away."""
    now, disk = times.now(), DiskGuard(database, config.disk)
    running = [
        from_row(DaemonStatus, row._asdict(), alive=alive) for row, alive in daemons.listed(database).items()
    ]
    with database.read() as connection:
        switches, training = control.read(connection), models.last_training(connection)
        sources = every_source(connection, config)
        seen, suppressed = totals.alerts_seen(connection)
        size, free = space.on_disk(connection), disk.free()
        room = None if free is None else max(free - disk.least, 0)
        excess = _excess(switches, config.retention)
        # A size limit that cannot be met does not stop the growth.
        retention = structs.replace(config.retention, max_size_mb=None) if excess else config.retention
        return Status(
            database=database.name,
            at=now,
            daemons=running,
            sources=sources if all_sources else most_notable(sources),
            source_count=len(sources),
            alerts=seen,
            suppressed=suppressed,
            reduction=suppressed / seen if seen else None,
            unreadable=sum(source.unreadable for source in sources),
            suppression_on=switches.suppression_on,
            home=find_home(connection, config.home),
            model=_model(connection, switches),
            memory_audit=audit.of_memory(connection),
            pattern_audit=audit.of_patterns(connection),
            damaged_snapshots=list(damage.of_snapshots(connection, MOST_SNAPSHOTS)),
            training=from_row(TrainingStatus, dict(training)) if training else None,
            backlog={output.name: backlog(connection, output) for output in config.output},
            database_bytes=size,
            excess_bytes=excess,
            free_bytes=free,
            disk_shortage=disk.shortage(),
            days_until_full=None if room is None else _days_to_fill(connection, size, room, retention),
        )


def _model(connection: Connection, switches: control.Control) -> ModelStatus | None:
    if (row := models.describe(connection, switches.active_model_id or 0)) is None:
        return None
    unusable = damage.of_active_model(connection)
    suppresses = row["threshold"] is not None and switches.model_halted is None and unusable is None
    return from_row(
        ModelStatus,
        dict(row),
        suppresses=suppresses,
        halted=switches.model_halted,
        damage=unusable,
        miss_estimate=audit.estimate(connection),
    )


def _excess(switches: control.Control, retention: Retention) -> int:
    """What a single `prune` found is forgotten after a day."""
    lasts = max(times.DAY, 2 * times.duration(retention.every))
    return switches.excess_bytes if times.now() - (switches.pruned_at or 0) < lasts else 0


def _days_to_fill(connection: Connection, size: int, room: int, retention: Retention) -> float | None:
    """The days until the room is used, at the last week's rate and the stored alerts' size."""
    now = times.now()
    today = now // times.DAY
    by_day = totals.alerts_by_day(connection, today - GROWTH_DAYS, today)
    kept = totals.alerts_kept(connection)
    if not by_day or kept <= 0:
        return None
    # At least a day, or the first minutes' alerts would pass for a flood.
    daily = sum(by_day.values()) / max(now / times.DAY - min(by_day), 1) * size / kept
    limits = [retention.max_size_mb * MB] if retention.max_size_mb else []
    limits += [int(daily * times.duration(retention.keep) / times.DAY)] if retention.keep else []
    return None if limits and min(limits) < size + room else room / daily
