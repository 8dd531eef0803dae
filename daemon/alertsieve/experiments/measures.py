"""How well predictions match the truth."""

from math import nan, sqrt

import numpy as np

from alertsieve.learn.arrays import Array


def share(part: float, whole: float) -> float:
    return part / whole if whole else nan


def fractions(truth: Array, flagged: Array) -> dict[str, float]:
    """Return every measure by name. One that has nothing to count is NaN."""
    tn, fp, fn, tp = np.bincount(2 * truth.astype(int) + flagged.astype(int), minlength=4).tolist()
    recall, fpr = share(tp, tp + fn), share(fp, fp + tn)
    tnr = 1 - fpr
    return {
        "accuracy": share(tp + tn, len(truth)),
        "recall": recall,
        "precision": share(tp, tp + fp),
        "fpr": fpr,
        "tnr": tnr,
        "f1": share(2 * tp, 2 * tp + fp + fn),
        "bcr": (recall + tnr) / 2,
        "g_mean": sqrt(recall * tnr),
    }


def percentages(truth: Array, flagged: Array, *measures: str) -> dict[str, float]:
    found = fractions(truth, flagged)
    return {measure: 100 * found[measure] for measure in measures}
