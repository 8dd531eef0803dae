"""Logistic regression, nearest neighbours and one decision tree."""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import NearestNeighbors
from sklearn.tree import DecisionTreeClassifier

from alertsieve.learn.arrays import Array
from alertsieve.learn.base import Classifier
from alertsieve.learn.sampling.thinning import thin
from alertsieve.learn.scaling import LogScaler

MAX_ROWS = 120_000


class Logistic(Classifier):
    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        if len(self.classes_) == 1:
            return
        X, codes, weight = thin(X, codes, weight, MAX_ROWS, self.seed)
        self.scaler_ = LogScaler().fit(X)
        # The cap on iterations is what bounds the work, so reaching it is expected.
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            fitted = LogisticRegression(max_iter=200).fit(self.scaler_.transform(X), codes, weight)
        self.coef_, self.intercept_ = fitted.coef_, fitted.intercept_

    def _probabilities(self, X: Array) -> Array:
        logits = (self.scaler_.transform(X) @ self.coef_.T + self.intercept_).astype(np.float64)
        if len(self.classes_) == 2:
            logits = np.hstack([np.zeros_like(logits), logits])
        probabilities: Array = softmax(logits, axis=1)
        return probabilities


@dataclass(kw_only=True, eq=False)
class Neighbours(Classifier):
    """A vote of the nearest rows, each by its weight. Every prediction reads all `max_rows` kept rows."""

    n_neighbors: int = 5
    max_rows: int | None = 6_000

    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        self.scaler_ = LogScaler().fit(X)
        X, self.codes_, self.weight_ = thin(X, codes, weight, self.max_rows, self.seed)
        self.rows_ = self.scaler_.transform(X)

    def _probabilities(self, X: Array) -> Array:
        search = NearestNeighbors(n_neighbors=min(self.n_neighbors, len(self.rows_))).fit(self.rows_)
        nearest = search.kneighbors(self.scaler_.transform(X), return_distance=False)
        votes = np.zeros((len(X), len(self.classes_)))
        np.add.at(votes, (np.arange(len(X))[:, None], self.codes_[nearest]), self.weight_[nearest])
        votes /= votes.sum(axis=1, keepdims=True)
        return votes


class Tree(Classifier):
    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        X, codes, weight = thin(X, codes, weight, MAX_ROWS, self.seed)
        # Noise is peeled off a row at a time, each cut costing a pass, unless the depth is bounded.
        self.tree_ = DecisionTreeClassifier(max_depth=40, random_state=self.seed).fit(X, codes, weight)

    def _probabilities(self, X: Array) -> Array:
        probabilities: Array = self.tree_.predict_proba(X)
        return probabilities
