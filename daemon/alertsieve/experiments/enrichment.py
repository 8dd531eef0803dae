"""Columns that trees cannot work out for themselves."""

from dataclasses import dataclass
from itertools import combinations
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.model_selection import KFold
from sklearn.preprocessing import TargetEncoder

from alertsieve.learn.arrays import Array
from alertsieve.learn.models.xgboost_model import BoostedTrees

# A tree can single out each value of a column that has fewer than this.
MANY_VALUES = 50
MIN_ROWS_A_VALUE = 5
RATIO_COLUMNS = 12


@dataclass(kw_only=True, eq=False)
class Enricher(TransformerMixin, BaseEstimator):
    """Adds how often each exact value was seen, its rate of attacks, and ratios of the strongest columns.

    Tools repeat exact sizes, which a threshold cannot isolate. As with scikit-learn's TargetEncoder,
    training rows must go through `fit_transform`, which keeps a row out of its own counts and rates.
    """

    seed: int = 0

    def fit(self, X: Array, y: Array) -> Self:
        self.fit_transform(X, y)
        return self

    def fit_transform(self, X: Array, y: Array) -> Array:
        seen = {column: np.unique(X[:, column], return_counts=True) for column in range(X.shape[1])}
        self.seen_ = {column: found for column, found in seen.items() if len(found[0]) > MANY_VALUES}
        self.repeating_ = [
            c for c, (values, _) in self.seen_.items() if len(values) * MIN_ROWS_A_VALUE < len(X)
        ]
        self.strongest_ = BoostedTrees(seed=self.seed).fit(X, y).columns_by_gain()[:RATIO_COLUMNS]
        self.rates_ = TargetEncoder(target_type="continuous")
        rates = np.zeros((len(X), len(self.repeating_)))
        if self.repeating_:
            repeating = X[:, self.repeating_]
            for rest, part in KFold(5, shuffle=True, random_state=self.seed).split(X):
                rates[part] = self.rates_.fit(repeating[rest], y[rest]).transform(repeating[part])
            self.rates_.fit(repeating, y)
        return self._joined(X, rates, own_count=1)

    def transform(self, X: Array) -> Array:
        rates = self.rates_.transform(X[:, self.repeating_]) if self.repeating_ else X[:, :0]
        return self._joined(X, rates, own_count=0)

    def _joined(self, X: Array, rates: Array, own_count: int) -> Array:
        columns = [X, rates]
        for column, (values, counts) in self.seen_.items():
            place = np.minimum(values.searchsorted(X[:, column]), len(values) - 1)
            columns.append(np.where(values[place] == X[:, column], counts[place] - own_count, 0))
        columns += [
            (np.abs(X[:, a]) + 1) / (np.abs(X[:, b]) + 1) for a, b in combinations(self.strongest_, 2)
        ]
        return np.column_stack(columns).astype(np.float32)
