"""The training set: labelled alerts, with the context that each had when it arrived."""

import polars as pl
from sqlalchemy import Connection

from alertsieve.feedback.ranges import size, with_range, without
from alertsieve_db.admin import removing
from alertsieve_db.queries import selection
from alertsieve_db.queries.desk import labels
from alertsieve_db.queries.filters import Filter

# Of a group's alerts with one label, the first are all kept and the rest are thinned evenly.
FIRST_KEPT = 50
MOST_THINNED = 500
MOST_EXAMPLES = 200_000

_COLUMNS = ("id", "sensor", "context", *selection.BATCH_COLUMNS)


def load_examples(connection: Connection) -> pl.DataFrame:
    """A sample of the labelled alerts. `stands_for` says how many alerts each row represents."""
    wanted = sample(connection)
    match = Filter(groups=tuple(wanted["group_id"].unique().sort()))
    chosen = [
        batch.join(wanted, on=["group_id", "ordinal"])
        for batch in selection.alert_batches(connection, match, ["id", "group_id", "ordinal"])
    ]
    rows = pl.concat(chosen) if chosen else wanted.clear().with_columns(id=pl.col("ordinal"))
    alerts = selection.find_alerts(connection, Filter(ids=tuple(rows["id"].sort())), _COLUMNS)
    return alerts.join(rows, on="id").sort("id")


def sample(connection: Connection) -> pl.DataFrame:
    """The `group_id` and `ordinal` of each alert to train on, with its label. Retention keeps these."""
    spans = labels.all_spans(connection)
    wanted, removed = _evenly(spans), removing.removed_from(connection, spans["group_id"].unique())
    return _nearest_stored(wanted, without(spans, removed)) if removed.height else wanted


def _nearest_stored(wanted: pl.DataFrame, stored: pl.DataFrame) -> pl.DataFrame:
    """Replace each wanted alert that has been removed by one of its group with the same label."""
    kind = ["group_id", "is_true"]
    earliest = stored.group_by(kind).agg(earliest=pl.min("first_ordinal"))
    places = wanted.join(earliest, on=kind).select(
        *kind, "stands_for", ordinal=pl.max_horizontal("ordinal", "earliest")
    )
    nearest = places.sort("ordinal").join_asof(
        stored.sort("first_ordinal"),
        left_on="ordinal",
        right_on="first_ordinal",
        by=kind,
        check_sortedness=False,
    )
    return nearest.group_by(*kind, ordinal=pl.min_horizontal("ordinal", "last_ordinal")).agg(
        pl.first("attack_type"), pl.sum("stands_for"), labelled_at=pl.first("at")
    )


def _evenly(spans: pl.DataFrame) -> pl.DataFrame:
    kind = ["group_id", "is_true"]
    spans = spans.sort("group_id", "first_ordinal").with_columns(
        before=(size().cum_sum() - size()).over(kind), total=size().sum().over(kind)
    )
    totals = spans.unique(kind).select(*kind, "total").sort(kind)
    first, thinned = FIRST_KEPT, MOST_THINNED
    while thinned > 1 and totals["total"].clip(upper_bound=first + thinned).sum() > MOST_EXAMPLES:
        first, thinned = first // 2, thinned // 2
    # Where even one alert a group is too many, false groups are thinned too, and true ones last.
    totals = totals.with_columns(every=(pl.len().over("is_true") / (MOST_EXAMPLES / 2)).ceil().cast(pl.Int64))
    totals = totals.filter(pl.int_range(pl.len()).over("is_true") % pl.col("every") == 0)

    total, place = pl.col("total"), pl.col("place")
    stride = ((total - first) / thinned).ceil().cast(pl.Int64).clip(1)
    places = (
        totals.with_columns(
            place=pl.concat_list(
                pl.int_ranges(total.clip(upper_bound=first)), pl.int_ranges(first, total, stride)
            )
        )
        .explode("place")
        .select(
            *kind,
            "place",
            stands_for=pl.col("every")
            * pl.when(place < first).then(1).otherwise(pl.min_horizontal(stride, total - place)),
        )
    )
    # A place counts among the group's alerts with one label, so each label's ranges are laid end to end.
    laid = spans.with_columns(
        ordinal_zero=pl.col("first_ordinal") - pl.col("before"),
        first_ordinal="before",
        last_ordinal=pl.col("before") + size() - 1,
    )
    found = [
        with_range(
            places.filter(pl.col("is_true") == label).select("group_id", "stands_for", ordinal="place"),
            laid.filter(pl.col("is_true") == label),
        )
        for label in (False, True)
    ]
    return pl.concat(found).select(
        *kind,
        "attack_type",
        "stands_for",
        ordinal=pl.col("ordinal") + pl.col("ordinal_zero"),
        labelled_at="at",
    )
