import numpy as np
import pytest

from alertsieve.learn.originality import OriginalityDetector


def attacks(sizes, seed=0):
    y = np.repeat(np.arange(len(sizes)), sizes)
    X = np.random.default_rng(seed).uniform(10, 12, (len(y), 7))
    X[:, :2] *= np.array([[1, 1], [30, 1], [1, 30]])[y]
    X[:, 2:4] = X[:, :2]
    return X.astype(np.float32), y


def test_known_types_pass_even_a_rare_one_beside_a_flood():
    detector = OriginalityDetector().fit(*attacks([20_000, 500, 60]))
    X, y = attacks([300, 300, 300], seed=1)
    flagged = detector.predict(X)
    assert max(flagged[y == 0].mean(), flagged[y == 1].mean()) < 0.1
    assert flagged[y == 2].mean() < 0.5
    X[:, :4] = 5_000
    assert detector.predict(X).all()


def test_only_the_fourth_voter_sees_what_the_plane_hides():
    X, y = attacks([200, 200, 200])
    X[:, 6] = 0
    changed = X.copy()
    changed[:, 6] = 50
    detector = OriginalityDetector().fit(X, y)
    assert detector.votes(changed)[:, :3].all(axis=1).mean() > 0.9
    assert detector.predict(changed).all()


@pytest.mark.parametrize("count", [1, 2, 5])
@pytest.mark.parametrize("alike", [False, True])
def test_a_few_attacks_are_enough(count, alike):
    X = np.ones((count, 7), dtype=np.float32) if alike else attacks([count])[0]
    detector = OriginalityDetector().fit(X)
    assert not detector.predict(X).any()
    assert detector.predict(X * 100).all()
    assert detector.predict(X[:0]).shape == (0,)
