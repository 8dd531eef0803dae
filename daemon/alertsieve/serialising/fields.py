"""An alert as it leaves the database."""

import json
from typing import Any

from alertsieve import times
from alertsieve.serialising.values import rounded
from alertsieve_db.queries.records import Record
from alertsieve_db.schema.decisions import Decision

COLUMNS = (
    *("id", "sensor", "group_id", "time", "rule", "gid", "sid", "rev", "signature", "classification"),
    *("priority", "protocol", "src_ip", "src_port", "dst_ip", "dst_port", "length", "src_name", "dst_name"),
    *("decision", "score", "model_id", "predicted_type", "original", "is_true", "attack_type", "released"),
)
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
_OWN = tuple(name for name in COLUMNS if name not in {"decision", "is_true"})
VIEW_FIELDS = (*_OWN, "verdict", "reason", "would_suppress", "label")


def columns(*, payloads: bool) -> tuple[str, ...]:
    return (*COLUMNS, *PAYLOAD_COLUMNS) if payloads else COLUMNS


def worded(alert: Record) -> Record:
    """A stored alert with the words of the `alerts` view added."""
    return {
        **alert,
        **_WORDS[alert["decision"]],
        "label": LABELS[alert["is_true"]],
        "score": rounded(alert["score"]),
    }


def as_in_view(alert: Record) -> Record:
    """A worded alert, with the view's columns except `extra`."""
    return {name: alert[name] for name in VIEW_FIELDS} | {"time": times.iso(alert["time"])}


def extra_of(alert: Record) -> Any:
    """What else the record held; as text if it is nested too deeply to read."""
    try:
        return json.loads(alert.get("extra") or "null", parse_constant=str)
    except (ValueError, RecursionError):
        return alert["extra"]
