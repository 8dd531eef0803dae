import numpy as np
from sklearn.pipeline import make_pipeline

from alertsieve.experiments.enrichment import Enricher
from alertsieve.learn.models.xgboost_model import BoostedTrees


def test_exact_values_become_learnable():
    X = np.random.default_rng(0).integers(0, 400, (6_000, 1)).astype(np.float32)
    y = (X[:, 0] % 2).astype(int)
    scores = [
        make_pipeline(*steps, BoostedTrees(n_estimators=5))
        .fit(X[:5_000], y[:5_000])
        .score(X[5_000:], y[5_000:])
        for steps in ([], [Enricher()])
    ]
    assert scores[0] < 0.7 < 0.99 < scores[1]


def test_a_rows_own_label_does_not_leak_into_its_columns():
    random = np.random.default_rng(0)
    X, y = random.integers(0, 400, (3_000, 1)).astype(np.float32), random.integers(0, 2, 3_000)
    for column in Enricher().fit_transform(X, y).T:
        assert abs(np.corrcoef(column, y)[0, 1]) < 0.1
