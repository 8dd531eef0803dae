"""How well predictions match the truth."""

from dataclasses import dataclass
from math import nan, sqrt
from typing import Self

import numpy as np

from alertsieve.learn.arrays import Array


def share(part: float, whole: float) -> float:
    return part / whole if whole else nan


@dataclass(frozen=True)
class Confusion:
    """Each measure is a fraction, or NaN where it has nothing to count."""

    tp: int
    fp: int
    fn: int
    tn: int

    @classmethod
    def of(cls, truth: Array, flagged: Array) -> Self:
        tn, fp, fn, tp = np.bincount(2 * truth.astype(int) + flagged.astype(int), minlength=4).tolist()
        return cls(tp, fp, fn, tn)

    @property
    def accuracy(self) -> float:
        return share(self.tp + self.tn, self.tp + self.fp + self.fn + self.tn)

    @property
    def recall(self) -> float:
        return share(self.tp, self.tp + self.fn)

    @property
    def precision(self) -> float:
        return share(self.tp, self.tp + self.fp)

    @property
    def fpr(self) -> float:
        return share(self.fp, self.fp + self.tn)

    @property
    def tnr(self) -> float:
        return 1 - self.fpr

    @property
    def f1(self) -> float:
        return share(2 * self.tp, 2 * self.tp + self.fp + self.fn)

    @property
    def bcr(self) -> float:
        return (self.recall + self.tnr) / 2

    @property
    def g_mean(self) -> float:
        return sqrt(self.recall * self.tnr)

    def percentages(self, *measures: str) -> dict[str, float]:
        return {measure: 100 * getattr(self, measure) for measure in measures}
