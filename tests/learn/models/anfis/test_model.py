import numpy as np
import pytest

from alertsieve.learn.models.anfis.model import ANFIS, adapt_step
from alertsieve.learn.storage import dump, load


def test_eight_inputs_give_the_papers_parameter_counts():
    X = np.random.default_rng(0).random((50, 8))
    X[::3, 4] = np.nan
    model = ANFIS(epochs=1, rounded=True).fit(X, X[:, 0] > 0.5)
    assert (len(model.consequents_), model.premises_.size, model.consequents_.size) == (256, 48, 2304)
    assert np.isfinite(model.predict_proba(X)).all()


def test_moving_the_bells_beats_least_squares_alone():
    X = np.random.default_rng(0).random((500, 2))
    y = X[:, 0] > 0.8
    assert ANFIS(epochs=30).fit(X, y).rms_error(X, y) < 0.9 * ANFIS(epochs=1).fit(X, y).rms_error(X, y)


@pytest.mark.parametrize(
    ("errors", "step"),
    [([5, 4, 3, 2, 1], 1.1), ([2, 3, 1, 2, 1], 0.9), ([4, 3, 2, 1], 1), ([1, 2, 3, 2, 1], 1)],
)
def test_step_follows_jangs_rule(errors, step):
    assert adapt_step(1, errors) == step


def test_rounded_form_numbers_the_classes():
    X = np.linspace(0, 1, 300)[:, None]
    y = np.array([3, 5, 9])[np.digitize(X[:, 0], [0.33, 0.66])]
    assert ANFIS(rounded=True).fit(X, y).score(X, y) > 0.9


def test_online_update_equals_a_fit_to_every_row_even_with_a_new_class():
    X = np.random.default_rng(0).random((300, 3))
    X[0], X[1] = 0, 1  # the first batch fixes the scale
    y = np.where(X[:, 0] > 0.5, 4, 0)
    y[200:][X[200:, 1] > 0.5] = 2
    weight = np.linspace(1, 3, 300)
    online = load(dump(ANFIS(epochs=1).fit(X[:200], y[:200], weight[:200])))
    online.partial_fit(X[200:], y[200:], sample_weight=weight[200:])
    whole = ANFIS(epochs=1).fit(X, y, weight)
    assert online.classes_.tolist() == [0, 2, 4]
    np.testing.assert_allclose(online.consequents_, whole.consequents_, atol=1e-5)


def test_too_many_inputs_are_refused():
    with pytest.raises(ValueError, match="at most 8"):
        ANFIS().fit(np.eye(9), np.arange(9) % 2)
