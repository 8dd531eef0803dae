"""XM-RF: X-means clusters, then a random forest."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from sklearn.ensemble import RandomForestClassifier

from alertsieve.learn.arrays import Array
from alertsieve.learn.base import Classifier
from alertsieve.learn.models.xmeans import XMeans
from alertsieve.learn.sampling.thinning import thin
from alertsieve.learn.scaling import LogScaler

CLUSTERED_ROWS = 20_000


@dataclass(kw_only=True, eq=False)
class XMeansForest(Classifier):
    """A forest that sees each row with two more columns: its cluster, and its distance from the centre.

    `max_rows` and `max_leaves` bound the time to fit and the size of the model; None lifts them.
    """

    n_estimators: int = 60
    max_rows: int | None = 60_000
    max_leaves: int | None = 1024

    def second_stage(self) -> Any:
        return RandomForestClassifier(
            self.n_estimators, max_leaf_nodes=self.max_leaves, random_state=self.seed
        )

    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        X, codes, weight = thin(X, codes, weight, self.max_rows, self.seed)
        self.scaler_ = LogScaler().fit(X)
        sample = np.random.default_rng(self.seed).permutation(len(X))[:CLUSTERED_ROWS]
        self.clusters_ = XMeans(seed=self.seed).fit(self.scaler_.transform(X[sample]))
        self.classifier_ = self.second_stage().fit(self._with_clusters(X), codes, weight)

    def _with_clusters(self, X: Array) -> Array:
        return np.column_stack([X, *self.clusters_.nearest(self.scaler_.transform(X))]).astype(np.float32)

    def _probabilities(self, X: Array) -> Array:
        probabilities: Array = self.classifier_.predict_proba(self._with_clusters(X))
        return probabilities
