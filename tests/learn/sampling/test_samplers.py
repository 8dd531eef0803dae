import numpy as np
import pytest
from imblearn.pipeline import make_pipeline
from sklearn.tree import DecisionTreeClassifier

from alertsieve.learn.sampling.samplers import MERGED, SAMPLERS, MixedSampler, make_sampler, resample

Y = np.repeat([0, 1], [500, 50])
X = np.random.default_rng(0).normal(size=(550, 3)) + 1.2 * Y[:, None]


def as_set(rows):
    return set(map(tuple, rows))


def test_merging_counts_the_original_attacks_once():
    rows, y = MixedSampler(oversamplers=MERGED, ratio=0.3).fit_resample(X, Y)
    assert (y == 1).sum() == pytest.approx(50 + 3 * 100, abs=10)
    assert len(as_set(rows)) == len(rows)


@pytest.mark.parametrize("name", ["adasyn", "svm-smote", "b-smote"])
def test_border_methods_do_not_fall_back_to_smote_where_there_is_a_border(name):
    synthetic, plain = (make_sampler(each).fit_resample(X, Y)[0][len(X) :] for each in (name, "smote"))
    assert len(as_set(synthetic) - as_set(plain)) > 400


@pytest.mark.parametrize("name", ["mas-oss", "mas-ncr"])
def test_mas_cleans_only_the_normal_rows(name):
    rows, y = make_sampler(name).fit_resample(X, Y)
    assert as_set(rows[y == 0]) < as_set(X[Y == 0])
    assert as_set(rows[y == 1]) > as_set(X[Y == 1])


@pytest.mark.parametrize("name", SAMPLERS)
def test_no_class_is_lost_however_small_or_noisy(name):
    y = np.repeat([0, 1, 2, 3, 4], [100, 8, 3, 2, 1])
    rows = np.random.default_rng(0).random((len(y), 2))
    pipeline = make_pipeline(make_sampler(name), DecisionTreeClassifier()).fit(rows, y)
    assert pipeline.classes_.tolist() == [0, 1, 2, 3, 4]


def test_resampling_merges_duplicates_and_keeps_rows_and_weights_exact():
    rows = (X * [1e-4, 1, 1e7]).astype(np.float32)
    weight = np.where(Y == 1, np.linspace(10, 20, 550), 1)
    new_rows, y, new_weight = resample("smote", np.vstack([rows, rows]), np.tile(Y, 2), np.tile(weight, 2), 0)
    np.testing.assert_array_equal(new_rows[:550], rows)
    np.testing.assert_array_equal(new_weight[:550], 2 * weight)
    assert np.bincount(y).tolist() == [500, 500]
    assert new_weight[550:].min() >= 2 * weight[Y == 1].min()


@pytest.mark.parametrize(("weight", "survives"), [(1, False), (30, True)])
def test_a_lone_row_is_noise_unless_it_is_heavy(weight, survives):
    y = np.repeat([0, 1], 200)
    rows = np.random.default_rng(0).random((400, 2)) + 5 * y[:, None]
    rows[-1] = 0.5
    cleaned, _, _ = resample("smote-enn", rows, y, np.append(np.ones(399), weight), 0)
    assert ((0.5, 0.5) in as_set(cleaned)) == survives
