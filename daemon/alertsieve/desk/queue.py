"""The queue: open groups in a chosen order, each with its trend and why it is there."""

from collections import Counter
from dataclasses import dataclass

from sqlalchemy import Connection

from alertsieve import times
from alertsieve.desk import incidents
from alertsieve.desk.reopening import why_open
from alertsieve.desk.severity import rarity, severity
from alertsieve.features.levels import GROUP_HOUR, from_level
from alertsieve.serialising.values import rounded
from alertsieve_db.database import Database
from alertsieve_db.queries.desk import labels, queue
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.records import Record
from alertsieve_db.schema.decisions import Decision

# Incidents are gathered from at least this many of the top groups.
POOL = 300
SEVERITY_SHARE = 0.8
MOST_POINTS_FOR_REPEATS = 5
# A trend is a last hour this many times above or below the group's average.
TREND_FACTOR = 3
_PUBLIC = (
    *(
        "group_id",
        "incident",
        "risk",
        "verdict",
        "reason",
        "score",
        "original",
        "sensor",
        "rule",
        "gid",
        "sid",
    ),
    *("signature", "classification", "priority", "src_ip", "dst_ip", "src_name", "dst_name"),
    *("count", "open_count", "suppressed_count", "trend", "why", "last_alert_id"),
)


@dataclass(frozen=True)
class Listing:
    # Related groups together. Only the order by risk gathers them; in the others each stands alone.
    incidents: list[list[Record]]
    # Of all that match, listed or not.
    group_count: int
    open_alerts: int
    # The newest action that the list reflects.
    seen: int

    @property
    def groups(self) -> list[Record]:
        return [group for incident in self.incidents for group in incident]


def list_queue(
    database: Database,
    match: Filter,
    *,
    order: str,
    limit: int | None,
    with_closed: bool = False,
) -> Listing:
    """The first `limit` groups or, to fill their incidents, a few hundred."""
    with database.read() as connection:
        waiting = queue.Waiting(connection, match, with_closed or "suppress" in (match.verdict or ()))
        risk = queue.risk(queue.by_signature(connection, _signature_weights(connection)))
        pool = limit and max(limit, POOL)
        commonness = waiting.commonest(pool) if order == "common" else {}
        if order == "teach":
            known = {
                signature: 1 - 1 / (1 + count)
                for signature, count in queue.labelled_groups(connection).items()
            }
            rank = queue.teaching_value(1 - queue.by_signature(connection, known))
        else:
            rank = {"noisy": queue.NOISE, "recent": queue.RECENCY}.get(order, risk)
        group_ids = list(commonness) if order == "common" else waiting.top(rank, pool)
        groups = queue.describe(connection, group_ids, risk)
        seen = labels.newest_action(connection)
        clocks, size = queue.clocks(connection), waiting.size()

    for group in groups:
        why = why_open(group)
        if alike := commonness.get(group["group_id"]):
            why = f"its signature has {alike:,} in the queue"
        group.update(_derived(group, clocks.get(group["sensor_id"]) or group["last_seen"]), why=why)
    if order == "teach":
        groups = _signatures_in_turn(groups)
    gathered = _varied(incidents.gather(groups)) if order == "risk" else [[group] for group in groups]
    for incident in gathered:
        for group in incident:
            group["incident"] = incident[0]["group_id"]
    return Listing(gathered, *size, seen)


def group_as_json(group: Record) -> Record:
    seen = {name: times.iso(group[name]) for name in ("first_seen", "last_seen")}
    return {name: group[name] for name in _PUBLIC} | seen


def _signature_weights(connection: Connection) -> dict[int, float]:
    signatures = queue.signature_volumes(connection)
    of_rule: Counter[str] = Counter()
    for row in signatures:
        of_rule[row["rule"]] += row["alerts"]
    total = of_rule.total()
    return {
        row["id"]: SEVERITY_SHARE * severity(row["signature"], row["classification"], row["priority"])
        + (1 - SEVERITY_SHARE) * rarity(of_rule[row["rule"]], total)
        for row in signatures
    }


def _derived(group: Record, now: int) -> Record:
    decision = None if group["open_decision"] is None else Decision(group["open_decision"])
    return {
        "src": group["src_ip"] or group["src_name"],
        "dst": group["dst_ip"] or group["dst_name"],
        "risk": round(group["risk"], 1),
        "score": rounded(group["top_score"]),
        "verdict": decision.verdict if decision else "suppress",
        "reason": decision.reason if decision else None,
        "count": group["alert_count"],
        "trend": _trend(group, now),
    }


def _trend(group: Record, now: int) -> str:
    """By the sensor's clock, so that an old log reads as it did on its last day."""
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


def _varied(gathered: list[list[Record]]) -> list[list[Record]]:
    """Each incident ranks a point lower than the last of its signature, so that none fills the screen."""
    repeats: Counter[str] = Counter()

    def standing(incident: list[Record]) -> float:
        repeats[rule := incident[0]["rule"]] += 1
        return float(incident[0]["risk"] - min(repeats[rule] - 1, MOST_POINTS_FOR_REPEATS))

    return sorted(gathered, key=standing, reverse=True)


def _signatures_in_turn(groups: list[Record]) -> list[Record]:
    """A second label on one signature teaches less than a first on another."""
    turns: Counter[str] = Counter()

    def turn(group: Record) -> int:
        turns[group["rule"]] += group["reason"] != "audit"
        return 0 if group["reason"] == "audit" else turns[group["rule"]]

    return sorted(groups, key=turn)
