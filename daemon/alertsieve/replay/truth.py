"""Alerts with their truth, for `replay`: from a log and a file of labels, or from a labelled database."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from alertsieve.errors import UserError
from alertsieve.feedback.files.truth_file import read_truth
from alertsieve.tail.piece import Watch
from alertsieve.tail.reader import Reader
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter


def from_log(watches: Sequence[Watch], labels: Path) -> pl.DataFrame:
    """Return a log's alerts. Line n of `labels` is the truth for alert n: `-`, or its attack type."""
    with closing(Reader(watches, None)) as reader:
        batches = [piece.parsed.alerts.with_columns(sensor=pl.lit(piece.sensor)) for piece in reader.pieces()]
        for problem in reader.problems():
            raise UserError(f"{problem.path}: {problem.message}")
    truth = read_truth(labels, sum(batch.height for batch in batches))
    return pl.concat(batches).hstack(truth.select("is_true", "attack_type"))


def from_database(database: Database, match: Filter) -> pl.DataFrame:
    """Return the stored alerts, unlabelled ones too, since they are the context of the others."""
    columns = ["id", "sensor", "is_true", "attack_type", *selection.BATCH_COLUMNS]
    with database.read() as connection:
        batches = list(selection.alert_batches(connection, match, columns))
    if not any(batch["is_true"].count() for batch in batches):
        raise UserError("there are no labelled alerts to replay: label some, or give a log and --labels")
    return pl.concat(batches).drop("id")
