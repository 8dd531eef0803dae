"""Improved Unit Range scaling. The desk uses it too, so it does without scikit-learn's slow import."""

from typing import Self

import numpy as np

from alertsieve.learn.arrays import Array

LOW, HIGH = 0.1, 0.9


class IURScaler:
    """Map each column's training range onto [0.1, 0.9], and clip what later falls outside it.

    A missing value gives 0.1, and so does the one value of a constant column.
    """

    def fit(self, X: Array) -> Self:
        self.min_, self.max_ = extremes(X)
        return self

    def transform(self, X: Array) -> Array:
        return to_unit_range(X, self.min_, self.max_)


def extremes(X: Array) -> tuple[Array, Array]:
    """Each column's least and greatest finite value; 0 where it has none."""
    X = np.asarray(X, dtype=np.float64)
    X = np.where(np.isfinite(X), X, np.nan)
    return np.nan_to_num(np.fmin.reduce(X, axis=0)), np.nan_to_num(np.fmax.reduce(X, axis=0))


def to_unit_range(X: Array, least: Array, greatest: Array) -> Array:
    span = np.where(greatest > least, greatest - least, 1.0)
    scaled: Array = (np.asarray(X, dtype=np.float64) - least) * ((HIGH - LOW) / span) + LOW
    # fmax, unlike clip, replaces NaN.
    np.fmax(scaled, LOW, out=scaled)
    np.minimum(scaled, HIGH, out=scaled)
    return scaled
