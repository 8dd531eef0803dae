"""Alerts with their truth, for `replay`: from a log and a file of labels, or from a labelled database."""

from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

import polars as pl

from alertsieve.errors import UserError
from alertsieve.feedback.files.truth_file import read_truth
from alertsieve.tail.batch import Watch
from alertsieve.tail.reader import Reader
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter


def from_log(watches: Sequence[Watch], labels: Path) -> pl.DataFrame:
    """Return a log's alerts. Line n of `labels` is the truth for alert n: `-`, or its attack type."""
    with closing(Reader(watches, None)) as reader:
        parts = [batch.parsed.alerts.with_columns(sensor=pl.lit(batch.sensor)) for batch in reader.batches()]
        for problem in reader.problems():
            raise UserError(f"{problem.path}: {problem.message}")
    truth = read_truth(labels, sum(part.height for part in parts))
    return pl.concat(parts).hstack(truth.select("is_true", "attack_type"))


def from_database(database: Database, match: Filter) -> pl.DataFrame:
    """Return the stored alerts, unlabelled ones too, since they are the context of the others."""
    columns = ["id", "sensor", "is_true", "attack_type", *selection.BATCH_COLUMNS]
    with database.read() as connection:
        parts = list(selection.alert_batches(connection, match, columns))
    if not any(part["is_true"].count() for part in parts):
        raise UserError("there are no labelled alerts to replay: label some, or give a log and --labels")
    return pl.concat(parts).drop("id")
