import subprocess
import sys

import numpy as np
import pytest
from sklearn.base import clone

from alertsieve.errors import UserError
from alertsieve.learn.registry import MODELS, SAMPLER_NAMES, make_model

CHOICES = [*((name, None) for name in MODELS), *(("xgboost", name) for name in SAMPLER_NAMES)]


def classes(sizes, seed=0):
    y = np.repeat(list(sizes), list(sizes.values()))
    X = (np.random.default_rng(seed).normal(0, 0.2, (len(y), 3)) + y[:, None]) * [1, 1e6, 1e-3]
    return X.astype(np.float32), y


@pytest.mark.parametrize(("name", "sampler"), CHOICES)
def test_learns_beside_classes_of_a_few_rows(name, sampler):
    model = clone(make_model(name, sampler)).fit(*classes({0: 150, 2: 30, 4: 3, 6: 2, 8: 1}))
    X, y = classes({0: 40, 2: 40}, seed=1)
    assert model.classes_.tolist() == [0, 2, 4, 6, 8]
    assert model.score(X, y) > 0.9
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1, rtol=1e-5)
    assert model.predict_proba(X[:0]).shape == (0, 5)


@pytest.mark.parametrize(("name", "sampler"), CHOICES)
@pytest.mark.parametrize("sizes", [{0: 1, 1: 1}, {1: 6}])
def test_the_least_data_fits(name, sampler, sizes):
    X, y = classes(sizes)
    assert make_model(name, sampler).fit(X, y).predict_proba(X).shape == (len(y), len(sizes))


@pytest.mark.parametrize(("name", "sampler"), CHOICES)
def test_weight_decides_between_conflicting_labels(name, sampler):
    X = np.column_stack([np.arange(400) % 2, np.arange(400) // 4]).astype(np.float32)
    y = np.arange(400) // 2 % 2
    for favoured in (0, 1):
        weight = np.where((X[:, 0] == favoured) == y, 100, 1)
        score = make_model(name, sampler).fit(X, y, sample_weight=weight).predict_proba(X)[:, 1]
        assert score[X[:, 0] == favoured].mean() > score[X[:, 0] != favoured].mean() + 0.1


def test_xgboost_takes_constraints():
    X = np.linspace(0, 1, 200, dtype=np.float32)[:, None]
    model = make_model("xgboost").set_params(monotone_constraints=(1,), n_estimators=10)
    score = model.fit(X, np.abs(X[:, 0] - 0.6) < 0.2).predict_proba(X)[:, 1]
    assert (np.diff(score) >= 0).all()
    assert score[-1] > score[0]


def test_unknown_names_list_the_choices():
    with pytest.raises(UserError, match="xm-rf"):
        make_model("svm")
    with pytest.raises(UserError, match="mas-oss"):
        make_model("xgboost", "gan")


def test_missing_lightgbm_says_how_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    monkeypatch.delitem(sys.modules, "alertsieve.learn.models.lightgbm_model", raising=False)
    with pytest.raises(UserError, match="pip install lightgbm"):
        make_model("lightgbm")


def test_no_library_is_imported_before_a_model_is_made():
    code = "import sys, alertsieve.learn.storage; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "xgboost", "skops", "imblearn"} & set(loaded)
