"""LightGBM, which is an optional extra."""

from typing import Any

import numpy as np

from alertsieve.errors import UserError
from alertsieve.learn.arrays import Array
from alertsieve.learn.base import Classifier
from alertsieve.learn.sampling.thinning import thin_for_boosting

try:
    import lightgbm
except (ImportError, OSError) as error:
    raise UserError(
        f"LightGBM cannot be loaded ({error}); install it with `pip install lightgbm`, "
        "and the system's libgomp"
    ) from error


class LeafwiseTrees(Classifier):
    """LightGBM's defaults, on one thread."""

    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        X, codes, weight = thin_for_boosting(X, codes, weight, self.seed)
        settings: dict[str, Any] = {"objective": "binary", "num_threads": 1, "seed": self.seed, "verbose": -1}
        if len(self.classes_) > 2:
            # Without the penalty, the leaves of a class of a few rows grow without bound.
            settings |= {"objective": "multiclass", "num_class": len(self.classes_), "lambda_l2": 1.0}
        self.booster_ = lightgbm.train(settings, lightgbm.Dataset(X, codes, weight=weight))

    def _probabilities(self, X: Array) -> Array:
        scores = np.asarray(self.booster_.predict(X, num_threads=1))
        return scores if scores.ndim == 2 else np.column_stack([1 - scores, scores])

    def __getstate__(self) -> dict[str, Any]:
        state = dict(self.__dict__)
        if "booster_" in state:
            state["booster_"] = self.booster_.model_to_string()
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        if "booster_" in state:
            try:
                self.booster_ = lightgbm.Booster(model_str=state["booster_"])
            except lightgbm.basic.LightGBMError as error:
                raise ValueError(str(error)) from error
