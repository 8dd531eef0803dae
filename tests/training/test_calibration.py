"""Calibration and promotion on made-up scores that overlap, so that the budgets decide."""

import polars as pl
import pytest

from alertsieve.config.settings import Training
from alertsieve.features.catalogue import CONTEXT
from alertsieve.training import calibration, promotion
from alertsieve.training.calibration import Calibration, calibrate, measure
from alertsieve.training.fitting import Recipe

BUDGETS = Training(miss_budget=0.02, group_miss_budget=0.1)
TRAINED_AT = 100


class Given:
    """A model whose scores are a column of the examples."""

    def __init__(self, column="ours", threshold=None):
        self.column, self.threshold = column, threshold

    takes_attributes = False

    def assess(self, alerts, levels):
        return alerts.select(score=self.column, familiar=True)


def examples(true, false, *, group_size=1, labelled_at=TRAINED_AT + 1):
    scores = [*true, *false]
    return pl.DataFrame({"ours": scores, "is_true": [True] * len(true) + [False] * len(false)}).with_columns(
        group_id=pl.int_range(pl.len()) // group_size,
        sensor=(pl.int_range(pl.len()) % 2).cast(pl.String),
        time=pl.int_range(pl.len()),
        context=bytes(len(CONTEXT)),
        stands_for=1,
        labelled_at=labelled_at,
        theirs="ours",
    )


def spread(count, highest):
    return [highest * (number + 1) / count for number in range(count)]


@pytest.fixture
def calibrated(monkeypatch):
    monkeypatch.setattr(calibration, "fit_trial", lambda *_: Given())
    return lambda rows, budgets=BUDGETS: calibrate(rows, Recipe("given"), budgets)


def test_the_threshold_spends_half_of_the_alert_budget(calibrated):
    found = calibrated(examples(spread(1000, 1), spread(1000, 0.1)))
    assert found.threshold == pytest.approx(0.011)
    assert (found.performance.missed_alerts, found.performance.removed_alerts) == (10, 109)


def test_small_groups_set_the_threshold_where_a_flood_fills_the_alert_budget(calibrated):
    rows = examples([*spread(20, 0.02), 0.9], spread(200, 0.1))
    found = calibrated(
        rows.with_columns(stands_for=pl.when(pl.col("ours") == 0.9).then(100_000).otherwise(1))
    )
    assert found.threshold == pytest.approx(0.003)
    assert (found.performance.hidden_groups, found.performance.true_groups) == (2, 21)


def test_scores_that_separate_well_still_get_a_low_threshold(calibrated):
    assert calibrated(examples([0.9] * 100, [0.001] * 100)).threshold == 0.05


@pytest.mark.parametrize(
    ("rows", "lacking"),
    [
        (examples([0.9] * 40, [0.001] * 400), "50 true alerts"),
        (examples([0.9] * 400, [0.001] * 400, group_size=50), "10 true groups"),
        (examples([0.9] * 400, [0.001] * 90), "100 false alerts"),
    ],
    ids=["alerts", "groups", "false"],
)
def test_thin_evidence_gives_no_threshold(calibrated, rows, lacking):
    found = calibrated(rows)
    assert found.threshold is None
    assert lacking in found.lacking


def judge(rows, *, ours, theirs):
    held_out = rows.with_columns(score="ours", familiar=True)
    active = promotion.Incumbent(1, Given("theirs", theirs), None, TRAINED_AT, halted=False)
    return promotion.judge(Calibration("given", held_out, ours, None), active, rows, BUDGETS)


OVERLAPPING = examples(spread(1000, 1), spread(1000, 0.1))


def test_an_active_model_over_budget_gives_way_to_one_that_removes_less():
    assert judge(OVERLAPPING, ours=0.011, theirs=0.05) == (
        True,
        "model 1 is over the miss budget on the labels since it was trained",
    )


def test_so_does_one_that_hides_too_many_groups_but_few_alerts():
    rows = examples([*spread(20, 0.02), 0.9], spread(200, 0.1), labelled_at=TRAINED_AT - 1)
    rows = rows.with_columns(stands_for=pl.when(pl.col("ours") == 0.9).then(100_000).otherwise(1))
    assert measure(rows.with_columns(score="ours", familiar=True), 0.01).true_missed < BUDGETS.miss_budget
    assert judge(rows, ours=0.003, theirs=0.01) == (True, "model 1 is over the miss budget on the labels")


def test_a_new_model_over_budget_is_not_promoted_however_much_it_removes():
    promoted, why = judge(OVERLAPPING, ours=0.05, theirs=0.011)
    assert (promoted, why) == (False, "it misses 49 recent true alerts, and model 1 10")


@pytest.mark.parametrize(("ours", "promoted"), [(0.015, True), (0.01, True), (0.005, False), (None, False)])
def test_within_the_budget_a_new_model_must_remove_about_as_much(ours, promoted):
    assert judge(OVERLAPPING, ours=ours, theirs=0.011)[0] is promoted
