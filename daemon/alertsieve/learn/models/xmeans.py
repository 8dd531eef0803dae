"""X-means (Pelleg and Moore): k-means that finds its number of clusters by BIC."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.cluster import KMeans
from sklearn.metrics import pairwise_distances_argmin_min

from alertsieve.learn.arrays import Array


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
