"""The switches and counters that every process watches."""

import secrets
from dataclasses import dataclass, fields

from sqlalchemy import Connection, column, select, table, update

from alertsieve_db.backends.base import backend_of
from alertsieve_db.database import Database
from alertsieve_db.schema.revisions import VERSION_TABLE, refuse_newer
from alertsieve_db.schema.tables import control


@dataclass(frozen=True)
class Control:
    suppression_on: bool
    active_model_id: int | None
    model_halted: str | None
    label_revision: int
    mute_revision: int
    audit_after_id: int
    halted_at_id: int | None
    excess_bytes: int
    pruned_at: int | None
    pattern_revision: int
    home_networks: str | None


_REVISION = select(column("version_num")).select_from(table(VERSION_TABLE)).scalar_subquery()
_READ = select(_REVISION, *(control.c[field.name] for field in fields(Control)))


def read(connection: Connection) -> Control:
    """Read the switches. Raises if the database has been upgraded under this process, as in an outage."""
    revision, *values = connection.execute(_READ).one()
    refuse_newer(backend_of(connection).name, revision)
    return Control(*values)


def set_suppression(connection: Connection, *, on: bool) -> None:
    connection.execute(update(control).values(suppression_on=on))


def set_halted(connection: Connection, why: str | None, last_alert_id: int | None) -> None:
    connection.execute(update(control).values(model_halted=why, halted_at_id=last_alert_id))


def restart_audit(connection: Connection, last_alert_id: int) -> None:
    connection.execute(
        update(control).values(model_halted=None, halted_at_id=None, audit_after_id=last_alert_id)
    )


def set_excess(connection: Connection, excess_bytes: int, now: int) -> None:
    connection.execute(update(control).values(excess_bytes=excess_bytes, pruned_at=now))


def labels_changed(connection: Connection) -> None:
    connection.execute(update(control).values(label_revision=control.c.label_revision + 1))


def patterns_changed(connection: Connection, home_networks: str) -> int:
    """Return the new revision."""
    changed = update(control).values(
        pattern_revision=control.c.pattern_revision + 1, home_networks=home_networks
    )
    connection.execute(changed)
    return int(connection.execute(select(control.c.pattern_revision)).scalar_one())


def mutes_changed(connection: Connection) -> None:
    connection.execute(update(control).values(mute_revision=control.c.mute_revision + 1))


# By this, all daemons on one database know the records that any of them has forwarded.
_MARK = control.c.forwarding_mark


def ensure_forwarding_mark(connection: Connection) -> str:
    """Return the mark, which is drawn at random the first time, so that it cannot be guessed."""
    connection.execute(update(control).where(_MARK.is_(None)).values({_MARK: secrets.token_hex(16)}))
    return str(connection.scalar(select(_MARK)))


def forwarding_mark(database: Database | None) -> str | None:
    """Return the mark, or None if no output has ever started."""
    if database is None:
        return None
    with database.read() as connection:
        found: str | None = connection.scalar(select(_MARK))
    return found
