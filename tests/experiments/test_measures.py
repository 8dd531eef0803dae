import numpy as np
import pytest

from alertsieve.experiments.papers.low_fpr import threshold
from alertsieve.experiments.report import fractions, percentages


def test_measures_of_a_known_table():
    truth, flagged = np.repeat([1, 1, 0, 0], [8, 2, 4, 16]), np.repeat([1, 0, 1, 0], [8, 2, 4, 16])
    expected = {"accuracy": 80, "recall": 80, "precision": 200 / 3, "fpr": 20, "f1": 1600 / 22, "g_mean": 80}
    assert percentages(truth, flagged, *expected) == pytest.approx(expected)


def test_a_threshold_stays_inside_its_budget():
    scores = np.random.default_rng(0).random(20_000)
    truth = np.arange(20_000) % 2
    assert 0.8 < 100 * fractions(truth, scores > threshold(scores, truth, budget=1))["fpr"] <= 1
