"""The most recall within a budget of false positives, on the MAS-OSS paper's task.

Each fold picks its model and thresholds by cross-validation on its own training rows.
"""

from collections import Counter
from functools import partial
from typing import Any

import numpy as np
from sklearn.model_selection import StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline

from alertsieve.experiments.data.labelled import encoded
from alertsieve.experiments.enrichment import Enricher
from alertsieve.experiments.options import Options
from alertsieve.experiments.papers import published
from alertsieve.experiments.papers.mas import MEASURES, read_imbalanced
from alertsieve.experiments.plots import precision_recall_plot
from alertsieve.experiments.report import Report, Table, fractions, percentages
from alertsieve.learn.arrays import Array
from alertsieve.learn.models.xgboost_model import BoostedTrees

PAPER_RECALL, PAPER_FPR = published.MAS["mas-oss"][-1]
BUDGETS = (PAPER_FPR, PAPER_FPR / 2)
# A threshold that spent the whole budget in training would overspend on new rows half the time.
BUDGET_SPENT = 0.85
INNER_FOLDS = 4
SLOW_LEARNING = {"learning_rate": 0.08, "max_depth": 8, "min_child_weight": 0.2}


def candidates(seed: int) -> dict[str, Any]:
    def tuned(share_of_columns: float) -> BoostedTrees:
        settings = SLOW_LEARNING | {"colsample_bytree": share_of_columns}
        return BoostedTrees(n_estimators=300, settings=settings, seed=seed)

    return {
        "xgboost": BoostedTrees(seed=seed),
        "xgboost, tuned": tuned(0.5),
        "xgboost, tuned and enriched": make_pipeline(Enricher(seed=seed), tuned(0.3)),
    }


def threshold(scores: Array, truth: Array, budget: float) -> float:
    """The score that no more than the spendable part of `budget` percent of normal rows exceed."""
    return float(np.quantile(scores[truth == 0], 1 - BUDGET_SPENT * budget / 100, method="higher"))


def _choose(X: Array, y: Array, seed: int) -> tuple[str, list[float]]:
    inner = StratifiedKFold(INNER_FOLDS, shuffle=True, random_state=seed)
    recalls, thresholds = {}, {}
    for name, model in candidates(seed).items():
        scores = cross_val_predict(model, X, y, cv=inner, method="predict_proba")[:, 1]
        thresholds[name] = [threshold(scores, y, budget) for budget in BUDGETS]
        recalls[name] = sum(fractions(y, scores > limit)["recall"] for limit in thresholds[name])
    best = max(recalls, key=recalls.__getitem__)
    return best, thresholds[best]


def run(options: Options) -> Report:
    table, notes = read_imbalanced(options)
    truth = table.is_attack
    scores, flagged = np.zeros(len(table)), np.zeros((len(table), len(BUDGETS)), dtype=bool)
    chosen: Counter[str] = Counter()
    for training, test in table.folds(options):
        (X, X_test), y = encoded(table[training], table[test]), truth[training]
        name, thresholds = _choose(X, y, options.seed)
        chosen[name] += 1
        scores[test] = candidates(options.seed)[name].fit(X, y).predict_proba(X_test)[:, 1]
        flagged[test] = scores[test, None] > thresholds
    results: list[dict[str, Any]] = [
        {"method": f"FPR budget {budget}%", **percentages(truth, flags, *MEASURES)}
        for budget, flags in zip(BUDGETS, flagged.T, strict=True)
    ]
    results.append({"method": "paper: MAS-OSS on UNSW-NB15", "recall": PAPER_RECALL, "fpr": PAPER_FPR})
    report = Report(notes)
    report.notes += [f"{n} of {options.folds} folds chose: {name}." for name, n in chosen.most_common()]
    report.tables["low-fpr"] = Table(f"Percent, over all {options.folds} folds", results)
    curves = {"Held-out rows": {"chosen model": scores}}
    report.plots["precision-recall"] = partial(precision_recall_plot, truth, curves)
    return report
