"""A sampler applied to weighted rows of any number and scale."""

import numpy as np

from alertsieve.learn.arrays import Array, Rows
from alertsieve.learn.sampling.samplers import make_sampler
from alertsieve.learn.sampling.thinning import thin, unique_rows

# Cleaners compare every row with every other.
MAX_ROWS = 40_000
NEGLIGIBLE = 2.0**-20
HEAVY = 2


def resample(name: str, X: Array, y: Array, weight: Array, seed: int) -> Rows:
    """Resample the unique rows. A synthetic row's weight lies between those of its two parents."""
    X, y, weight = thin(*unique_rows(X, y, weight), MAX_ROWS, seed)
    spread = X.std(axis=0, dtype=np.float64)
    # The weight rides along as one more column, too small to count in any distance.
    units = np.append(np.where(spread > 0, spread, 1), weight.max() / NEGLIGIBLE)
    # Powers of two, so that the original rows come back exactly.
    units = 2 ** np.round(np.log2(units))
    sampler = make_sampler(name, seed)
    rows, new_y = sampler.fit_resample(np.column_stack([X, weight]) / units, y)
    rows = rows * units
    # SVMSMOTE also extrapolates.
    new_weight = np.clip(rows[:, -1], weight.min(), weight.max())
    back = np.intersect1d(sampler.removed_indices_, _heavy_rows(y, weight))
    return (
        np.vstack([rows[:, :-1], X[back]], dtype=X.dtype),
        np.append(new_y, y[back]),
        np.append(new_weight, weight[back]),
    )


def _heavy_rows(y: Array, weight: Array) -> Array:
    """Return the rows that weigh far more than is usual, which a cleaner must not take for lone noise."""
    classes, codes = np.unique(y, return_inverse=True)
    usual = np.array([np.median(weight[y == label]) for label in classes])
    return np.flatnonzero(weight >= HEAVY * usual[codes])
