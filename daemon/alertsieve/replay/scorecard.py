"""What a way of hiding alerts removed and missed, where the truth is known."""

from dataclasses import dataclass

import polars as pl


@dataclass(frozen=True)
class Scorecard:
    """The shares are None where there was nothing to share."""

    method: str
    false_removed: float | None
    false_removed_after_first_day: float | None
    true_missed: float | None
    true_groups: int
    true_groups_hidden: int
    attack_types: int
    attack_types_hidden: list[str]


def score(method: str, alerts: pl.DataFrame, *, removed: pl.Expr, missed: pl.Expr) -> Scorecard:
    """A group, or an attack type on one sensor, is hidden when all its true alerts are missed."""
    false = alerts.filter(~pl.col("is_true")).with_columns(hidden=removed)
    true = alerts.filter("is_true").with_columns(hidden=missed)
    groups = true.group_by("group_id").agg(pl.col("hidden").all())
    steps = true.drop_nulls("attack_type").group_by("sensor", "attack_type").agg(pl.col("hidden").all())
    share = pl.col("hidden").mean()
    return Scorecard(
        method=method,
        false_removed=false.select(share).item(),
        false_removed_after_first_day=false.filter("after_first_day").select(share).item(),
        true_missed=true.select(share).item(),
        true_groups=groups.height,
        true_groups_hidden=int(groups["hidden"].sum()),
        attack_types=steps.height,
        attack_types_hidden=steps.filter("hidden")["attack_type"].sort().to_list(),
    )
