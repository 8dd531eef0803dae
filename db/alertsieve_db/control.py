"""The switches and counters that every process watches."""

from dataclasses import dataclass

from sqlalchemy import Connection, select, update

from alertsieve_db.tables import control


@dataclass(frozen=True)
class Control:
    suppression_on: bool
    active_model_id: int | None
    model_halted: str | None
    label_revision: int
    mute_revision: int


_READ = select(*(column for column in control.c if column.name not in {"id", "forwarding_mark"}))


def read(connection: Connection) -> Control:
    return Control(**connection.execute(_READ).one()._mapping)


def set_suppression(connection: Connection, *, on: bool) -> None:
    connection.execute(update(control).values(suppression_on=on))


def set_halted(connection: Connection, model_id: int, why: str | None) -> None:
    connection.execute(update(control).where(control.c.active_model_id == model_id).values(model_halted=why))


def labels_changed(connection: Connection) -> None:
    connection.execute(update(control).values(label_revision=control.c.label_revision + 1))


def mutes_changed(connection: Connection) -> None:
    connection.execute(update(control).values(mute_revision=control.c.mute_revision + 1))
