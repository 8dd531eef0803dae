"""What a way of hiding alerts removed and missed, where the truth is known."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Scorecard:
    """One method's figures. The shares are None where there was nothing to share."""

    method: str
    false_removed: float | None
    false_removed_after_first_day: float | None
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
    share = pl.col("suppressed").mean()
    return Scorecard(
        method=method,
        false_removed=false.select(share).item(),
        false_removed_after_first_day=false.filter("after_first_day").select(share).item(),
        true_missed=true.select(share).item(),
        true_groups=groups.height,
        true_groups_hidden=int(groups["suppressed"].sum()),
        attack_types=steps.height,
        attack_types_hidden=steps.filter("suppressed")["attack_type"].sort().to_list(),
    )
