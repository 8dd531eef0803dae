"""XM-RF: X-means clusters (Pelleg and Moore's k-means that finds its k by BIC), then a random forest."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import pairwise_distances_argmin_min

from alertsieve.learn.arrays import Array
from alertsieve.learn.base import Classifier
from alertsieve.learn.sampling.thinning import thin
from alertsieve.learn.scaling import LogScaler

CLUSTERED_ROWS = 20_000


def bic(X: Array, centres: Array, labels: Array) -> float:
    """The score of a mixture of round Gaussians with one variance. Higher is better."""
    rows, width = X.shape
    sizes = np.bincount(labels)
    sizes = sizes[sizes > 0]
    squares = max(float(((X - centres[labels]) ** 2).sum(dtype=np.float64)), 1e-12)
    variance = squares / (width * max(rows - len(centres), 1))
    likelihood = (
        sizes @ np.log(sizes / rows)
        - rows * width / 2 * np.log(2 * np.pi * variance)
        - squares / (2 * variance)
    )
    return float(likelihood - len(centres) * (width + 1) / 2 * np.log(rows))


@dataclass(kw_only=True, eq=False)
class XMeans(BaseEstimator):
    """Splits clusters from `k_min` up to `k_max`, and keeps the best-scoring set of centres on the way."""

    k_min: int = 3
    k_max: int = 20
    seed: int = 0

    def fit(self, X: Array) -> Self:
        start = min(self.k_min, len(np.unique(X, axis=0)))
        means = KMeans(start, n_init=3, random_state=self.seed).fit(X)
        best = -np.inf
        while True:
            if (score := bic(X, means.cluster_centers_, means.labels_)) > best:
                best, self.cluster_centers_ = score, means.cluster_centers_
            centres = self._split(X, means) if means.n_clusters < self.k_max else means.cluster_centers_
            if len(centres) == means.n_clusters:
                return self
            means = KMeans(len(centres), init=centres, n_init=1).fit(X)

    def _split(self, X: Array, means: Any) -> Array:
        gains, children = {}, {}
        for cluster, centre in enumerate(means.cluster_centers_):
            rows = X[means.labels_ == cluster]
            if len(rows) > 2 and np.ptp(rows, axis=0).any():
                halves = KMeans(2, n_init=2, random_state=self.seed).fit(rows)
                whole = bic(rows, centre[None], np.zeros(len(rows), dtype=int))
                gains[cluster] = bic(rows, halves.cluster_centers_, halves.labels_) - whole
                children[cluster] = halves.cluster_centers_
        # Cutting a ring of clusters in two gains nothing yet, so the likeliest split is tried regardless.
        count = min(max(sum(gain > 0 for gain in gains.values()), 1), self.k_max - means.n_clusters)
        chosen = sorted(gains, key=lambda cluster: -gains[cluster])[:count]
        return np.vstack([np.delete(means.cluster_centers_, chosen, axis=0), *(children[k] for k in chosen)])

    def nearest(self, X: Array) -> tuple[Array, Array]:
        """Each row's cluster, and its distance from that cluster's centre."""
        cluster, distance = pairwise_distances_argmin_min(X, self.cluster_centers_)
        return cluster, distance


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
