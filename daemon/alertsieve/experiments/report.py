"""What an experiment finds: its measures, tables and files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from math import nan, sqrt
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from alertsieve.experiments.plots import CAN_PLOT, Plot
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


@dataclass(frozen=True)
class Table:
    title: str
    rows: Sequence[Mapping[str, Any]]
    decimals: int = 3
    # A long table is written to its file but not printed.
    printed: bool = True

    @property
    def frame(self) -> pl.DataFrame:
        frame = pl.DataFrame(self.rows, infer_schema_length=None)
        return frame.with_columns(pl.col(pl.Float64).fill_nan(None).round(self.decimals))


@dataclass
class Report:
    """An experiment's notes, tables and plots. The last two are keyed by the name of their file."""

    notes: list[str] = field(default_factory=list)
    tables: dict[str, Table] = field(default_factory=dict)
    # Each is drawn only when it is written, and only if matplotlib is installed.
    plots: dict[str, Callable[[], Plot]] = field(default_factory=dict)

    def write(self, folder: Path) -> None:
        for name, table in self.tables.items():
            (folder / f"{name}.csv").write_text(table.frame.write_csv(), encoding="utf-8")
        for name, draw in self.plots.items() if CAN_PLOT else ():
            draw().savefig(folder / f"{name}.png", dpi=120)
