"""What every model shares: checking input, coding classes and resampling."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_X_y

from alertsieve.learn.arrays import Array, Rows


def checked_rows(X: Array, y: Array, sample_weight: Array | None) -> Rows:
    """Validate training data, and leave out the rows that weigh nothing."""
    X, y = check_X_y(X, y, dtype=(np.float64, np.float32), ensure_all_finite="allow-nan")
    weight = np.ones(len(y)) if sample_weight is None else np.asarray(sample_weight, dtype=np.float64)
    if weight.shape != y.shape or not (np.isfinite(weight) & (weight >= 0)).all() or not weight.any():
        raise ValueError("sample_weight needs one finite weight a row, none negative and not all zero")
    counted = weight > 0
    return (X, y, weight) if counted.all() else (X[counted], y[counted], weight[counted])


@dataclass(kw_only=True, eq=False)
class Classifier(ClassifierMixin, BaseEstimator, ABC):
    """A model whose `_fit` sees classes coded from zero, resampled if `sampler` names a sampler."""

    sampler: str | None = None
    seed: int = 0

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        X, y, weight = checked_rows(X, y, sample_weight)
        self.n_features_in_ = X.shape[1]
        self.classes_, codes = np.unique(y, return_inverse=True)
        X = self._fit_inputs(X)
        if self.sampler is not None:
            from alertsieve.learn.sampling.samplers import resample

            X, codes, weight = resample(self.sampler, X, codes, weight, self.seed)
        self._fit(X, codes, weight)
        return self

    def predict_proba(self, X: Array) -> Array:
        X = np.asarray(X)
        if X.ndim != 2 or X.shape[1] != self.n_features_in_:
            raise ValueError(f"expected rows of {self.n_features_in_} features, not the shape {X.shape}")
        if len(X) == 0 or len(self.classes_) == 1:
            return np.ones((len(X), len(self.classes_)))
        return self._probabilities(X)

    def predict(self, X: Array) -> Any:
        return self.classes_[self.predict_proba(X).argmax(axis=1)]

    def _fit_inputs(self, X: Array) -> Array:
        """Learn and apply any transform that must come before resampling."""
        return X

    @abstractmethod
    def _fit(self, X: Array, codes: Array, weight: Array) -> None: ...

    @abstractmethod
    def _probabilities(self, X: Array) -> Array: ...
