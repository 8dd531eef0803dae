"""What a user can ask of an experiment. Imports no library, so that the command starts quickly."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

EXPERIMENTS = {
    "anfis": "alertsieve.experiments.papers.anfis:run",
    "mas-oss": "alertsieve.experiments.papers.mas:run",
    "low-fpr": "alertsieve.experiments.papers.low_fpr:run",
    "emsm": "alertsieve.experiments.papers.emsm:run",
    "originality": "alertsieve.experiments.papers.originality:run",
    "xm-rf": "alertsieve.experiments.papers.xmrf:run",
}


@dataclass(frozen=True)
class Options:
    data: Path
    test: Path | None = None
    # Tables
    label: str | None = None
    normal: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    decimal_comma: bool = False
    # Alert logs
    labels: Path | None = None
    columns: tuple[str, ...] | None = None
    # The filtering unit
    accept: tuple[str, ...] = ()
    unique: bool = False

    folds: int = 10
    seed: int = 0
    progress: Callable[[str], None] = lambda _: None
