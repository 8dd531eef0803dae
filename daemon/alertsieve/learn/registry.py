"""Models by name. A model's libraries are imported only when it is made or loaded."""

from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import TYPE_CHECKING, Any

from alertsieve.errors import UserError

SAMPLER_NAMES = ("mas-oss", "mas-ncr", "smote", "adasyn", "svm-smote", "smote-enn")

if TYPE_CHECKING:
    from alertsieve.learn.base import Classifier


@dataclass(frozen=True)
class ModelKind:
    """Where a kind's class is, and how training treats it."""

    place: str
    # It sees eight inputs, which it scales by IUR, in place of the usual ones.
    takes_eight: bool = False
    # It can go on learning, by `partial_fit`.
    can_update: bool = False
    # It takes `monotone_constraints`.
    is_monotone: bool = False
    # Its parameters when it scores alerts, and when it names attacks.
    as_scorer: dict[str, Any] = field(default_factory=dict)
    as_typer: dict[str, Any] = field(default_factory=dict)


DEFAULT_MODEL = "xgboost"
MODELS = {
    "xgboost": ModelKind(
        "alertsieve.learn.models.xgboost_model:BoostedTrees",
        is_monotone=True,
        # Few, shallow trees: every alert passes through them, and deeper ones learn single hosts.
        as_scorer={
            "n_estimators": 60,
            "settings": {"max_depth": 4, "learning_rate": 0.2, "colsample_bynode": 0.3, "subsample": 0.7},
        },
        as_typer={"n_estimators": 12, "settings": {"max_depth": 4, "learning_rate": 0.5}},
    ),
    "anfis": ModelKind("alertsieve.learn.models.anfis.model:ANFIS", takes_eight=True, can_update=True),
    "emsm": ModelKind("alertsieve.learn.models.emsm:EmSM"),
    "xm-rf": ModelKind("alertsieve.learn.models.xmrf:XMeansForest"),
    "logistic": ModelKind("alertsieve.learn.models.classic:Logistic"),
    "knn": ModelKind("alertsieve.learn.models.classic:Neighbours"),
    "tree": ModelKind("alertsieve.learn.models.classic:Tree"),
    "lightgbm": ModelKind("alertsieve.learn.models.lightgbm_model:LeafwiseTrees"),
}


def make_model(name: str, sampler: str | None = None, seed: int = 0) -> "Classifier":
    """An unfitted classifier, which resamples its training rows if `sampler` is given."""
    if name not in MODELS:
        raise UserError(f"there is no model {name!r}; choose from {', '.join(MODELS)}")
    if sampler is not None and sampler not in SAMPLER_NAMES:
        raise UserError(f"there is no sampler {sampler!r}; choose from {', '.join(SAMPLER_NAMES)}")
    model: Classifier = resolve_name(MODELS[name].place)(sampler=sampler, seed=seed)
    return model
