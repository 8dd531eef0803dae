"""What the papers compare their methods with."""

from typing import Any, Self

import numpy as np
from imblearn import ensemble
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import AdaBoostClassifier, RandomForestClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.neural_network import MLPClassifier
from sklearn.pipeline import make_pipeline

from alertsieve.learn.arrays import Array
from alertsieve.learn.models.xgboost_model import BoostedTrees
from alertsieve.learn.models.xmrf import XMeansForest
from alertsieve.learn.scaling import LogScaler

ONE_R_BINS = 64
MLP_EPOCHS = 30


def classifiers(seed: int) -> dict[str, Any]:
    return {
        "random forest": RandomForestClassifier(random_state=seed),
        "mlp": make_pipeline(LogScaler(), MLPClassifier(max_iter=MLP_EPOCHS, random_state=seed)),
        "xgboost": BoostedTrees(seed=seed),
    }


def ensembles(seed: int) -> dict[str, Any]:
    return {
        "adaboost": AdaBoostClassifier(random_state=seed),
        "easy ensemble": ensemble.EasyEnsembleClassifier(random_state=seed),
        "rusboost": ensemble.RUSBoostClassifier(random_state=seed),
        "balanced bagging": ensemble.BalancedBaggingClassifier(random_state=seed),
        "balanced forest": ensemble.BalancedRandomForestClassifier(random_state=seed),
    }


class OneR(ClassifierMixin, BaseEstimator):
    """Holte's one rule: the single column whose bins, each given its commonest class, err least."""

    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.classes_, codes = np.unique(y, return_inverse=True)
        best = -1.0
        for column, values in enumerate(X.T):
            edges = np.unique(np.quantile(values, np.linspace(0, 1, ONE_R_BINS), method="lower"))[:-1]
            cells = edges.searchsorted(values) * len(self.classes_) + codes
            counts = np.bincount(cells, sample_weight, (len(edges) + 1) * len(self.classes_))
            counts = counts.reshape(-1, len(self.classes_))
            if (right := counts.max(axis=1).sum()) > best:
                best, self.column_, self.edges_, self.counts_ = right, column, edges, counts
        return self

    def predict_proba(self, X: Array) -> Array:
        counts = self.counts_[self.edges_.searchsorted(X[:, self.column_])]
        probabilities: Array = counts / counts.sum(axis=1, keepdims=True)
        return probabilities


class _ScaledBayes(GaussianNB):
    def fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        self.scaler_ = LogScaler().fit(X)
        super().fit(self.scaler_.transform(X), y, sample_weight)
        return self

    def predict_proba(self, X: Array) -> Any:
        return super().predict_proba(self.scaler_.transform(X))


class XMeansBayes(XMeansForest):
    def second_stage(self) -> Any:
        return _ScaledBayes(var_smoothing=1e-3)


class XMeansOneR(XMeansForest):
    def second_stage(self) -> Any:
        return OneR()
