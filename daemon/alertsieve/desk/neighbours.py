"""The labelled alerts that are most like a given one."""

from sqlalchemy import Connection

from alertsieve import times
from alertsieve.features.levels import STEPS_PER_DOUBLING
from alertsieve.serialising import fields
from alertsieve_db.queries.desk import history
from alertsieve_db.queries.records import Record

NEAREST = 5
# What each difference adds to a distance. A context that differs twofold throughout adds 1.
_COSTS = {"rule": 3.0, "src_ip": 0.5, "dst_ip": 0.5, "src_name": 0.5, "dst_name": 0.5, "dst_port": 0.25}
_SHOWN = (
    "id",
    "group_id",
    "label",
    "attack_type",
    "rule",
    "signature",
    "src_ip",
    "dst_ip",
    "src_name",
    "dst_name",
)


def nearest_labelled(connection: Connection, alert: Record) -> list[Record]:
    """One for each group and label. The last place goes to the other label if the rest all agree."""
    candidates = history.labelled_neighbours(connection, alert, (*fields.COLUMNS, "context"))
    best: dict[tuple[int, bool], Record] = {}
    for other in sorted(candidates, key=lambda other: (_distance(alert, other), other["id"])):
        best.setdefault((other["group_id"], other["is_true"]), fields.worded(other))
    ranked = list(best.values())
    nearest = ranked[:NEAREST]
    if len(labels := {other["label"] for other in nearest}) == 1 and (
        contrast := [other for other in ranked if other["label"] not in labels]
    ):
        nearest[-1] = contrast[0]
    return [
        {name: other[name] for name in _SHOWN}
        | {"time": times.iso(other["time"]), "distance": round(_distance(alert, other), 2)}
        for other in nearest
    ]


def _distance(alert: Record, other: Record) -> float:
    steps = [abs(own - theirs) for own, theirs in zip(alert["context"], other["context"], strict=False)]
    unlike = sum(cost for name, cost in _COSTS.items() if alert[name] != other[name])
    return float(sum(steps) / len(steps) / STEPS_PER_DOUBLING + unlike)
