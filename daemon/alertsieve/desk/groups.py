"""One group as the queue lists it: its trend, and why it is there."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from alertsieve import times
from alertsieve.features.levels import GROUP_HOUR, from_level
from alertsieve.serialising.fields import InGroup
from alertsieve.serialising.results import from_row, unlisted
from alertsieve.serialising.values import rounded
from alertsieve.times import Time
from alertsieve.triage import verdicts
from alertsieve.triage.memory import LAPSE_WORDS
from alertsieve_db.queries.row_dicts import RowDict
from alertsieve_db.schema.decisions import FIRST_SIGN, Decision

# A trend is a last hour this many times above or below the group's average.
TREND_FACTOR = 3
_WITHHELD = {"audit": "audit sample of what is hidden", "suppression-off": "suppression was off"}


@dataclass(frozen=True)
class Group(InGroup):
    group_id: int
    # The first group of those that it is listed with.
    incident: int
    risk: float
    verdict: str
    reason: str | None
    score: float | None
    original: bool | None
    sensor: str
    signature_key: str
    gid: int | None
    sid: int | None
    signature: str | None
    classification: str | None
    priority: int | None
    src_ip: str | None
    dst_ip: str | None
    src_name: str | None
    dst_name: str | None
    count: int
    open_count: int
    suppressed_count: int
    trend: str
    # None for a group that is merely new.
    why: str | None
    last_alert_id: int
    first_seen: Time
    last_seen: Time
    # Its stored summary, which fixes the alerts that a decision on it covers.
    summary: Mapping[str, Any] = unlisted()

    @property
    def remarks(self) -> list[str]:
        return [text for text in (self.original and "original attack", self.why) if text]


def group_of(row: RowDict, now: int, why: str | None) -> Group:
    """A row's group. `now` is its sensor's time, so that an old log reads as it did on its last day."""
    decision = None if row["open_decision"] is None else Decision(row["open_decision"])
    return from_row(
        Group,
        row,
        incident=row["group_id"],
        risk=round(row["risk"], 1),
        verdict=decision.verdict if decision else "suppress",
        reason=decision.reason if decision else None,
        score=rounded(row["top_score"]),
        count=row["alert_count"],
        trend=_trend(row, now),
        why=why or _why_open(row, decision or Decision.REVIEW_NO_MODEL),
        summary=row,
    )


def _trend(group: RowDict, now: int) -> str:
    if now - group["last_seen"] > times.DAY or group["context"] is None:
        return "quiet"
    if now - group["first_seen"] <= times.HOUR:
        return "new"
    average = group["alert_count"] / max((group["last_seen"] - group["first_seen"]) / times.HOUR, 1)
    latest = from_level(group["context"][GROUP_HOUR])
    idle_hours = (now - group["last_seen"]) / times.HOUR
    if idle_hours <= 1 and latest > TREND_FACTOR * max(average, 1):
        return "rising"
    if idle_hours > max(TREND_FACTOR / average, 1):
        return "quiet"
    return "falling" if (latest + 1) * TREND_FACTOR < average else "steady"


def _why_open(group: RowDict, decision: Decision) -> str | None:
    if not group["open_count"]:
        return None
    if group["open_released"]:
        return "reopened: suppressed alerts were released"
    cause = _WITHHELD.get(decision.reason) or verdicts.row_of(decision).remark
    if (group["open_lapse"] or 0) >= FIRST_SIGN:
        cause = cause or verdicts.VETO_WORDS[group["open_lapse"]]
    lapse = LAPSE_WORDS.get(group["open_lapse"])
    if not group["was_closed"]:
        return cause
    if group["labelled_through"] is None or (group["true_count"] and not group["unresolved"] and not lapse):
        return f"reopened: {cause or 'new alerts since it was resolved'}"
    if group["labelled_through"] >= group["alert_count"]:
        return cause or "only some of its alerts are labelled"
    return f"reopened: {cause or lapse or 'some of its alerts have no label'}"
