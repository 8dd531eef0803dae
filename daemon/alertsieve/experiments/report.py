"""What an experiment finds, and its files."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import polars as pl

from alertsieve.experiments.plots import CAN_PLOT, Plot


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
