"""The queue: open groups in a chosen order, with related ones together."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

from sqlalchemy import Connection

from alertsieve import times
from alertsieve.desk.groups import Group, group_of
from alertsieve.desk.severity import rarity, severity
from alertsieve_db.database import Database
from alertsieve_db.queries.desk import labels, queue
from alertsieve_db.queries.filters import Filter

ORDERS = {
    "risk": "the likeliest attacks",
    "noisy": "the most open alerts",
    "common": "the signatures with the most open groups",
    "teach": "the labels that would teach the model most",
    "recent": "the latest alerts",
}
# Incidents are gathered from at least this many of the top groups.
POOL = 300
SEVERITY_SHARE = 0.8
MOST_POINTS_FOR_REPEATS = 5

CLOSE = times.HOUR


@dataclass(frozen=True)
class Listing:
    # Related groups together. Only the order by risk gathers them; in the others each stands alone.
    incidents: tuple[tuple[Group, ...], ...]
    # Of all that match, listed or not.
    group_count: int
    open_alerts: int
    # The newest action that the list reflects.
    seen: int

    @property
    def groups(self) -> list[Group]:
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
        with_closed = with_closed or "suppress" in (match.verdict or ())
        waiting = queue.Waiting(connection, match, with_closed, _signature_weights(connection))
        pool = limit and max(limit, POOL)
        commonness = waiting.commonest(pool) if order == "common" else {}
        rows = waiting.describe(list(commonness) if order == "common" else waiting.top(order, pool))
        seen, clocks, size = labels.newest_action(connection), queue.clocks(connection), waiting.size()

    why = {group_id: f"its signature has {count:,} in the queue" for group_id, count in commonness.items()}
    groups = [
        group_of(row, clocks.get(row["sensor_id"]) or row["last_seen"], why.get(row["group_id"]))
        for row in rows
    ]
    if order == "teach":
        groups = _signatures_in_turn(groups)
    gathered = _varied(gather(groups)) if order == "risk" else [[group] for group in groups]
    related = (
        (first, *(replace(group, incident=first.group_id) for group in rest)) for first, *rest in gathered
    )
    return Listing(tuple(related), *size, seen)


def _signature_weights(connection: Connection) -> dict[int, float]:
    signatures = queue.signature_volumes(connection)
    volumes: Counter[str] = Counter()
    for row in signatures:
        volumes[row["signature_key"]] += row["alerts"]
    total = volumes.total()
    return {
        row["id"]: SEVERITY_SHARE * severity(row["signature"], row["classification"], row["priority"])
        + (1 - SEVERITY_SHARE) * rarity(volumes[row["signature_key"]], total)
        for row in signatures
    }


def _varied(gathered: list[list[Group]]) -> list[list[Group]]:
    """Rank each incident a point lower than the last of its signature, so that none fills the screen."""
    repeats: Counter[str] = Counter()

    def standing(incident: list[Group]) -> float:
        repeats[key := incident[0].signature_key] += 1
        return incident[0].risk - min(repeats[key] - 1, MOST_POINTS_FOR_REPEATS)

    return sorted(gathered, key=standing, reverse=True)


def _signatures_in_turn(groups: list[Group]) -> list[Group]:
    """Let signatures take turns: a second label on one teaches less than a first on another."""
    turns: Counter[str] = Counter()

    def turn(group: Group) -> int:
        turns[group.signature_key] += group.reason != "audit"
        return 0 if group.reason == "audit" else turns[group.signature_key]

    return sorted(groups, key=turn)


def gather(groups: Iterable[Group]) -> list[list[Group]]:
    """Incidents, in the order of their first groups.

    A group joins the first incident whose leader has the same source, or the same two hosts the other way
    round, and began or ended close to when it did. Only the leader counts: chains would join everything.
    """
    incidents: list[list[Group]] = []
    by_source: defaultdict[tuple[str, str | None, int], list[int]] = defaultdict(list)
    for group in groups:
        slots = {time // CLOSE + step for time in _ends(group) for step in (-1, 0, 1)}
        hosts = filter(None, (group.src, group.dst))
        nearby = {
            at for host in hosts for slot in slots for at in by_source.get((group.sensor, host, slot), ())
        }
        home = next((at for at in sorted(nearby) if _related(incidents[at][0], group)), len(incidents))
        if home == len(incidents):
            incidents.append([])
            for time in _ends(group):
                by_source[group.sensor, group.src, time // CLOSE].append(home)
        incidents[home].append(group)
    return incidents


def _ends(group: Group) -> tuple[int, int]:
    return group.first_seen, group.last_seen


def _related(leader: Group, group: Group) -> bool:
    same_hosts = leader.src == group.src or (leader.src, leader.dst) == (
        group.dst,
        group.src,
    )
    return same_hosts and any(abs(own - other) <= CLOSE for own in _ends(group) for other in _ends(leader))
