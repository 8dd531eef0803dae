"""An alert in the shape of a Suricata EVE record, with what triage adds under `alertsieve`."""

import json
from base64 import b64encode

from alertsieve import times
from alertsieve.formats.envelopes.own_lines import EVE_MARK
from alertsieve.serialising.fields import extra_of
from alertsieve.serialising.results import PUBLIC_NAMES
from alertsieve_db.queries.row_dicts import RowDict

_FLOW = {
    "host": "sensor",
    "src_ip": "src_ip",
    "src_port": "src_port",
    "dest_ip": "dst_ip",
    "dest_port": "dst_port",
    "proto": "protocol",
}
_ALERT = {
    "gid": "gid",
    "signature_id": "sid",
    "rev": "rev",
    "signature": "signature",
    "category": "classification",
    "severity": "priority",
}
_TRIAGE = {
    PUBLIC_NAMES.get(name, name): name
    for name in (
        *("id", "group_id", "verdict", "reason", "score", "model_id", "predicted_type", "original"),
        *(
            "would_suppress",
            "label",
            "attack_type",
            "released",
            "signature_key",
            "length",
            "src_name",
            "dst_name",
        ),
        *("count", "request"),
    )
}
# Only ASCII is written, so no character can end the line or act on a terminal.
_encode = json.JSONEncoder(separators=(",", ":"), check_circular=False).encode


def eve_line(alert: RowDict) -> str:
    triage = _present(alert, _TRIAGE)
    if "first_time" in alert:
        triage["first_timestamp"] = _timestamp(alert["first_time"])
    if alert.get("extra"):
        triage["extra"] = extra_of(alert)
    event = {
        "timestamp": _timestamp(alert["time"]),
        "event_type": "alert",
        # The mark counts only in this place.
        **_present(alert, {EVE_MARK: "mark"}),
        **_present(alert, _FLOW),
        "alert": _present(alert, _ALERT),
        "alertsieve": triage,
    }
    for kind, data in alert.get("attachments", ()):
        if kind in {"payload", "packet"}:
            event.setdefault(kind, b64encode(data).decode())
    return _encode(event)


def _present(alert: RowDict, names: dict[str, str]) -> RowDict:
    return {key: value for key, name in names.items() if (value := alert.get(name)) is not None}


def _timestamp(time: int) -> str:
    return f"{times.iso(time)[:-1]}+0000"
