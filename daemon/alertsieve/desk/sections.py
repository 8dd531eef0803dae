"""An alert, and its explanation, as titled lists for people. Whoever prints them makes the text inert."""

import json

from alertsieve import times
from alertsieve.desk.details import Details, PastAction
from alertsieve.desk.explanation import Explanation
from alertsieve.serialising.fields import Alert, InGroup
from alertsieve.text import counted

Lines = list[tuple[str, str]]
Sections = dict[str, Lines]

_DUMP_WIDTH = 16
_PRINTABLE = bytes(byte if 0x20 <= byte < 0x7F else ord(".") for byte in range(256))


def flow(about: InGroup) -> str:
    """Both ends, with their ports if it has any."""

    def end(host: str, port: int | None) -> str:
        return host if port is None else f"[{host}]:{port}" if ":" in host else f"{host}:{port}"

    ports = (about.src_port, about.dst_port) if isinstance(about, Alert) else (None, None)
    return " -> ".join(map(end, (about.src or "-", about.dst or "-"), ports))


def of_alert(alert: Details, *, most_bytes: int | None = None) -> Sections:
    verdict = f"{alert.verdict} ({alert.reason})"
    summary = {
        "time": f"{times.readable(alert.time)} UTC on {alert.sensor}",
        "signature": f"[{alert.signature_key}] {alert.signature or ''}",
        "class": _listed(alert.classification, alert.priority and f"priority {alert.priority}"),
        "flow": f"{alert.protocol or ''} {flow(alert)}".strip(),
        "verdict": _listed(verdict, alert.released and "released", alert.original and "original attack"),
        "score": alert.score is not None
        and _listed(f"{alert.score:.3g} by model {alert.model_id}", alert.predicted_type),
        "label": _listed(alert.label, alert.attack_type),
    }
    sections = {
        f"Alert {alert.id}, number {alert.ordinal:,} of group {alert.group_id}": [
            (name, str(text)) for name, text in summary.items() if text
        ],
        "History of its group": [
            (times.readable(action.time)[:16], _action(action)) for action in alert.history
        ],
        "Request": [("", line) for line in (alert.request or "")[:most_bytes].splitlines()],
    }
    for number, attached in enumerate(alert.attachments, 1):
        title = attached.kind.capitalize() + (f" {number}" if number > 1 else "")
        sections[f"{title}, {counted(len(attached.data), 'byte')}"] = _dump(attached.data[:most_bytes])
    extra = alert.extra or {}
    sections["Other fields"] = [
        (name, (value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))[:most_bytes])
        for name, value in (extra if isinstance(extra, dict) else {"extra": extra}).items()
    ]
    return sections


def of_explanation(explained: Explanation) -> Sections:
    model = f"model {explained.model_id} ({explained.model_kind})"
    return {
        f"Why alert {explained.id} got its verdict": [("", sentence) for sentence in explained.why],
        f"What moved {model} most; + is towards an attack": [
            (f"{part.log_odds:+.2f}", part.input) for part in explained.contributions
        ],
        f"The rules of {model} that fire most": [
            (f"{rule.strength:.0%}", rule.rule) for rule in explained.rules
        ],
        "Nearest labelled alerts": [
            (
                f"{other.id} {other.label}",
                _listed(
                    other.attack_type,
                    f"distance {other.distance}",
                    flow(other),
                    other.title,
                ),
            )
            for other in explained.nearest
        ],
    }


def _action(action: PastAction) -> str:
    deed = {"label": action.label, "undo": f"undo of action {action.undoes}"}.get(action.kind, action.kind)
    return _listed(
        f"{deed} by {action.who} (action {action.action_id})",
        action.attack_type,
        action.alerts
        and counted(action.alerts, "alert") + ("" if action.covers_alert else " but not this one"),
        action.released and f"{action.released:,} released",
        action.undone_by and "undone",
        action.note and f'"{action.note}"',
    )


def _listed(*parts: object) -> str:
    return ", ".join(str(part) for part in parts if part)


def _dump(data: bytes) -> Lines:
    rows = {at: data[at : at + _DUMP_WIDTH] for at in range(0, len(data), _DUMP_WIDTH)}
    return [
        (f"{at:04x}", f"{row.hex(' '):{3 * _DUMP_WIDTH}} {row.translate(_PRINTABLE).decode()}")
        for at, row in rows.items()
    ]
