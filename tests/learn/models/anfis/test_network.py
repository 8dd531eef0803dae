import numpy as np
import pytest
from skfuzzy.membership import gbellmf

from alertsieve.learn.models.anfis import least_squares, network


def problem(input_count, rows=700, output_count=3):
    random = np.random.default_rng(input_count)
    premises = network.initial_premises(input_count) + random.normal(0, 0.05, (3, input_count, 2))
    consequents = random.normal(size=(2**input_count, input_count + 1, output_count))
    inputs = random.uniform(0.1, 0.9, (input_count, rows))
    return premises, consequents, inputs, random.random((output_count, rows)), random.uniform(0.1, 3, rows)


def design_matrix(premises, inputs):
    """The textbook layers, one rule at a time."""
    strengths = np.array(
        [
            np.prod([gbellmf(x, *premises[:, k, bits[k]]) for k, x in enumerate(inputs)], axis=0)
            for bits in np.ndindex((2,) * len(inputs))
        ]
    )
    strengths /= strengths.sum(axis=0)
    return np.array([strength * term for strength in strengths for term in (*inputs, 1)]).T


@pytest.mark.parametrize("input_count", [1, 3, 8])
def test_outputs_are_the_sugeno_average(input_count):
    premises, consequents, inputs, _, _ = problem(input_count)
    expected = design_matrix(premises, inputs) @ consequents.reshape(-1, 3)
    np.testing.assert_allclose(network.outputs(premises, consequents, inputs), expected.T, atol=1e-12)


@pytest.mark.parametrize("input_count", [1, 8])
def test_gradient_matches_finite_differences(input_count):
    premises, consequents, inputs, targets, weight = problem(input_count)
    inputs[0, 0] = premises[2, 0, 0]  # exactly on a bell's centre
    gradient = network.error_and_gradient(premises, consequents, inputs, targets, weight)[1]
    for index in np.ndindex(premises.shape):
        nudge = np.zeros_like(premises)
        nudge[index] = 1e-6
        up, down = (
            network.error_and_gradient(moved, consequents, inputs, targets, weight)[0]
            for moved in (premises + nudge, premises - nudge)
        )
        assert gradient[index] == pytest.approx((up - down) / 2e-6, rel=1e-4, abs=1e-8)


@pytest.mark.parametrize("input_count", [1, 2, 5])
def test_moments_give_the_weighted_ridge_solution(input_count):
    premises, _, inputs, targets, weight = problem(input_count)
    design = design_matrix(premises, inputs)
    normal = design.T * weight @ design + 0.01 * np.eye(design.shape[1])
    expected = np.linalg.solve(normal, design.T * weight @ targets.T)
    solved = least_squares.solve(*least_squares.sums(premises, inputs, targets, weight), ridge=0.01)
    np.testing.assert_allclose(solved.reshape(-1, 3), expected, atol=1e-8)
