"""An alert as it leaves the database."""

import json
from dataclasses import dataclass, fields
from typing import Any

from alertsieve.serialising.values import rounded
from alertsieve.times import Time
from alertsieve_db.queries.row_dicts import RowDict
from alertsieve_db.schema.decisions import Decision


class InGroup:
    """What results say alike of their signature and hosts."""

    signature_key: str
    signature: str | None
    src_ip: str | None
    dst_ip: str | None
    src_name: str | None
    dst_name: str | None

    @property
    def title(self) -> str:
        return self.signature or self.signature_key

    @property
    def src(self) -> str | None:
        return self.src_ip or self.src_name

    @property
    def dst(self) -> str | None:
        return self.dst_ip or self.dst_name


@dataclass(frozen=True)
class Alert(InGroup):
    """The columns of the `alerts` view, but for `extra`."""

    id: int
    sensor: str
    group_id: int
    time: Time
    signature_key: str
    gid: int | None
    sid: int | None
    rev: int | None
    signature: str | None
    classification: str | None
    priority: int | None
    protocol: str | None
    src_ip: str | None
    src_port: int | None
    dst_ip: str | None
    dst_port: int | None
    length: int | None
    src_name: str | None
    dst_name: str | None
    score: float | None
    model_id: int | None
    predicted_type: str | None
    original: bool | None
    attack_type: str | None
    released: bool
    verdict: str
    reason: str
    would_suppress: str | None
    label: str | None


VIEW_FIELDS = tuple(each.name for each in fields(Alert))
# What to select for them: `worded` makes the last four of `decision` and `is_true`.
COLUMNS = (*VIEW_FIELDS[:-4], "decision", "is_true")
# These and the attachments can hold passwords and cookies.
PAYLOAD_COLUMNS = ("request", "extra")
LABELS = {True: "true-positive", False: "false-positive", None: None}

_WORDS = {
    int(decision): {
        "verdict": decision.verdict,
        "reason": decision.reason,
        "would_suppress": decision.withheld,
    }
    for decision in Decision
}


def columns(*, payloads: bool) -> tuple[str, ...]:
    return (*COLUMNS, *PAYLOAD_COLUMNS) if payloads else COLUMNS


def worded(alert: RowDict) -> RowDict:
    """A stored alert with the words of the `alerts` view added."""
    return {
        **alert,
        **_WORDS[alert["decision"]],
        "label": LABELS[alert["is_true"]],
        "score": rounded(alert["score"]),
    }


def extra_of(alert: RowDict) -> Any:
    """What else the record held; as text if it is nested too deeply to read."""
    try:
        return json.loads(alert.get("extra") or "null", parse_constant=str)
    except (ValueError, RecursionError):
        return alert["extra"]
