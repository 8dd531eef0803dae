"""X-means on generated clusters, then XM-RF against the paper's baselines."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.datasets import make_blobs
from sklearn.ensemble import RandomForestClassifier

from alertsieve.experiments.baselines import XMeansBayes, XMeansOneR
from alertsieve.experiments.data.labelled import encoded
from alertsieve.experiments.data.tables import read_tables
from alertsieve.experiments.options import Options
from alertsieve.experiments.papers import published
from alertsieve.experiments.plots import bar_plot
from alertsieve.experiments.report import Report, Table, percentages
from alertsieve.learn.models.xmrf import XMeans, XMeansForest

TEST_SHARE = 0.3
TREES = 100
# The differences that the paper reports are as small as a change of seed can make.
SEEDS = 3
TRUE_COUNTS = (3, 5, 8, 12, 17)
MEASURES = ("accuracy", "precision", "fpr", "recall")


def _models(seed: int) -> dict[str, Any]:
    return {
        "XM-RF": XMeansForest(n_estimators=TREES, max_rows=None, max_leaves=None, seed=seed),
        "RF": RandomForestClassifier(TREES, random_state=seed),
        "XM-NB": XMeansBayes(max_rows=None, seed=seed),
        "XM-1R": XMeansOneR(max_rows=None, seed=seed),
    }


def _clusters_found(true_count: int, seed: int) -> int:
    X, _ = make_blobs(100 * true_count, 8, centers=true_count, random_state=seed)
    return len(XMeans(seed=seed).fit(X).cluster_centers_)


def run(options: Options) -> Report:
    training, test = read_tables(options)
    training.require_both_classes()
    if test is None:
        training, test = training.split(TEST_SHARE, options.seed)
    X, X_test = encoded(training, test)
    seeds = range(options.seed, options.seed + SEEDS)
    runs: dict[str, list[dict[str, float]]] = {name: [] for name in published.XM_RF}
    for seed in seeds:
        for name, model in _models(seed).items():
            options.progress(f"{name}, seed {seed}")
            predicted = model.fit(X, training.is_attack).predict(X_test)
            runs[name].append(percentages(test.is_attack, predicted, *MEASURES))
    results: list[dict[str, Any]] = [
        {"method": name}
        | {measure: float(np.mean([run[measure] for run in measured])) for measure in MEASURES}
        | {"accuracy_range": float(np.ptp([run["accuracy"] for run in measured]))}
        | published.columns(MEASURES, published.XM_RF[name])
        for name, measured in runs.items()
    ]
    found = [
        {"true K": count} | {f"seed {seed}": _clusters_found(count, seed) for seed in seeds}
        for count in TRUE_COUNTS
    ]
    report = Report([f"Training: {training.summary()}", f"Test: {test.summary()}"])
    report.notes.append("The paper's figures are for ISCX 2012.")
    report.tables["clusters"] = Table("K found in generated clusters of 8 dimensions", found)
    report.tables["comparison"] = Table(f"Attack or not; percent, mean of {SEEDS} seeds", results, decimals=2)
    false_alarms = {row["method"]: row["fpr"] for row in results}
    report.plots["false-alarms"] = partial(bar_plot, "false alarms, percent", false_alarms)
    return report
