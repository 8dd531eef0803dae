"""The forward pass of hybrid learning: the best consequents for fixed premises.

For each input, the product of two rules' strengths holds low*low, low*high or high*high. So with eight
inputs the 2,304 by 2,304 normal matrix has only 3**8 * 45 distinct entries, its *moments*. Summing those
takes a ninth of the arithmetic, and they are small enough to keep with the model for online updates.
"""

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from alertsieve.learn.arrays import Array
from alertsieve.learn.models.anfis.network import blocks, products, rule_bits, shares, with_bias


def sums(premises: Array, inputs: Array, targets: Array, weight: Array) -> tuple[Array, Array]:
    """The moments and the right-hand side of the normal equations. Both add up over batches."""
    count = len(inputs)
    first, second = np.triu_indices(count + 1)
    # The matrix product is quickest when its two sides are of similar size.
    split = max(count - 2, 1)
    moments = np.zeros((3**split, 3 ** (count - split) * len(first)))
    right_side = np.zeros((2**count, (count + 1) * len(targets)))
    for block in blocks(len(weight)):
        share = shares(premises, inputs[:, block])
        pairs = share[:, [0, 0, 1]] * share[:, [0, 1, 1]]
        terms = with_bias(inputs[:, block])
        weighted = terms * weight[block]
        moments += products(pairs[:split]) @ products([*pairs[split:], weighted[first] * terms[second]]).T
        right_side += products(share) @ products([weighted, targets[:, block]]).T
    return moments.reshape(3**count, -1), right_side.reshape(2**count, count + 1, -1)


def solve(moments: Array, right_side: Array, ridge: float) -> Array:
    """The consequents. The ridge settles rules that no row fires."""
    rules, terms, _ = right_side.shape
    first, second = np.triu_indices(terms)
    square = np.empty((len(moments), terms, terms))
    square[:, first, second] = square[:, second, first] = moments
    # Read in base three, two rules' bits add up to the number of their moment.
    ternary = rule_bits(terms - 1) @ 3 ** np.arange(terms - 1)[::-1]
    normal = np.empty((rules, terms, rules, terms))
    for rule in range(rules):
        normal[rule] = square[ternary[rule] + ternary].transpose(1, 0, 2)
    matrix = normal.reshape(rules * terms, -1)
    # Never less than the rounding error of the sums, or the factorisation could fail.
    matrix[np.diag_indices_from(matrix)] += max(ridge, 1e-13 * np.trace(matrix))
    factor = cho_factor(matrix.T, lower=True, overwrite_a=True, check_finite=False)
    solution: Array = cho_solve(factor, right_side.reshape(rules * terms, -1), check_finite=False)
    return solution.reshape(right_side.shape)
