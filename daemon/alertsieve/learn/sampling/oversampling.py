"""Synthetic rows for the smaller classes, however few rows they have."""

from typing import Any, Self

import numpy as np
from imblearn.over_sampling import ADASYN, SMOTE, SVMSMOTE, BorderlineSMOTE, RandomOverSampler
from sklearn.svm import SVC

from alertsieve.learn.arrays import Array
from alertsieve.learn.sampling.thinning import thin

NEIGHBOURS = 5
# SVMSMOTE and Borderline-SMOTE judge a row by this many neighbours.
BORDER_NEIGHBOURS = 10
SVM_ROWS = 5_000


class SupportFinder(SVC):
    """The support vectors of an SVM fitted to a weighted sample, since its work grows with rows squared."""

    def fit(self, X: Array, y: Array) -> Self:
        rows, y, weight = thin(np.arange(len(y)), y, np.ones(len(y)), SVM_ROWS, self.random_state)
        self.support_ = rows[SVC().fit(X[rows], y, weight).support_]
        return self


def _oversampler(method: str, neighbours: int, seed: int, **settings: Any) -> Any:
    if method == "random":
        return RandomOverSampler(random_state=seed, **settings)
    if method == "adasyn":
        return ADASYN(n_neighbors=neighbours, random_state=seed, **settings)
    if method == "svm-smote":
        settings["svm_estimator"] = SupportFinder(random_state=seed)
    kind = {"smote": SMOTE, "b-smote": BorderlineSMOTE, "svm-smote": SVMSMOTE}[method]
    return kind(k_neighbors=neighbours, random_state=seed, **settings)


def synthesise(method: str, X: Array, member: Array, target: int, seed: int) -> Array:
    """New rows that bring the class marked by `member` to about `target` rows."""
    count = int(member.sum())

    def by(chosen: str) -> Array:
        sampler = _oversampler(chosen, min(NEIGHBOURS, count - 1), seed, sampling_strategy={1: target})
        rows: Array = sampler.fit_resample(X, member.astype(np.int8))[0]
        return rows[len(X) :]

    if count == 1:
        return by("random")
    if count <= NEIGHBOURS or len(X) <= BORDER_NEIGHBOURS:
        return by("random" if method == "random" else "smote")
    try:
        rows = by(method)
    except (RuntimeError, ValueError):
        # The methods that work along a class's border refuse a class that has none, or is all noise.
        return by("smote")
    return rows if len(rows) else by("smote")
