"""The labelled alerts that are most like a given one."""

from dataclasses import dataclass

from sqlalchemy import Connection

from alertsieve.desk.details import Details
from alertsieve.features.levels import STEPS_PER_DOUBLING
from alertsieve.serialising import fields
from alertsieve.serialising.results import from_row
from alertsieve.times import Time
from alertsieve_db.queries.desk import history
from alertsieve_db.queries.records import Record

NEAREST = 5
# What each difference adds to a distance. A context that differs twofold throughout adds 1.
_COSTS = {"rule": 3.0, "src_ip": 0.5, "dst_ip": 0.5, "src_name": 0.5, "dst_name": 0.5, "dst_port": 0.25}


@dataclass(frozen=True)
class Neighbour(fields.InGroup):
    id: int
    group_id: int
    label: str
    attack_type: str | None
    rule: str
    signature: str | None
    src_ip: str | None
    dst_ip: str | None
    src_name: str | None
    dst_name: str | None
    time: Time
    distance: float


def nearest_labelled(connection: Connection, alert: Details) -> tuple[Neighbour, ...]:
    """One for each group and label. The last place goes to the other label if the rest all agree."""
    candidates = history.labelled_neighbours(connection, vars(alert), (*fields.COLUMNS, "context"))
    best: dict[tuple[int, bool], Neighbour] = {}
    for row in sorted(candidates, key=lambda row: (_distance(alert, row), row["id"])):
        neighbour = from_row(Neighbour, fields.worded(row), distance=round(_distance(alert, row), 2))
        best.setdefault((row["group_id"], row["is_true"]), neighbour)
    nearest = list(best.values())[:NEAREST]
    labels = {other.label for other in nearest}
    if len(labels) == 1 and (contrast := [other for other in best.values() if other.label not in labels]):
        nearest[-1] = contrast[0]
    return tuple(nearest)


def _distance(alert: Details, other: Record) -> float:
    steps = [abs(own - theirs) for own, theirs in zip(alert.context, other["context"], strict=False)]
    unlike = sum(cost for name, cost in _COSTS.items() if getattr(alert, name) != other[name])
    return float(sum(steps) / len(steps) / STEPS_PER_DOUBLING + unlike)
