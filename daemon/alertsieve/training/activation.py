"""Changing the active model by hand."""

from sqlalchemy import Connection

from alertsieve import times
from alertsieve.errors import UserError
from alertsieve.feedback import audit
from alertsieve.triage import model_archive
from alertsieve_db.database import Database
from alertsieve_db.queries import control, models, selection


def activate(database: Database, model_id: int, who: str) -> None:
    with database.write() as connection:
        if (data := models.data(connection, model_id)) is None:
            raise UserError(f"there is no model {model_id}: `alertsieve models` lists them")
        model_archive.verify(data)
        previous = control.read(connection).active_model_id
        if model_id != previous:
            cause = "activated by hand"
            models.activate(connection, model_id, previous=previous, who=who, cause=cause, now=times.now())
    audit.enforce(database)


def roll_back(database: Database, who: str) -> int | None:
    """Return to the model that was active before this one, and say which. Repeating it goes further back."""
    with database.write() as connection:
        active = control.read(connection).active_model_id
        if active is None or (activation := models.last_activation(connection, active)) is None:
            raise UserError("no model is active, so there is nothing to roll back")
        target: int | None = activation["previous_model_id"]
        _activate_again(connection, target, who, f"rolled back from model {active}")
    audit.enforce(database)
    return target


def resume(database: Database, who: str) -> int:
    """End the audit's stop, and start its sample afresh. Says which model is active."""
    with database.write() as connection:
        switches = control.read(connection)
        if switches.active_model_id is None or switches.model_halted is None:
            raise UserError("the audit has stopped no active model, so there is nothing to resume")
        _activate_again(connection, switches.active_model_id, who, "resumed")
        control.restart_audit(connection, selection.last_alert_id(connection))
    return switches.active_model_id


def _activate_again(connection: Connection, model_id: int | None, who: str, cause: str) -> None:
    """Activate a model, or none, with the predecessor that it had the last time."""
    activation = None if model_id is None else models.last_activation(connection, model_id)
    previous = activation["previous_model_id"] if activation else None
    models.activate(connection, model_id, previous=previous, who=who, cause=cause, now=times.now())
