"""Whether a new model replaces the active one."""

from dataclasses import dataclass

import polars as pl

from alertsieve.config.settings import Training
from alertsieve.training.calibration import Calibration, Performance, measure, scored
from alertsieve.triage.model import Model

# Differences in false alerts removed that are smaller than this are noise, and newer labels win.
TOLERANCE = 0.02


@dataclass(frozen=True)
class Incumbent:
    id: int
    model: Model
    sampler: str | None
    created_at: int
    halted: bool


def judge(
    candidate: Calibration, active: Incumbent | None, examples: pl.DataFrame, budgets: Training
) -> tuple[bool, str]:
    """Whether to promote the candidate, and why."""
    if active is None:
        return True, "no model was active"
    if active.halted or active.model.threshold is None:
        return True, f"model {active.id} does not suppress"
    recent = pl.col("labelled_at") > active.created_at

    def measure_active(labelled: pl.DataFrame) -> Performance:
        return measure(scored(active.model, labelled), active.model.threshold)

    for labelled, which in ((examples.filter(recent), " since it was trained"), (examples, "")):
        if labelled.height and not measure_active(labelled).is_within(budgets):
            return True, f"model {active.id} is over the miss budget on the labels{which}"
    if candidate.threshold is None:
        return False, f"model {active.id} has the evidence to suppress, and the new one has not"

    # Labels that are new to the active model, and held out from the candidate, favour neither.
    fair = candidate.held_out.filter(recent)
    if fair.filter(~pl.col("is_true")).is_empty():
        fair = candidate.held_out
    ours = measure(fair, candidate.threshold)
    theirs = measure_active(fair.drop("score", "familiar"))
    if not ours.is_within(budgets) and ours.missed_alerts > theirs.missed_alerts:
        misses = f"it misses {ours.missed_alerts:,} recent true alerts"
        return False, f"{misses}, and model {active.id} {theirs.missed_alerts:,}"
    comparison = (
        f"it removes {ours.false_removed or 0:.1%} of recent false alerts, "
        f"and model {active.id} {theirs.false_removed or 0:.1%}"
    )
    return (ours.false_removed or 0) >= (theirs.false_removed or 0) - TOLERANCE, comparison
