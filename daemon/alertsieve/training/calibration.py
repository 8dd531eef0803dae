"""Choosing a threshold within the miss budget, on alerts that the model was not trained on."""

from dataclasses import dataclass
from ipaddress import IPv4Address

import polars as pl

from alertsieve.config.settings import Training
from alertsieve.features.attributes import stable_hashes
from alertsieve.features.levels import unpack
from alertsieve.training.fitting import Recipe, fit_trial
from alertsieve.triage.model import Model, may_suppress

# However well attacks separate in the labels, the next one will look less like them.
HIGHEST_THRESHOLD = 0.05
# The threshold spends only this much of the alert budget, for the same reason.
BUDGET_SPENT = 0.5
MOST_FOLDS = 5
MIN_TRUE_GROUPS = 10
MIN_FALSE_ALERTS = 100


@dataclass(frozen=True)
class Performance:
    """What a threshold does to some labelled alerts. The shares are None if there is nothing to share."""

    true_alerts: int
    true_groups: int
    false_alerts: int
    missed_alerts: int
    hidden_groups: int
    removed_alerts: int

    @property
    def true_missed(self) -> float | None:
        return self.missed_alerts / self.true_alerts if self.true_alerts else None

    @property
    def groups_hidden(self) -> float | None:
        return self.hidden_groups / self.true_groups if self.true_groups else None

    @property
    def false_removed(self) -> float | None:
        return self.removed_alerts / self.false_alerts if self.false_alerts else None

    def is_within(self, budgets: Training) -> bool:
        alerts, groups = self.true_missed or 0, self.groups_hidden or 0
        return alerts <= budgets.miss_budget and groups <= budgets.group_miss_budget

    def figures(self) -> dict[str, float | None]:
        return vars(self) | {
            "false_removed": self.false_removed,
            "true_missed": self.true_missed,
            "groups_hidden": self.groups_hidden,
        }


@dataclass(frozen=True)
class Calibration:
    method: str
    # The held-out examples, each with `score` and `familiar`.
    held_out: pl.DataFrame
    threshold: float | None
    # Why there is no threshold.
    lacking: str | None

    @property
    def performance(self) -> Performance:
        return measure(self.held_out, self.threshold)


def scored(model: Model, examples: pl.DataFrame) -> pl.DataFrame:
    """Score them. A model that sees addresses gets the worse of its scores on these and on new hosts."""
    levels = unpack(examples["context"])
    found = examples.hstack(model.assess(examples, levels).select("score", "familiar"))
    if not model.takes_attributes:
        return found
    both = ("score", model.assess(_on_new_hosts(examples), levels)["score"])
    return found.with_columns(
        score=pl.when("is_true").then(pl.min_horizontal(both)).otherwise(pl.max_horizontal(both))
    )


def _on_new_hosts(examples: pl.DataFrame) -> pl.DataFrame:
    """The same alerts, with each address replaced by one that has nothing to do with it."""

    def replaced(addresses: pl.Series) -> pl.Series:
        known = addresses.drop_nulls().unique()
        others = [str(IPv4Address(int(number))) for number in stable_hashes(known)]
        return addresses.replace(known, pl.Series(others, dtype=pl.String))

    return examples.with_columns(replaced(examples["src_ip"]), replaced(examples["dst_ip"]))


def measure(examples: pl.DataFrame, threshold: float | None) -> Performance:
    suppressed = pl.lit(value=False) if threshold is None else may_suppress(threshold)
    judged = examples.with_columns(suppressed=suppressed)
    true, false = judged.filter("is_true"), judged.filter(~pl.col("is_true"))
    groups = true.group_by("group_id").agg(pl.col("suppressed").all())
    return Performance(
        true_alerts=int(true["stands_for"].sum()),
        true_groups=groups.height,
        false_alerts=int(false["stands_for"].sum()),
        missed_alerts=int(true.filter("suppressed")["stands_for"].sum()),
        hidden_groups=int(groups["suppressed"].sum()),
        removed_alerts=int(false.filter("suppressed")["stands_for"].sum()),
    )


def calibrate(examples: pl.DataFrame, recipe: Recipe, budgets: Training) -> Calibration:
    """Hold out other sensors' alerts if that gives enough evidence, and otherwise later alerts."""
    for method, folds in (("other sensors", _by_sensor(examples)), ("later alerts", _by_time(examples))):
        usable = [fold for fold in folds if examples.filter(~fold)["is_true"].n_unique() == 2]
        unscored = examples.filter(pl.any_horizontal(False, *usable)).with_columns(score=1.0, familiar=False)
        if (lacking := _lacking(measure(unscored, None), budgets)) is None:
            held_out = pl.concat(
                scored(fit_trial(examples.filter(~fold), recipe), examples.filter(fold)) for fold in usable
            )
            return Calibration(method, held_out, choose_threshold(held_out, budgets), None)
    return Calibration(method, unscored, None, lacking)


def _by_sensor(examples: pl.DataFrame) -> list[pl.Series]:
    fold = examples["sensor"].rank("dense") % MOST_FOLDS
    return [fold == number for number in fold.unique().sort()]


def _by_time(examples: pl.DataFrame) -> list[pl.Series]:
    """One cut, as near as may be to where half of the true groups have begun, with both labels before it."""
    if not examples["is_true"].any():
        return []
    starts = examples.filter("is_true").group_by("group_id").agg(pl.min("time"))["time"]
    both_seen = examples.group_by("is_true").agg(pl.min("time"))["time"].max()
    halfway = starts.sort()[len(starts) // 2]
    true_times = examples.filter("is_true")["time"].sort()
    # Where the true groups all begin at once, too little would be left to learn from.
    return [examples["time"] >= max(halfway, true_times[len(true_times) // 4], both_seen + 1)]  # type: ignore[operator]


def _lacking(evidence: Performance, budgets: Training) -> str | None:
    needs = (
        (evidence.true_alerts, round(1 / budgets.miss_budget), "true alerts"),
        (evidence.true_groups, MIN_TRUE_GROUPS, "true groups"),
        (evidence.false_alerts, MIN_FALSE_ALERTS, "false alerts"),
    )
    short = [f"{needed:,} {what} (it has {found:,})" for found, needed, what in needs if found < needed]
    if not short:
        return None
    return (
        f"to suppress, it must be checked on {' and '.join(short)} later than, "
        "or from other sensors than, those it learns from"
    )


def choose_threshold(held_out: pl.DataFrame, budgets: Training) -> float:
    """The highest threshold that keeps these scored examples within both budgets."""
    # An unfamiliar alert is shown at any threshold.
    true = held_out.filter("is_true").with_columns(score=pl.when("familiar").then("score").otherwise(1.0))
    groups = true.group_by("group_id").agg(pl.max("score"), stands_for=1)
    return min(
        _low_quantile(true, budgets.miss_budget * BUDGET_SPENT),
        _low_quantile(groups, budgets.group_miss_budget),
        HIGHEST_THRESHOLD,
    )


def _low_quantile(rows: pl.DataFrame, share: float) -> float:
    """The highest score that has at most this share of the rows under it."""
    weight = pl.col("stands_for")
    return float(rows.sort("score").filter(weight.cum_sum() > share * weight.sum())["score"][0])
