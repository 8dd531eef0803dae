"""The ensemble mixed sampling method: SMOTE, edited nearest neighbours, then balanced bagging."""

from dataclasses import dataclass

import numpy as np
from sklearn.tree import DecisionTreeClassifier

from alertsieve.learn.arrays import Array
from alertsieve.learn.base import Classifier
from alertsieve.learn.sampling.samplers import resample


@dataclass(kw_only=True, eq=False)
class EmSM(Classifier):
    """Trees on balanced bags, so weights count only within a class. A `sampler` replaces SMOTE and ENN."""

    n_estimators: int = 25
    max_bag_rows: int | None = 15_000

    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        if self.sampler is None:
            X, codes, weight = resample("smote-enn", X, codes, weight, self.seed)
        random = np.random.default_rng(self.seed)
        members = [np.flatnonzero(codes == code) for code in range(len(self.classes_))]
        # The median, because cleaning can leave one class with a handful of rows.
        size = min(
            int(np.median([len(rows) for rows in members])), (self.max_bag_rows or len(X)) // len(members)
        )
        self.trees_ = []
        for _ in range(self.n_estimators):
            bag = np.concatenate(
                [random.choice(rows, size, p=weight[rows] / weight[rows].sum()) for rows in members]
            )
            rows, draws = np.unique(bag, return_counts=True)
            tree = DecisionTreeClassifier(random_state=int(random.integers(2**31)))
            self.trees_.append(tree.fit(X[rows], codes[rows], draws))

    def _probabilities(self, X: Array) -> Array:
        X = np.ascontiguousarray(X, dtype=np.float32)
        votes = np.zeros((len(X), len(self.classes_)))
        for tree in self.trees_:
            votes += tree.predict_proba(X, check_input=False)
        return votes / len(self.trees_)
