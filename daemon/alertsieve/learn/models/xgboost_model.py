"""XGBoost, without its scikit-learn wrapper's cost a call."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import xgboost

from alertsieve.learn.arrays import Array
from alertsieve.learn.base import Classifier
from alertsieve.learn.sampling.thinning import thin_for_boosting


class BoostedTrees(Classifier):
    """The parameters and their defaults are XGBoost's, except that it uses one thread."""

    def __init__(
        self,
        *,
        n_estimators: int = 100,
        max_depth: int = 6,
        learning_rate: float = 0.3,
        min_child_weight: float = 1.0,
        subsample: float = 1.0,
        colsample_bytree: float = 1.0,
        colsample_bylevel: float = 1.0,
        colsample_bynode: float = 1.0,
        gamma: float = 0.0,
        reg_alpha: float = 0.0,
        reg_lambda: float = 1.0,
        max_bin: int = 256,
        max_delta_step: float = 0.0,
        base_score: float | None = None,
        monotone_constraints: Sequence[int] | None = None,
        n_jobs: int = 1,
        sampler: str | None = None,
        seed: int = 0,
    ) -> None:
        super().__init__(sampler=sampler, seed=seed)
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.learning_rate = learning_rate
        self.min_child_weight = min_child_weight
        self.subsample = subsample
        self.colsample_bytree = colsample_bytree
        self.colsample_bylevel = colsample_bylevel
        self.colsample_bynode = colsample_bynode
        self.gamma = gamma
        self.reg_alpha = reg_alpha
        self.reg_lambda = reg_lambda
        self.max_bin = max_bin
        self.max_delta_step = max_delta_step
        self.base_score = base_score
        self.monotone_constraints = monotone_constraints
        self.n_jobs = n_jobs

    def _settings(self) -> dict[str, Any]:
        settings = {name: value for name, value in self.get_params().items() if value is not None}
        for name in ("n_estimators", "sampler"):
            settings.pop(name, None)
        if self.monotone_constraints is not None:
            settings["monotone_constraints"] = tuple(map(int, self.monotone_constraints))
        if len(self.classes_) > 2:
            return settings | {"objective": "multi:softprob", "num_class": len(self.classes_)}
        return settings | {"objective": "binary:logistic"}

    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        X, codes, weight = thin_for_boosting(X, codes, weight, self.seed)
        rows = xgboost.QuantileDMatrix(X, codes, weight=weight, max_bin=self.max_bin, nthread=self.n_jobs)
        self.booster_ = xgboost.train(self._settings(), rows, self.n_estimators)

    def _probabilities(self, X: Array) -> Array:
        scores: Array = self.booster_.inplace_predict(X, validate_features=False)
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    def columns_by_gain(self) -> list[int]:
        """The columns that any tree uses, the most useful first."""
        gains = self.booster_.get_score(importance_type="total_gain")
        return [int(name.removeprefix("f")) for name in sorted(gains, key=gains.__getitem__, reverse=True)]

    def contributions(self, row: Array, top: int) -> list[tuple[int, float]]:
        """The columns that add most to the log odds: of an attack, or of the likeliest of several classes."""
        by_class = self.booster_.predict(xgboost.DMatrix(row[None]), pred_contribs=True, strict_shape=True)[0]
        weights = by_class[by_class.sum(axis=1).argmax(), :-1]
        return [
            (int(column), float(weights[column]))
            for column in np.argsort(-np.abs(weights))[:top]
            if weights[column]
        ]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(vars(self))
        if "booster_" in state:
            state["booster_"] = np.frombuffer(self.booster_.save_raw("ubj"), dtype=np.uint8)
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "booster_" in state:
            self.booster_ = xgboost.Booster(model_file=bytearray(state["booster_"]))
            self.booster_.set_param({"nthread": self.n_jobs})
