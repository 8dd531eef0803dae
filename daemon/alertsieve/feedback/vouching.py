"""Reading what a group's false labels saw, and holding alerts against it."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

import polars as pl
from sqlalchemy import Connection

from alertsieve.features import levels
from alertsieve.features.subjects import COLUMNS, subjects
from alertsieve.feedback import ranges
from alertsieve.triage import vouched
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.desk import label_subjects
from alertsieve_db.queries.filters import Filter
from alertsieve_db.schema.decisions import Decision, Veto

# A label vouches for so many of its newest alerts in a group, and for as many of those that were shown.
MOST_READ = 2000
# Past this many values, it starts again with those of the groups at hand.
MOST_HELD = 1_000_000

_LABEL = ["group_id", "action_id"]
_COLUMNS = ("id", "decision", "veto", "context", *COLUMNS)
_CONTEXTS = {
    "fan_out": pl.max("src_peers"),
    "convergence": pl.when(pl.col("veto") == int(Veto.CONVERGENCE)).then("dst_peers").max(),
    "in_incident": (pl.col("decision") == int(Decision.REVIEW_INCIDENT)).any(),
}


class GroupSubjects:
    """Holds what it has read, so make another when the labels change."""

    def __init__(self) -> None:
        self._vouched = vouched.Vouched()
        self._groups: set[int] = set()

    def new_parts(self, connection: Connection, found: pl.DataFrame, group_ids: pl.Series) -> pl.Series:
        """`Vouched.new_parts`, where `group_ids` is null for an alert whose group has no false label."""
        self._load(connection, group_ids.unique().drop_nulls().to_list())
        return self._vouched.new_parts(found, group_ids)

    def _load(self, connection: Connection, group_ids: list[int]) -> None:
        if self._groups.issuperset(group_ids):
            return
        if len(self._vouched) > MOST_HELD:
            self._vouched, self._groups = vouched.Vouched(), set()
        wanted = sorted(set(group_ids) - self._groups)
        seen = label_subjects.standing(connection, wanted)
        # Their labels are from an older release, or an undo has put them back in force.
        unread = sorted(set(wanted) - set(seen["group_id"].to_list()))
        if unread and (read := _read_labels(connection, unread)):
            label_subjects.save(connection, *read)
            seen = label_subjects.standing(connection, wanted)
        seen = seen.with_columns(owner="group_id")
        self._vouched.add(seen, vouched.floors(seen))
        self._groups.update(wanted)


def store_subjects(database: Database, group_ids: list[int]) -> None:
    """Store what these groups' new false labels saw, so that ingest need not stop to read it."""
    with database.read() as connection:
        read = _read_labels(connection, group_ids)
    if read:
        with database.write() as connection:
            label_subjects.save(connection, *read)


def _read_labels(connection: Connection, group_ids: list[int]) -> tuple[pl.DataFrame, pl.DataFrame] | None:
    """The subjects and contexts that these groups' false labels saw, unless they are stored already."""
    spans = label_subjects.unread_spans(connection, group_ids)
    large = spans.filter(ranges.size().sum().over(_LABEL) > MOST_READ)
    found, contexts = [], []
    for chosen in chain(
        _newest(connection, spans, Filter()),
        _newest(connection, large, Filter(verdict=("escalate", "review"))),
    ):
        alerts = selection.find_alerts(connection, Filter(ids=tuple(chosen["id"].sort())), _COLUMNS)
        alerts = alerts.join(chosen, on="id")
        parts = subjects(alerts)
        owners = alerts.select(*_LABEL, first_ordinal="ordinal", last_ordinal="ordinal")[parts["row"]]
        found.append(_merged(owners.hstack(parts)))
        around = alerts.with_columns(**levels.named(levels.unpack(alerts["context"])))
        contexts.append(around.group_by(_LABEL).agg(**_CONTEXTS))
    return (_merged(pl.concat(found)), pl.concat(contexts).group_by(_LABEL).max()) if found else None


def _merged(seen: pl.DataFrame) -> pl.DataFrame:
    return seen.group_by(*_LABEL, "part", "value").agg(pl.min("first_ordinal"), pl.max("last_ordinal"))


def _newest(connection: Connection, spans: pl.DataFrame, match: Filter) -> Iterator[pl.DataFrame]:
    """The newest alerts under each label that also match, a block at a time."""
    wanted = spans.group_by(_LABEL).agg(left=ranges.size().sum().clip(upper_bound=MOST_READ))
    match = replace(match, groups=tuple(wanted["group_id"].unique()))
    for batch in selection.alert_batches(connection, match, ["id", "group_id", "ordinal"], newest_first=True):
        covered = ranges.with_range(batch, spans).join(wanted, on=_LABEL)
        chosen = covered.filter(pl.col("id").rank(descending=True).over(_LABEL) <= pl.col("left"))
        yield chosen.select("id", *_LABEL, "ordinal")
        wanted = (
            wanted.join(chosen.group_by(_LABEL).len(), on=_LABEL, how="left")
            .select(*_LABEL, left=pl.col("left") - pl.col("len").fill_null(0))
            .filter(pl.col("left") > 0)
        )
        if wanted.is_empty():
            break
