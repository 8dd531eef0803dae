"""The EmSM paper's three scenarios: attack or not, by attack type, and against other ensembles."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import ConvergenceWarning

from alertsieve.experiments import baselines
from alertsieve.experiments.data import public_tables
from alertsieve.experiments.data.labelled import Labelled, encoded
from alertsieve.experiments.data.request_tables import REQUEST_COLUMNS, encode_requests, requests_of
from alertsieve.experiments.data.tables import read_tables
from alertsieve.experiments.options import Options
from alertsieve.experiments.papers import published
from alertsieve.experiments.plots import Plot, bar_plot, embed, scatter_plot
from alertsieve.experiments.report import Report, Table, fractions
from alertsieve.learn.arrays import Array
from alertsieve.learn.models.emsm import EmSM
from alertsieve.learn.models.xgboost_model import BoostedTrees
from alertsieve.learn.sampling.samplers import make_sampler

TEST_SHARE = 0.2
BINARY_MEASURES = ("accuracy", "fpr", "g_mean", "f1")
EMSM_ROW = ("smote-enn", "EmSM")


@dataclass(frozen=True)
class Task:
    X: Array
    y: Array
    X_test: Array
    y_test: Array


def run(options: Options) -> Report:
    report = Report()
    training, test = _read(options, report)
    requests, test_requests = requests_of(training.features), requests_of(test.features)
    if requests is None or test_requests is None:
        X, X_test = encoded(training, test)
    else:
        X, X_test = encode_requests(requests, test_requests)
    report.notes += [f"Training: {training.summary()}", f"Test: {test.summary()}"]
    report.notes.append("The paper's figures are for the whole of CSIC 2012.")
    _binary(Task(X, training.is_attack, X_test, test.is_attack), options, report)
    if len(names := training.type_order()) > 2:
        _by_type(Task(X, training.types, X_test, test.types), names, options, report)
    report.plots["t-sne"] = partial(_resampling_plot, X, training.types, options.seed)
    return report


def _read(options: Options, report: Report) -> tuple[Labelled, Labelled]:
    table, test = read_tables(options, REQUEST_COLUMNS)
    unused = public_tables.CSIC_UNUSED_TYPE
    if public_tables.is_csic(table.features.columns) and not options.accept and unused in table.types:
        table = table[table.types != unused]
        report.notes.append(f"This looks like CSIC 2012, so {unused} rows are left out; --accept keeps them.")
    table.require_both_classes()
    return table.split(TEST_SHARE, options.seed) if test is None else (table, test)


def _resampled(task: Task, options: Options, stage: str) -> Iterator[tuple[str, Array, Array]]:
    for sampler in published.EMSM:
        options.progress(f"{stage}: {sampler}")
        yield sampler, *make_sampler(sampler, options.seed).fit_resample(task.X, task.y)


def _emsm(task: Task, options: Options) -> EmSM:
    return EmSM(max_bag_rows=None, seed=options.seed).fit(task.X, task.y)


def _binary(task: Task, options: Options, report: Report) -> None:
    def result(sampler: str, name: str, model: Any) -> dict[str, Any]:
        predicted = model.predict(task.X_test)
        row = {"sampler": sampler, "model": name, "errors": int((predicted != task.y_test).sum())}
        found = fractions(task.y_test, predicted)
        return row | {measure: found[measure] for measure in BINARY_MEASURES}

    results = []
    for sampler, X, y in _resampled(task, options, "attack or not"):
        row = result(sampler, "xgboost", BoostedTrees(seed=options.seed).fit(X, y))
        results.append(row | published.columns(BINARY_MEASURES, published.EMSM[sampler]))
    results.append(result(*EMSM_ROW, _emsm(task, options)))
    report.tables["binary"] = Table("Attack or not", results, decimals=4)


def _by_type(task: Task, names: list[str], options: Options, report: Report) -> None:
    predicted = {EMSM_ROW: _emsm(task, options).predict(task.X_test)}
    sizes = []
    for sampler, X, y in _resampled(task, options, "by type"):
        sizes.append({"sampler": sampler} | {name: int((y == name).sum()) for name in names})
        models = baselines.classifiers(options.seed)
        if sampler in ("none", "smote"):
            models |= baselines.ensembles(options.seed)
        for name, model in models.items():
            try:
                with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                    predicted[sampler, name] = model.fit(X, y).predict(task.X_test)
            except ValueError as error:
                # Boosting gives up when its first stump is no better than chance.
                report.notes.append(f"Left out {name} after sampler {sampler}: {error}")
    report.tables["rows"] = Table("Training rows after resampling", sizes)
    for measure, title in (("g_mean", "G-mean"), ("f1", "F1")):
        results, means = [], {}
        for (sampler, model), answers in predicted.items():
            values = {name: fractions(task.y_test == name, answers == name)[measure] for name in names}
            mean = float(np.mean([value for name, value in values.items() if name in task.y_test]))
            results.append({"sampler": sampler, "model": model, **values, "(mean)": mean})
            means[f"{model}, {sampler}"] = mean
        report.tables[title.lower()] = Table(f"{title} by type", results, decimals=4)
        report.plots[title.lower()] = partial(bar_plot, f"{title}, mean of the types", means)


def _resampling_plot(X: Array, types: Array, seed: int) -> Plot:
    rows = np.random.default_rng(seed).permutation(len(X))[:4_000]
    stages = {"before": (X[rows], types[rows])}
    stages["after SMOTE and ENN"] = make_sampler("smote-enn", seed).fit_resample(*stages["before"])
    panels = {}
    for stage, (points, labels) in stages.items():
        # Drawn before grouping, so that the panels show the sizes of the classes.
        drawn = np.random.default_rng(seed).permutation(len(points))[:800]
        points, labels = points[drawn], labels[drawn]
        groups = {name: points[labels == name] for name in np.unique(labels)}
        panels[stage] = embed(groups, seed, each=len(drawn))
    return scatter_plot(panels)
