"""Labels that look wrong."""

from dataclasses import dataclass

import polars as pl

from alertsieve.alerts import DST_END, SRC_END
from alertsieve.training.calibration import Calibration
from alertsieve.training.fitting import BUSY_ALERTS

# A busy group's peers are its signature's other busy groups.
MIN_PEERS = 3
LOOKS_TRUE = 0.95


@dataclass(frozen=True)
class Suspect:
    group_id: int
    label: str
    alerts: int
    signature: str
    src: str
    dst: str
    why: str


def _groups(examples: pl.DataFrame, *more: pl.Expr) -> pl.DataFrame:
    return examples.group_by("group_id").agg(
        pl.first("signature_key"),
        SRC_END.first(),
        DST_END.first(),
        *more,
        signature=pl.coalesce("signature", "signature_key").first(),
        all_true=pl.col("is_true").all(),
        all_false=~pl.col("is_true").any(),
        alerts=pl.sum("stands_for"),
    )


def _listed(groups: pl.DataFrame, label: str, why: str) -> list[Suspect]:
    largest_first = groups.sort("alerts", "group_id", descending=[True, False])
    rows = largest_first.select("group_id", "alerts", "signature", "src", "dst")
    return [Suspect(**row, label=label, why=why) for row in rows.iter_rows(named=True)]


def outvoted(examples: pl.DataFrame) -> list[Suspect]:
    """Busy groups labelled true against their peers, from a source that no other label accuses.

    One such slip would use up the whole miss budget, so training leaves them out.
    """
    groups = _groups(examples)
    ends = groups.filter(~pl.col("all_false")).unpivot(["src", "dst"])["value"]
    accused = ends.filter(ends != "")
    false_peers = pl.col("all_false").sum().over("signature_key")
    other_peers = (~pl.col("all_false")).sum().over("signature_key")
    suspects = groups.filter(pl.col("alerts") >= BUSY_ALERTS).filter(
        "all_true",
        false_peers >= MIN_PEERS,
        false_peers >= 2 * other_peers,
        ~pl.col("src").is_in(accused.filter(accused.is_duplicated()).implode()),
    )
    return _listed(
        suspects, "true-positive", "most busy groups of this signature are false; left out of training"
    )


def contradicted(calibration: Calibration) -> list[Suspect]:
    """Groups whose every held-out alert the model puts on the other side."""
    if calibration.threshold is None:
        return []
    groups = _groups(calibration.held_out, pl.max("score").alias("highest"), pl.min("score").alias("lowest"))
    harmless = groups.filter("all_true", pl.col("highest") < calibration.threshold)
    attacks = groups.filter("all_false", pl.col("lowest") >= LOOKS_TRUE)
    return [
        *_listed(harmless, "true-positive", "it scores as harmless"),
        *_listed(attacks, "false-positive", "it scores as an attack"),
    ]
