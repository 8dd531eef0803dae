import numpy as np
import pytest

from alertsieve.learn.registry import make_model

X = np.random.default_rng(0).random((300, 2))
Y = (X[:, 1] > 0.5).astype(int)
NAMES = ["noise", "cause"]


def test_xgboost_names_the_deciding_column_and_its_direction():
    model = make_model("xgboost").fit(X, Y)
    (column, high), (_, low) = (model.contributions(np.array([0.5, x]), 5)[0] for x in (0.9, 0.1))
    assert NAMES[column] == "cause"
    assert low < 0 < high


def test_anfis_gives_the_rules_that_fire():
    rules = make_model("anfis").set_params(epochs=1).fit(X, Y).firing_rules(np.array([0.0, 1.0]), NAMES, 5)
    assert rules[0][0].startswith("IF noise is low AND cause is high THEN")
    assert sum(strength for _, strength in rules) == pytest.approx(1)
