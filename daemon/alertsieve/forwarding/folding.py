"""Turning a group's repeats into a count."""

from collections.abc import Iterable

from alertsieve_db.queries.records import Record


class Fold:
    """Passes the first alert of each group and verdict, and holds the rest back as one."""

    def __init__(self) -> None:
        self._repeats: dict[tuple[int, int], Record | None] = {}

    def __len__(self) -> int:
        return len(self._repeats)

    def firsts(self, alerts: Iterable[Record]) -> list[Record]:
        passed = []
        for alert in alerts:
            key = alert["group_id"], alert["decision"]
            if key not in self._repeats:
                self._repeats[key] = None
                passed.append(alert | {"count": 1})
                continue
            before = self._repeats[key] or {"count": 0, "first_time": alert["time"]}
            self._repeats[key] = alert | {"count": before["count"] + 1, "first_time": before["first_time"]}
        return passed

    def repeats(self) -> list[Record]:
        """The latest repeat of each, with the `count` of alerts that it stands for."""
        return [alert for alert in self._repeats.values() if alert]
