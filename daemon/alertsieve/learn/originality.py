"""Whether an attack is unlike the known ones, by a vote of weak classifiers."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator

from alertsieve.learn.arrays import Array
from alertsieve.learn.sampling.thinning import thin
from alertsieve.learn.scaling import LogScaler

VOTERS = ("k-means", "k-NN", "one-class SVM", "prototypes")
MAX_ROWS = 8_000
GRID_CELLS = 384
# How far the grid reaches past the known attacks, as a share of their range.
GRID_MARGIN = 0.25
ROWS_A_PROTOTYPE = 10
# Covers the rounding of float32 distances, so that a repeat of a known attack is known.
SLACK = 1e-3
BLOCK_ROWS = 2_048


@dataclass(kw_only=True, eq=False)
class OriginalityDetector(BaseEstimator):
    """Calls an attack original unless every voter knows it.

    The paper's three voters see two principal components, so their votes are worked out once for each
    cell of a grid on that plane, and looked up. The fourth sees what the plane hides: it measures the
    distance, over all features, to the nearest of `prototypes` centres.
    Each voter rejects the oddest `tail` of the known attacks.
    """

    tail: float = 0.005
    prototypes: int = 64
    seed: int = 0

    def fit(self, X: Array, y: Array | None = None) -> Self:
        """Learn the known attacks. Their types, `y`, get equal room, so that a flood drowns none."""
        # Predicting needs none of these, and the daemon only predicts.
        from sklearn.cluster import KMeans
        from sklearn.decomposition import PCA

        types = np.zeros(len(X)) if y is None else np.asarray(y)
        X, types, _ = thin(np.asarray(X), types, np.ones(len(X)), MAX_ROWS, self.seed)
        self.scaler_ = LogScaler().fit(X)
        X = self.scaler_.transform(X)
        distinct = len(np.unique(X, axis=0))
        self.axes_ = np.zeros((X.shape[1], 2), dtype=np.float32)
        if distinct > 1:
            found = PCA(min(2, X.shape[1]), svd_solver="full").fit(X).components_
            self.axes_[:, : len(found)] = found.T
        self._fit_grid(X @ self.axes_, len(np.unique(types)))
        count = min(self.prototypes, distinct, max(len(X) // ROWS_A_PROTOTYPE, 1))
        self.centres_ = KMeans(count, n_init=1, random_state=self.seed).fit(X).cluster_centers_
        self.reach_ = self._limit(self._prototype_distance(X)) * (1 + SLACK) + SLACK
        return self

    def _fit_grid(self, plane: Array, type_count: int) -> None:
        from sklearn.cluster import KMeans
        from sklearn.neighbors import NearestNeighbors
        from sklearn.svm import OneClassSVM

        span = np.maximum(np.ptp(plane, axis=0), 1.0)
        self.cell_ = span * (1 + 2 * GRID_MARGIN) / GRID_CELLS
        self.corner_ = (plane.min(axis=0) + plane.max(axis=0) - self.cell_ * GRID_CELLS) / 2
        cells = self._cells(plane)
        grid = np.indices((GRID_CELLS, GRID_CELLS)).reshape(2, -1).T * self.cell_.astype(np.float64)
        known = grid[cells]
        # A neighbouring cell is as good as the cell itself.
        blur = float(np.linalg.norm(self.cell_)) * (1 + SLACK)

        means = KMeans(min(type_count, len(np.unique(cells))), n_init=3, random_state=self.seed).fit(known)
        to_centres = means.transform(grid)
        radii = [self._limit(to_centres[cells[means.labels_ == k], k]) for k in range(means.n_clusters)]
        near_centre = (to_centres <= np.add(radii, blur)).any(axis=1)

        search = NearestNeighbors(n_neighbors=min(type_count + 1, len(known))).fit(known)
        to_neighbours = search.kneighbors(grid)[0]
        # A known attack finds itself first, so its limit counts one neighbour further.
        limit = self._limit(to_neighbours[cells, -1]) + blur
        near_neighbours = to_neighbours[:, min(type_count, len(known)) - 1] <= limit

        oddness = -OneClassSVM(nu=0.02).fit(known).score_samples(grid) if len(known) > 1 else to_centres[:, 0]
        inside = oddness <= self._limit(oddness[cells])

        # The last line is for everything off the grid.
        self.knows_ = np.vstack([np.column_stack([near_centre, near_neighbours, inside]), [False] * 3])

    def _limit(self, distances: Array) -> float:
        return float(np.quantile(distances, 1 - self.tail, method="higher"))

    def _cells(self, plane: Array) -> Array:
        x, y = np.floor((plane - self.corner_) / self.cell_).T
        on_grid = (x >= 0) & (x < GRID_CELLS) & (y >= 0) & (y < GRID_CELLS)
        return np.where(on_grid, x * GRID_CELLS + y, -1).astype(np.intp)

    def _prototype_distance(self, X: Array) -> Array:
        """Return each row's squared distance to the nearest prototype."""
        partial = (self.centres_**2).sum(axis=1)[:, None] - 2 * self.centres_ @ X.T
        distance: Array = partial.min(axis=0) + np.einsum("ij,ij->i", X, X)
        return distance

    def votes(self, X: Array) -> Array:
        """Whether each voter knows each row, in the order of VOTERS."""
        votes = np.empty((len(X), len(VOTERS)), dtype=bool)
        for start in range(0, len(X), BLOCK_ROWS):
            block = slice(start, start + BLOCK_ROWS)
            scaled = self.scaler_.transform(X[block])
            votes[block, :3] = self.knows_[self._cells(scaled @ self.axes_)]
            votes[block, 3] = self._prototype_distance(scaled) <= self.reach_
        return votes

    def predict(self, X: Array) -> Array:
        """True for an original attack."""
        return np.asarray(~self.votes(X).all(axis=1))
