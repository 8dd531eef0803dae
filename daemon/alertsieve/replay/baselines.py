"""Simpler ways of hiding alerts, which `replay` teaches with the same labels, and how each way scores."""

from dataclasses import dataclass
from typing import Any

import polars as pl

from alertsieve.features.attributes import attributes
from alertsieve.learn.registry import make_model

MOST_TRAINING_ROWS = 200_000
# A visit is one group that needs a decision in one shift, however many alerts it has.
SHIFT_HOURS = 8
_COUNTS = pl.Schema({"signature_key": pl.String, "group_id": pl.Int64, "true": pl.Int64, "false": pl.Int64})


class Baselines:
    NAMES = ("signature majority", "never-true signatures", "known groups only", "plain XGBoost")

    def __init__(self) -> None:
        self._counts = pl.DataFrame(schema=_COUNTS)
        self._labelled: list[pl.DataFrame] = []
        self._trees: Any = None

    def learn(self, labelled: pl.DataFrame) -> None:
        self._labelled.append(labelled)
        added = labelled.select("signature_key", "group_id", true="is_true", false=~pl.col("is_true")).cast(
            _COUNTS
        )
        self._counts = pl.concat([self._counts, added]).group_by("signature_key", "group_id").sum()

    def retrain(self) -> None:
        labelled = pl.concat(self._labelled)
        labelled = labelled.sample(min(labelled.height, MOST_TRAINING_ROWS), seed=0)
        if labelled["is_true"].n_unique() == 2:
            self._trees = make_model("xgboost").fit(attributes(labelled), labelled["is_true"].to_numpy())

    def suppress(self, alerts: pl.DataFrame) -> pl.DataFrame:
        """Return whether each method would suppress each alert, in a column for each of NAMES."""
        by_signature = self._counts.group_by("signature_key").agg(pl.sum("true", "false"))
        never_true = pl.col("true") == 0
        suppressed: tuple[pl.Expr | pl.Series | bool, ...] = (
            pl.col("signature_key").is_in(
                by_signature.filter(pl.col("false") > pl.col("true"))["signature_key"].implode()
            ),
            pl.col("signature_key").is_in(by_signature.filter(never_true)["signature_key"].implode()),
            pl.col("group_id").is_in(self._counts.filter(never_true)["group_id"].implode()),
            False if self._trees is None else pl.Series(~self._trees.predict(attributes(alerts))),
        )
        return alerts.select(**dict(zip(self.NAMES, suppressed, strict=True)))


@dataclass(frozen=True)
class Scorecard:
    """One method's figures. The shares are None where there was nothing to share."""

    method: str
    false_removed: float | None
    false_removed_after_first_day: float | None
    # Of the visits that false alerts would have cost after the first day.
    work_removed: float | None
    visits_left: int
    true_missed: float | None
    true_groups: int
    true_groups_hidden: int
    attack_types: int
    attack_types_hidden: list[str]


def score(method: str, alerts: pl.DataFrame, *, removed: pl.Expr, missed: pl.Expr) -> Scorecard:
    """Score a method. A group, or an attack type on a sensor, is hidden if all its true alerts are missed."""
    false = alerts.filter(~pl.col("is_true")).with_columns(suppressed=removed)
    true = alerts.filter("is_true").with_columns(suppressed=missed)
    groups = true.group_by("group_id").agg(pl.col("suppressed").all())
    steps = true.drop_nulls("attack_type").group_by("sensor", "attack_type").agg(pl.col("suppressed").all())
    later = false.filter("after_first_day")
    visits = later.group_by("group_id", pl.col("hour") // SHIFT_HOURS).agg(pl.col("suppressed").all())
    share = pl.col("suppressed").mean()
    return Scorecard(
        method=method,
        false_removed=false.select(share).item(),
        false_removed_after_first_day=later.select(share).item(),
        work_removed=visits.select(share).item(),
        visits_left=visits.height - int(visits["suppressed"].sum()),
        true_missed=true.select(share).item(),
        true_groups=groups.height,
        true_groups_hidden=int(groups["suppressed"].sum()),
        attack_types=steps.height,
        attack_types_hidden=steps.filter("suppressed")["attack_type"].sort().to_list(),
    )
