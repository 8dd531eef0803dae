"""Models by name. A model's libraries are imported only when it is made or loaded."""

from pkgutil import resolve_name
from typing import TYPE_CHECKING

from alertsieve.errors import UserError
from alertsieve.learn.names import MODEL_NAMES, SAMPLER_NAMES

if TYPE_CHECKING:
    from alertsieve.learn.base import Classifier

MODELS = {
    "xgboost": "alertsieve.learn.models.xgboost_model:BoostedTrees",
    "anfis": "alertsieve.learn.models.anfis.model:ANFIS",
    "emsm": "alertsieve.learn.models.emsm:EmSM",
    "xm-rf": "alertsieve.learn.models.xmrf:XMeansForest",
    "logistic": "alertsieve.learn.models.classic:Logistic",
    "knn": "alertsieve.learn.models.classic:Neighbours",
    "tree": "alertsieve.learn.models.classic:Tree",
    "lightgbm": "alertsieve.learn.models.lightgbm_model:LeafwiseTrees",
}


def make_model(name: str, sampler: str | None = None, seed: int = 0) -> "Classifier":
    """An unfitted classifier, which resamples its training rows if `sampler` is given."""
    if name not in MODELS:
        raise UserError(f"there is no model {name!r}; choose from {', '.join(MODEL_NAMES)}")
    if sampler is not None and sampler not in SAMPLER_NAMES:
        raise UserError(f"there is no sampler {sampler!r}; choose from {', '.join(SAMPLER_NAMES)}")
    model: Classifier = resolve_name(MODELS[name])(sampler=sampler, seed=seed)
    return model
