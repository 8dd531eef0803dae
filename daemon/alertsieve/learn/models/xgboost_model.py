"""XGBoost, without its scikit-learn wrapper's cost a call."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from alertsieve.learn.arrays import Array
from alertsieve.learn.base import Classifier
from alertsieve.learn.sampling.thinning import thin_for_boosting


@dataclass(kw_only=True, eq=False)
class BoostedTrees(Classifier):
    """Gradient-boosted trees with XGBoost's defaults, except that they use one thread."""

    n_estimators: int = 100
    # Any other parameters of `xgboost.train`.
    settings: dict[str, float] | None = None
    monotone_constraints: Sequence[int] | None = None
    n_jobs: int = 1

    def _parameters(self) -> dict[str, Any]:
        settings: dict[str, Any] = {"n_jobs": self.n_jobs, "seed": self.seed, **(self.settings or {})}
        if self.monotone_constraints is not None:
            settings["monotone_constraints"] = tuple(map(int, self.monotone_constraints))
        if len(self.classes_) > 2:
            return settings | {"objective": "multi:softprob", "num_class": len(self.classes_)}
        return settings | {"objective": "binary:logistic"}

    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        X, codes, weight = thin_for_boosting(X, codes, weight, self.seed)
        rows = xgboost.QuantileDMatrix(X, codes, weight=weight, nthread=self.n_jobs)
        self.booster_ = xgboost.train(self._parameters(), rows, self.n_estimators)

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
