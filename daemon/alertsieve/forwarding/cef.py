"""An alert as a line of the Common Event Format."""

from base64 import b64encode
from functools import lru_cache
from importlib.metadata import version

from alertsieve.formats.envelopes.own_lines import CEF_MARK
from alertsieve.text import plain
from alertsieve_db.queries.row_dicts import RowDict

_VERSION = version("alertsieve")
# The middle or top of each of the standard's four bands, so that priorities 1 to 4 read back as themselves.
_SEVERITIES = {None: "Unknown", 0: "10", 1: "10", 2: "8", 3: "5", 4: "3"}
_LEAST_SEVERITY = "1"
_KEYS = {
    "externalId": "id",
    "dvchost": "sensor",
    "act": "verdict",
    "reason": "reason",
    "cat": "classification",
    "proto": "protocol",
    "spt": "src_port",
    "dpt": "dst_port",
    "shost": "src_name",
    "dhost": "dst_name",
    "cnt": "count",
    "request": "request",
}
_SLOTS = {
    "cfp1": "score",
    "cn1": "group_id",
    "cn2": "length",
    "cn3": "model_id",
    "cs1": "predicted_type",
    "cs2": "label",
    "cs3": "attack_type",
    "cs4": "flags",
    "cs5": "extra",
    "cs6": "payload_base64",
}
_ADDRESS_KEYS = {"src_ip": ("src", "c6a2", "Source"), "dst_ip": ("dst", "c6a3", "Destination")}


def cef_line(alert: RowDict) -> str:
    # The mark counts only as the first pair.
    pairs = [f"{CEF_MARK}={alert['mark']}"] if "mark" in alert else []
    pairs.append(f"rt={alert['time'] // 1000}")
    if "first_time" in alert:
        pairs.append(f"start={alert['first_time'] // 1000}")
    for name, (key, ipv6_key, end) in _ADDRESS_KEYS.items():
        if address := alert[name]:
            is_ipv6 = ":" in address
            pairs.append(
                f"{ipv6_key}={address} {ipv6_key}Label={end} IPv6 Address" if is_ipv6 else f"{key}={address}"
            )
    # A header cannot hold a line break, so such a name is also given whole.
    if (name := alert["signature"]) and not name.isprintable():
        pairs.append(f"msg={_value(name)}")
    pairs += [f"{key}={text}" for key, name in _KEYS.items() if (text := _value(alert.get(name)))]
    content = dict(reversed(alert.get("attachments", ())))
    slots = alert | {
        "flags": ",".join(flag for flag in ("original", "released") if alert[flag]),
        "payload_base64": b64encode(content.get("payload") or content.get("packet", b"")).decode(),
    }
    pairs += [
        f"{key}={text} {key}Label={name}" for key, name in _SLOTS.items() if (text := _value(slots.get(name)))
    ]
    return _header(alert["signature_key"], alert["rev"], alert["signature"], alert["priority"]) + " ".join(
        pairs
    )


@lru_cache(4096)
def _header(key: str, rev: int | None, signature: str | None, priority: int | None) -> str:
    if key.count("|") >= 2:
        vendor, product, class_id = key.split("|", 2)
    else:
        vendor, product, class_id = "alertsieve", "alertsieve", key if rev is None else f"{key}:{rev}"
    fields = (vendor, product, _VERSION, class_id, signature or class_id)
    escaped = (plain(field).replace("\\", "\\\\").replace("|", "\\|") for field in fields)
    return f"CEF:0|{'|'.join(escaped)}|{_SEVERITIES.get(priority, _LEAST_SEVERITY)}|"


def _value(value: object) -> str:
    if not isinstance(value, str):
        return "" if value is None else str(value)
    if value.isalnum():
        return value
    lines = (
        "\\r".join(plain(part).replace("\\", "\\\\").replace("=", "\\=") for part in line.split("\r"))
        for line in value.split("\n")
    )
    return "\\n".join(lines).strip(" ")
