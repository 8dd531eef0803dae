import numpy as np

from alertsieve.experiments.baselines import OneR


def test_one_rule_picks_the_telling_column():
    X = np.random.default_rng(0).integers(0, 10, (500, 4)).astype(float)
    y = np.isin(X[:, 2], [0, 4, 9]).astype(int)
    model = OneR().fit(X, y)
    assert model.column_ == 2
    assert (model.predict_proba(X).argmax(axis=1) == y).all()
