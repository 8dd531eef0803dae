"""Everything that is stored about one alert."""

from dataclasses import dataclass
from typing import Any

import polars as pl
from sqlalchemy import Connection

from alertsieve.alerts import ALERT_SCHEMA
from alertsieve.errors import UserError
from alertsieve.serialising import fields
from alertsieve.serialising.results import from_row, unlisted
from alertsieve.times import Time
from alertsieve_db.queries import selection
from alertsieve_db.queries.desk import history
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import add_attachments
from alertsieve_db.schema.decisions import Decision

_COLUMNS = (
    *fields.columns(payloads=True),
    "ordinal",
    "context",
    "repeats",
    *("rule_id", "pattern_id", "lapse", "cause", "veto"),
)


@dataclass(frozen=True)
class Attachment:
    kind: str
    data: bytes


@dataclass(frozen=True)
class PastAction:
    action_id: int
    time: Time
    kind: str
    who: str
    source: str
    attack_type: str | None
    note: str | None
    undoes: int | None
    undone_by: int | None
    label: str | None
    alerts: int
    released: int
    covers_alert: bool


@dataclass(frozen=True)
class Details(fields.Alert):
    request: str | None
    extra: Any
    attachments: tuple[Attachment, ...]
    # What people did about its group, oldest first.
    history: tuple[PastAction, ...]
    ordinal: int = unlisted()
    decision: Decision = unlisted()
    cause: int | None = unlisted()
    lapse: int | None = unlisted()
    veto: int | None = unlisted()
    rule_id: int | None = unlisted()
    pattern_id: int | None = unlisted()
    repeats: int | None = unlisted()
    context: bytes = unlisted()

    def as_frame(self) -> pl.DataFrame:
        schema = {name: ALERT_SCHEMA[name] for name in selection.BATCH_COLUMNS}
        return pl.DataFrame({name: [getattr(self, name)] for name in schema}, schema)


def find_alert(connection: Connection, alert_id: int) -> Details:
    if not (found := selection.find_alerts(connection, Filter(ids=(alert_id,)), _COLUMNS).to_dicts()):
        raise UserError(
            f"there is no alert {alert_id}; for a group that `queue` lists, give --group {alert_id}"
        )
    add_attachments(connection, found)
    row = fields.worded(found[0])
    past = history.actions_on(connection, row["group_id"], row["ordinal"])
    return from_row(
        Details,
        row,
        extra=fields.extra_of(row),
        attachments=tuple(Attachment(*each) for each in row["attachments"]),
        history=tuple(from_row(PastAction, each, label=fields.LABELS[each["is_true"]]) for each in past),
        decision=Decision(row["decision"]),
    )


def newest_of_group(connection: Connection, group_id: int) -> Details:
    """The newest alert of a group; while it is open, the newest that was not suppressed."""
    found = selection.find_groups(connection, Filter(groups=(group_id,)), ["open_count"])
    if found.is_empty():
        raise UserError(f"there is no group {group_id}")
    if (alert_id := history.newest_in_group(connection, group_id, shown=found.item() > 0)) is None:
        raise UserError(f"retention has removed every alert of group {group_id}")
    return find_alert(connection, alert_id)
