"""Showing related groups together."""

from collections import defaultdict
from collections.abc import Iterable

from alertsieve import times
from alertsieve.desk.groups import Group

CLOSE = times.HOUR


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
