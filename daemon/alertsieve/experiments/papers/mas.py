"""The MAS-OSS paper's Table 5: six ways to resample by five classifiers, cross-validated."""

from collections import defaultdict
from functools import partial
from typing import Any

import numpy as np
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score

from alertsieve.errors import UserError
from alertsieve.experiments.data import public_tables
from alertsieve.experiments.data.labelled import Labelled, encoded
from alertsieve.experiments.data.tables import read_table
from alertsieve.experiments.encoding import attribute_kind
from alertsieve.experiments.options import Options
from alertsieve.experiments.papers import published
from alertsieve.experiments.plots import Plot, embed, precision_recall_plot, scatter_plot
from alertsieve.experiments.report import Report, Table, percentages
from alertsieve.learn.arrays import Array
from alertsieve.learn.registry import make_model
from alertsieve.learn.sampling.samplers import MERGED, MERGED_RATIO, MixedSampler, make_sampler

MODELS = ("logistic", "knn", "tree", "lightgbm", "xgboost")
MEASURES = ("accuracy", "recall", "precision", "fpr", "tnr", "f1", "bcr")
BASELINE = "isolation forest"


def read_imbalanced(options: Options) -> tuple[Labelled, list[str]]:
    """Return the table, and notes on it. Of UNSW-NB15, the normal and DoS rows match the paper's counts."""
    table, notes = read_table(options), []
    if public_tables.is_unsw_nb15(table.features.columns) and not options.accept and "dos" in table.types:
        table = table.accepting(["dos"])
        notes.append("This looks like UNSW-NB15, so only its DoS attacks are used; --accept chooses others.")
    table.require_both_classes()
    return table, [table.summary(), *notes]


def run(options: Options) -> Report:
    table, notes = read_imbalanced(options)
    report = Report([*notes, "The paper's figures are for 41,000 rows of UNSW-NB15."])
    models = _available_models(report)
    truth = table.is_attack
    scores: dict[str, dict[str, Array]] = defaultdict(lambda: defaultdict(lambda: np.zeros(len(table))))
    for training, test in table.folds(options):
        (X, X_test), y = encoded(table[training], table[test]), truth[training]
        for sampler in published.MAS:
            rows = make_sampler(sampler, options.seed).fit_resample(X, y)
            for name in models:
                model = _model(name, options.seed).fit(*rows)
                scores[sampler][name][test] = model.predict_proba(X_test)[:, 1]
        forest = IsolationForest(contamination=min(y.mean(), 0.5), random_state=options.seed).fit(X)
        # Shifted so that, like the others, it flags what scores over a half.
        scores["none"][BASELINE][test] = 0.5 - forest.decision_function(X_test)

    results = [
        _result(sampler, name, truth, score) for sampler in scores for name, score in scores[sampler].items()
    ]
    report.tables["table-5"] = Table(f"Percent, over all {options.folds} folds", results)
    kinds = [{"column": column.name, "kind": attribute_kind(column).value} for column in table.features]
    report.tables["attributes"] = Table("The kind of each column", kinds, printed=False)
    report.plots["precision-recall"] = partial(precision_recall_plot, truth, scores)
    report.plots["t-sne"] = partial(_synthetic_plot, table, options.seed)
    return report


def _available_models(report: Report) -> tuple[str, ...]:
    try:
        make_model("lightgbm")
    except UserError as error:
        report.notes.append(f"Left out: {error}.")
        return tuple(name for name in MODELS if name != "lightgbm")
    return MODELS


def _model(name: str, seed: int) -> Any:
    model = make_model(name, seed=seed)
    return model.set_params(max_rows=None) if name == "knn" else model


def _result(sampler: str, model: str, truth: Array, score: Array) -> dict[str, Any]:
    recall, fpr = published.MAS[sampler][MODELS.index(model)] if model in MODELS else (None, None)
    return {
        "sampler": sampler,
        "model": model,
        **percentages(truth, score > 0.5, *MEASURES),
        "pr_auc": 100 * average_precision_score(truth, score),
        "paper_recall": recall,
        "paper_fpr": fpr,
    }


def _synthetic_plot(table: Labelled, seed: int) -> Plot:
    X, y = encoded(table, table)[0], table.is_attack
    groups = {"normal": X[y == 0], "attack": X[y == 1]}
    for method in MERGED:
        sampler = MixedSampler(oversamplers=(method,), ratio=MERGED_RATIO, seed=seed)
        groups[method] = sampler.fit_resample(X, y)[0][len(X) :]
    plane = embed(groups, seed, each=300)
    plane["merged"] = np.vstack([plane[method] for method in MERGED])
    real = {name: plane[name] for name in ("normal", "attack")}
    return scatter_plot({method: real | {"synthetic": plane[method]} for method in (*MERGED, "merged")})
