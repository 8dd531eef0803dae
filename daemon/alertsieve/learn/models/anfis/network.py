"""A first-order Sugeno network with two bell functions an input, and a rule for each combination.

Rows lie along the last axis, which keeps NumPy's inner loops long:
`inputs` is (input, row), `premises` is (a b c, input, low high), `consequents` is (rule, input + 1, output).
Bit k of a rule's number, from the top, says whether it wants input k high.
"""

from collections.abc import Iterable, Iterator

import numpy as np
from skfuzzy.membership import gbellmf

from alertsieve.learn.arrays import Array
from alertsieve.learn.iur import HIGH, LOW

# Small enough for a block's firing strengths to stay in the processor's cache.
BLOCK_ROWS = 512


def initial_premises(input_count: int) -> Array:
    """Bells centred on the two ends of the range, which cross at a half in its middle."""
    width = (HIGH - LOW) / 2
    return np.tile(np.array([[width, width], [2.0, 2.0], [LOW, HIGH]])[:, None, :], (1, input_count, 1))


def rule_bits(input_count: int) -> Array:
    return (np.arange(2**input_count)[:, None] >> np.arange(input_count)[::-1]) & 1


def blocks(row_count: int) -> Iterator[slice]:
    return (slice(start, start + BLOCK_ROWS) for start in range(0, row_count, BLOCK_ROWS))


def memberships(premises: Array, inputs: Array) -> Array:
    """Return each input's two memberships, as (input, low high, row)."""
    degrees: Array = gbellmf(inputs[:, None, :], *premises[..., None])
    return degrees


def shares(premises: Array, inputs: Array) -> Array:
    """Memberships that sum to one an input. Their products are the normalised firing strengths."""
    degrees = memberships(premises, inputs)
    degrees /= degrees.sum(axis=1, keepdims=True)
    return degrees


def products(factors: Iterable[Array]) -> Array:
    """Every product of one line from each factor, row by row."""
    result, *others = factors
    for factor in others:
        result = (result[:, None, :] * factor).reshape(-1, factor.shape[-1])
    return result


def with_bias(inputs: Array) -> Array:
    return np.vstack([inputs, np.ones(inputs.shape[1])])


def outputs(premises: Array, consequents: Array, inputs: Array) -> Array:
    """Return the network's outputs, as (output, row)."""
    rules, terms, output_count = consequents.shape
    by_rule = consequents.reshape(rules, -1).T
    result = np.empty((output_count, inputs.shape[1]))
    for block in blocks(inputs.shape[1]):
        blended = by_rule @ products(shares(premises, inputs[:, block]))
        result[:, block] = np.einsum(
            "tor,tr->or", blended.reshape(terms, output_count, -1), with_bias(inputs[:, block])
        )
    return result


def error_and_gradient(
    premises: Array, consequents: Array, inputs: Array, targets: Array, weight: Array
) -> tuple[float, Array]:
    """The weighted mean squared error, and its gradient by the premises."""
    weight = weight / weight.sum()
    residual = outputs(premises, consequents, inputs) - targets
    pull = 2 * weight * residual
    bits = rule_bits(len(inputs)).T.astype(np.float64)
    by_rule = consequents.reshape(len(consequents), -1)
    a, b, c = premises[..., None]
    gradient = np.zeros_like(premises)
    for block in blocks(len(weight)):
        x = inputs[:, block]
        share = shares(premises, x)
        blame = products(share) * (by_rule @ products([with_bias(x), pull[:, block]]))
        # Strengths depend on an input's two memberships only through the log of their ratio.
        by_ratio = bits @ blame - share[:, 1] * blame.sum(axis=0)
        slope = np.stack([-by_ratio, by_ratio], axis=1) * 2 * (1 - memberships(premises, x))
        # At a bell's centre the slope is zero, so any offset will do there.
        offset = np.where(x[:, None] == c, 1.0, x[:, None] - c)
        gradient += np.stack([slope * b / a, -slope * np.log(np.abs(offset / a)), slope * b / offset]).sum(-1)
    return float((weight * residual**2).sum()), gradient
