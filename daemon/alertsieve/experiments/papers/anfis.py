"""ANFIS on labelled alerts, beside a lookup by signature that shows how hard the task is."""

from collections import Counter, defaultdict
from dataclasses import dataclass, field
from functools import partial
from time import process_time
from typing import Any

import numpy as np

from alertsieve.errors import UserError
from alertsieve.experiments.data.labelled import Labelled
from alertsieve.experiments.data.tables import labels_beside, read_log, read_table
from alertsieve.experiments.options import Options
from alertsieve.experiments.papers import published
from alertsieve.experiments.plots import membership_plot
from alertsieve.experiments.report import Report, Table, fractions, share
from alertsieve.learn.arrays import Array
from alertsieve.learn.models.anfis.model import ANFIS, MAX_INPUTS

TEST_SHARE = 0.3
ONLINE_BATCHES = 20


@dataclass(frozen=True)
class Split:
    """Training and test rows. Classes are numbered in the order of `names`, so 0 is a false positive."""

    names: list[str]
    X: Array
    y: Array
    X_test: Array
    y_test: Array


@dataclass(frozen=True)
class Outcome:
    predicted: Array
    model: ANFIS | None = None
    measures: dict[str, float] = field(default_factory=dict)


def run(options: Options) -> Report:
    alerts = _read(options)
    alerts.require_both_classes()
    unique = alerts.unique()
    cut = round((1 - TEST_SHARE) * len(alerts))
    splits = {
        "random": _split(alerts, alerts.test_rows(TEST_SHARE, options.seed)),
        "random, unique": _split(unique, unique.test_rows(TEST_SHARE, options.seed)),
        "time order": _split(alerts, np.arange(len(alerts)) >= cut),
    }
    report = Report([alerts.summary(), f"{len(unique):,} are unique. The paper used alerts on DARPA 1998."])
    measures: list[dict[str, Any]] = []
    by_type = []
    for name, split in splits.items():
        options.progress(f"split: {name}")
        outcomes = {
            "ANFIS": _trained(ANFIS(seed=options.seed), split),
            "ANFIS, rounded": _trained(ANFIS(rounded=True, seed=options.seed), split),
            f"lookup by {alerts.features.columns[0]}": _looked_up(split),
        }
        if name == "time order":
            outcomes["ANFIS, online"] = _online(ANFIS(seed=options.seed), split)
        for method, outcome in outcomes.items():
            key = {"split": name, "method": method}
            measures.append(key | _measures(split.y_test, outcome.predicted) | outcome.measures)
            by_type.append(key | _accuracy_by_type(split, outcome.predicted))
        if name == "random" and (model := outcomes["ANFIS, rounded"].model):
            _describe(model, alerts.features.columns, report)
    measures.append({"split": "random, unique", "method": "paper"} | published.ANFIS)
    report.tables["measures"] = Table("70/30 splits; ClaAR, FPRR and recall in percent", measures)
    report.tables["by-type"] = Table("Accuracy by type, percent", by_type, decimals=2)
    counts = [{"split": name} | _test_counts(split) for name, split in splits.items()]
    report.tables["test-rows"] = Table("Test rows by type", counts)
    return report


def _read(options: Options) -> Labelled:
    if labels := options.labels or labels_beside(options.data):
        if options.test is not None:
            raise UserError("this experiment splits --data itself, and takes no --test")
        return read_log(labels, options)
    try:
        table = read_table(options)
    except UserError as error:
        raise UserError(f"{error} (for an alert log, give its labels with --labels)") from error
    text = [column.name for column in table.features if not column.dtype.is_numeric()]
    if text or table.features.width > MAX_INPUTS:
        found = f"text in {', '.join(text)}" if text else f"{table.features.width} columns"
        raise UserError(f"ANFIS takes up to {MAX_INPUTS} columns of numbers, and found {found}; use --drop")
    return table


def _split(alerts: Labelled, test: Array) -> Split:
    names = alerts.type_order()
    X, y = alerts.features.to_numpy(), np.argmax(alerts.types[:, None] == np.array(names), axis=1)
    return Split(names, X[~test], y[~test], X[test], y[test])


def _trained(model: ANFIS, split: Split) -> Outcome:
    model.fit(split.X, split.y)
    started = process_time()
    predicted = model.predict(split.X_test)
    seconds = process_time() - started
    known = np.isin(split.y_test, model.classes_)
    measures = {
        "TrainErR": model.rms_error(split.X, split.y),
        "TestErR": model.rms_error(split.X_test[known], split.y_test[known]) if known.any() else np.nan,
        "AACT_us": 1e6 * share(seconds, len(predicted)),
    }
    return Outcome(predicted, model, measures)


def _online(model: ANFIS, split: Split) -> Outcome:
    """Classify the test rows in batches, and learn from each batch after classifying it."""
    model.fit(split.X, split.y)
    predicted = []
    for batch in np.array_split(np.arange(len(split.y_test)), min(ONLINE_BATCHES, len(split.y_test))):
        predicted.append(model.predict(split.X_test[batch]))
        model.partial_fit(split.X_test[batch], split.y_test[batch])
    return Outcome(np.concatenate(predicted))


def _looked_up(split: Split) -> Outcome:
    """The commonest class for the first attribute's value, or else the commonest of all."""
    counts: defaultdict[float, Counter[int]] = defaultdict(Counter)
    for value, code in zip(split.X[:, 0].tolist(), split.y.tolist(), strict=True):
        counts[value][code] += 1
    commonest = {value: codes.most_common(1)[0][0] for value, codes in counts.items()}
    overall = np.bincount(split.y).argmax()
    return Outcome(np.array([commonest.get(value, overall) for value in split.X_test[:, 0].tolist()]))


def _measures(truth: Array, predicted: Array) -> dict[str, Any]:
    errors = int((truth != predicted).sum())
    attacks = fractions(truth > 0, predicted > 0)
    return {
        "tested": len(truth),
        "ClaE": errors,
        "ClaAR": 100 - 100 * share(errors, len(truth)),
        "FPRR": 100 * attacks["tnr"],
        "recall": 100 * attacks["recall"],
    }


def _accuracy_by_type(split: Split, predicted: Array) -> dict[str, Any]:
    return {
        name: 100 * fractions(split.y_test == code, predicted == code)["recall"]
        for code, name in enumerate(split.names)
    }


def _test_counts(split: Split) -> dict[str, Any]:
    return dict(zip(split.names, np.bincount(split.y_test, minlength=len(split.names)).tolist(), strict=True))


def _describe(model: ANFIS, names: list[str], report: Report) -> None:
    rules = [{"rule": model.rule_text(rule, names)} for rule in range(len(model.consequents_))]
    report.tables["rules"] = Table("The rules of the rounded form", rules, printed=False)
    report.plots["memberships"] = partial(membership_plot, model.premises_, names)
