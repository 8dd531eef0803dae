"""Stored models, which one is active, and the record of trainings."""

from typing import Any

from sqlalchemy import Connection, RowMapping, select, update

from alertsieve_db.backends.base import insert_row
from alertsieve_db.schema.tables import activations, control, models, trainings

TRAINER_LOCK = "trainer"

_DESCRIPTION = [column for column in models.c if column.name != "data"]


def save(connection: Connection, **values: Any) -> int:
    return insert_row(connection, models, values)


def data(connection: Connection, model_id: int) -> bytes | None:
    found: bytes | None = connection.scalar(select(models.c.data).where(models.c.id == model_id))
    return found


def describe(connection: Connection, model_id: int) -> RowMapping | None:
    return connection.execute(select(*_DESCRIPTION).where(models.c.id == model_id)).mappings().first()


def describe_all(connection: Connection) -> list[RowMapping]:
    return list(connection.execute(select(*_DESCRIPTION).order_by(models.c.id)).mappings())


def trained_since(connection: Connection, moment: int) -> list[int]:
    return list(connection.scalars(select(models.c.id).where(models.c.created_at >= moment)))


def activate(
    connection: Connection, model_id: int | None, *, previous: int | None, who: str, cause: str, now: int
) -> None:
    connection.execute(update(control).values(active_model_id=model_id))
    insert_row(
        connection,
        activations,
        {"at": now, "model_id": model_id, "previous_model_id": previous, "who": who, "cause": cause},
    )


def last_activation(connection: Connection, model_id: int) -> RowMapping | None:
    query = select(activations).where(activations.c.model_id == model_id).order_by(activations.c.id.desc())
    return connection.execute(query.limit(1)).mappings().first()


def start_training(connection: Connection, label_revision: int, now: int) -> int:
    """Record a start. The caller holds the trainer's lock, so any training still running has died."""
    died = update(trainings).where(trainings.c.outcome == "running")
    connection.execute(died.values(outcome="failed", message="the training process was stopped"))
    return insert_row(
        connection, trainings, {"started_at": now, "label_revision": label_revision, "outcome": "running"}
    )


def finish_training(connection: Connection, training_id: int, **values: Any) -> None:
    connection.execute(update(trainings).where(trainings.c.id == training_id).values(values))


def last_training(connection: Connection) -> RowMapping | None:
    return connection.execute(select(trainings).order_by(trainings.c.id.desc()).limit(1)).mappings().first()
