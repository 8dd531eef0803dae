"""The alerts that a decision is about, as its author saw them, and the part of them that it may change."""

from dataclasses import dataclass, field, replace

import polars as pl
from sqlalchemy import Connection

from alertsieve.errors import UserError
from alertsieve.feedback import ranges
from alertsieve.feedback.labels_in_force import LIST_ORIGIN
from alertsieve.text import in_groups
from alertsieve_db.admin import removing
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.desk import labels
from alertsieve_db.queries.filters import Filter

_FALSE = ~pl.col("is_true")


@dataclass(frozen=True)
class Target:
    """Ranges of alerts, which have `is_true` and `attack_type` if the decision is a label."""

    ranges: pl.DataFrame
    # The newest action when they were chosen. True labels and releases that came later are left as they are.
    seen: int
    # Whether a false label is meant to replace the true ones that its author saw.
    overrules: bool = False

    def labelled(self, *, is_true: bool, attack_type: str | None = None) -> "Target":
        kind = pl.lit(attack_type if is_true else None, pl.String)
        return replace(self, ranges=self.ranges.with_columns(is_true=is_true, attack_type=kind))


@dataclass(frozen=True)
class Coverage:
    """What a decision comes to."""

    alerts: int
    groups: int
    true: int
    false: int
    types: dict[str, int]
    # Alerts labelled true that a false label leaves so, and those whose label it replaces.
    spared: int
    replaced: int
    ranges: pl.DataFrame = field(repr=False)

    @property
    def size(self) -> str:
        return in_groups(self.alerts, self.groups)


def by_filter(database: Database, match: Filter) -> Target:
    """The stored alerts that a filter matches."""
    with database.read() as connection:
        require_named(connection, match)
        seen = labels.newest_action(connection)
        if match.splits_groups:
            alerts = selection.find_alerts(connection, match, ranges.ALERT_COLUMNS)
            unlabelled = alerts.with_columns(is_true=None, attack_type=None)
            return Target(ranges.of_alerts(unlabelled), seen, overrules=match.ids is not None)
        groups = selection.find_groups(
            connection, match, [*ranges.GROUP_COLUMNS, "true_count", "removed_count"]
        )
    # To call a named group false when all of it is true can only be meant as a correction.
    stored = groups["alert_count"] - groups["removed_count"]
    corrects = match.groups is not None and groups["true_count"].eq_missing(stored).all()
    return Target(ranges.of_groups(groups), seen, overrules=corrects)


def by_id(database: Database, labelled: pl.DataFrame) -> Target:
    """The alerts in a frame of `id`, `is_true` and `attack_type`."""
    ids = tuple(labelled["id"].sort().to_list())
    with database.read() as connection:
        alerts = selection.find_alerts(connection, Filter(ids=ids), ranges.ALERT_COLUMNS)
    if alerts.height < len(ids):
        require_all("alert", ids, alerts)
    return of_alerts(database, alerts.join(labelled, on="id"))


def of_alerts(database: Database, alerts: pl.DataFrame) -> Target:
    """Alerts that have been read already, each with its own `is_true` and `attack_type`."""
    with database.read() as connection:
        return Target(ranges.of_alerts(alerts), labels.newest_action(connection), overrules=True)


def require_named(connection: Connection, match: Filter) -> None:
    if match.groups:
        found = selection.find_groups(connection, Filter(groups=match.groups), ["group_id"])
        require_all("group", match.groups, found)
    if match.ids:
        require_all("alert", match.ids, selection.find_alerts(connection, Filter(ids=match.ids), ["id"]))


def require_all(kind: str, wanted: tuple[int, ...], found: pl.DataFrame) -> None:
    """Raise unless the first column of `found` holds every id wanted."""
    if missing := sorted(set(wanted) - set(found.to_series().to_list())):
        more = f" and {len(missing) - 5:,} more" if len(missing) > 5 else ""
        raise UserError(f"there is no {kind} {', '.join(map(str, missing[:5]))}{more}; nothing was changed")


def preview(database: Database, target: Target, origin: str = "analyst") -> Coverage:
    with database.read() as connection:
        return coverage(connection, target, origin)


def coverage(connection: Connection, target: Target, origin: str) -> Coverage:
    """The target without the alerts that retention has removed, and the true positives that it must spare."""
    covered = ranges.without(
        target.ranges, removing.removed_from(connection, target.ranges["group_id"].unique())
    )
    covered = covered.with_columns(pl.col("is_true").cast(pl.Boolean), pl.col("attack_type").cast(pl.String))
    true = labels.true_spans(connection, covered.filter(_FALSE)["group_id"].unique())
    if origin == LIST_ORIGIN:
        # An analyst's label stays in force over a list's.
        true = true.filter(pl.col("source") == LIST_ORIGIN)
    protected = true.filter(pl.col("action_id") > target.seen) if target.overrules else true
    if spared := ranges.overlap(protected, covered.filter(_FALSE)):
        covered = _sparing(connection, covered, protected)
    types = covered.drop_nulls("attack_type").group_by("attack_type").agg(count=ranges.size().sum())
    return Coverage(
        alerts=ranges.total(covered),
        groups=covered["group_id"].n_unique(),
        true=ranges.total(covered.filter("is_true")),
        false=ranges.total(covered.filter(_FALSE)),
        types=dict(types.sort("count", "attack_type", descending=[True, False]).rows()),
        spared=spared,
        replaced=ranges.overlap(true, covered.filter(_FALSE)),
        ranges=covered,
    )


def require_unmoved(connection: Connection, target: Target) -> None:
    """Raise if the ranges have come to mean other alerts, as they do when a half-read one is taken back."""
    ends = target.ranges.sort("last_ordinal").unique("group_id", keep="last")
    ends = ends.select("group_id", id="last_id", ordinal="last_ordinal")
    stored = selection.find_alerts(connection, Filter(ids=tuple(ends["id"].sort())), ["id", "ordinal"])
    missing = ends.join(stored, on=["id", "ordinal"], how="anti")
    if (
        ranges.with_range(missing, removing.removed_from(connection, missing["group_id"])).height
        < missing.height
    ):
        raise UserError("one of these alerts has just been corrected: look again; nothing was changed")


def _sparing(connection: Connection, covered: pl.DataFrame, protected: pl.DataFrame) -> pl.DataFrame:
    """The ranges less the protected alerts, read one by one, as those count neither as closed nor usual."""
    affected = _FALSE & pl.col("group_id").is_in(protected["group_id"].implode())
    rest = ranges.without(covered.filter(affected), protected)
    match = Filter(groups=tuple(rest["group_id"].unique()))
    alerts = ranges.with_range(
        selection.find_alerts(connection, match, ranges.ALERT_COLUMNS),
        rest.select(*ranges.KEYS, "is_true", "attack_type"),
    )
    return pl.concat([covered.filter(~affected), ranges.of_alerts(alerts)], how="diagonal_relaxed")
