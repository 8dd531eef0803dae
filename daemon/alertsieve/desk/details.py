"""Everything that is stored about one alert."""

from base64 import b64encode

from sqlalchemy import Connection

from alertsieve import times
from alertsieve.errors import UserError
from alertsieve.serialising import fields
from alertsieve_db.queries import selection
from alertsieve_db.queries.desk import history
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.records import Record, add_attachments, records

_COLUMNS = (*fields.columns(payloads=True), "ordinal", "context", "rule_id", "lapse", "repeats")


def find_alert(connection: Connection, alert_id: int) -> Record:
    """The alert in words, with its attachments and its group's `history`."""
    found = records(connection, selection.alert_query(connection, Filter(ids=(alert_id,)), _COLUMNS))
    if not found:
        raise UserError(
            f"there is no alert {alert_id}; for a group that `queue` lists, give --group {alert_id}"
        )
    add_attachments(connection, found)
    alert = fields.worded(found[0])
    actions = history.actions_on(connection, alert["group_id"], alert["ordinal"])
    return alert | {"history": [_action(action) for action in actions]}


def newest_of_group(connection: Connection, group_id: int) -> int:
    """The newest alert of a group; while it is open, the newest that was not suppressed."""
    group = Filter(groups=(group_id,))
    found = records(connection, selection.group_query(connection, group, ["open_count"]))
    if not found:
        raise UserError(f"there is no group {group_id}")
    alert_id = history.newest_in_group(connection, group_id, shown=found[0]["open_count"] > 0)
    if alert_id is None:
        raise UserError(f"retention has removed every alert of group {group_id}")
    return alert_id


def as_json(alert: Record) -> Record:
    attached = [{"kind": kind, "base64": b64encode(data).decode()} for kind, data in alert["attachments"]]
    return fields.as_in_view(alert) | {
        "request": alert["request"],
        "extra": fields.extra_of(alert),
        "attachments": attached,
        "history": alert["history"],
    }


def _action(action: Record) -> Record:
    return {
        "action_id": action["id"],
        "time": times.iso(action["at"]),
        **{
            name: action[name]
            for name in ("kind", "who", "source", "attack_type", "note", "undoes", "undone_by")
        },
        "label": fields.LABELS[action["is_true"]],
        "alerts": int(action["alerts"] or 0),
        "released": action["released"] or 0,
        "covers_alert": bool(action["covers"]),
    }
