import numpy as np
import pytest

from alertsieve.learn.sampling.thinning import thin


def test_rare_classes_and_heavy_rows_stay_and_the_total_weight_holds():
    y = np.repeat([0, 1], [20_000, 5])
    weight = np.ones(len(y))
    weight[:3] = 500
    rows, kept_y, kept_weight = thin(np.arange(len(y)), y, weight, 2_000, seed=0)
    assert np.bincount(kept_y).tolist() == [1_000, 5]
    assert rows[:3].tolist() == [0, 1, 2]
    assert kept_weight[:3].tolist() == [500] * 3
    assert kept_weight.sum() == pytest.approx(weight.sum(), rel=0.1)
