"""Labelled tables, from CSV files or from an alert log with a file of labels."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
import polars as pl

from alertsieve.errors import UserError
from alertsieve.experiments.data import public_tables
from alertsieve.experiments.data.cells import PLACE, column_name, read_records, text_table, typed
from alertsieve.experiments.data.labelled import Labelled, type_names
from alertsieve.experiments.options import Options
from alertsieve.features.attributes import ATTRIBUTE_NAMES, attributes
from alertsieve.feedback.files.truth_file import read_truth
from alertsieve.files import open_bytes
from alertsieve.formats.base import Chunk, Ending, ReadOptions
from alertsieve.formats.parser import Parser

# The first of these that a row fills is its label.
LABEL_COLUMNS = ("attack_type", "attack_cat", "label", "class")
VERDICT_COLUMNS = ("verdict", "score", "reason", "predicted_type", "original")
# These would give the label away.
NEVER_FEATURES = (*LABEL_COLUMNS, *VERDICT_COLUMNS, "id", "difficulty")


def read_tables(options: Options, text_columns: Collection[str] = ()) -> tuple[Labelled, Labelled | None]:
    """The filtered data, and the separate test data if there is any."""
    data, test = options.data, options.test
    if data.is_dir() and (files := public_tables.nsl_kdd_files(data)):
        data, test = files[0], test or files[1]
    training = _read(data)
    # Typed together, so that a column is of one kind in both.
    table = training if test is None else _stacked({data: training, test: _read(test)})
    rows = _labelled(table, options, text_columns)
    is_test = np.arange(len(rows)) >= len(training)
    if test is None:
        return rows.filtered(options), None
    return rows[~is_test].filtered(options), rows[is_test].accepting(options.accept)


def read_table(options: Options) -> Labelled:
    """The filtered data, for an experiment that makes its own folds."""
    if options.test is not None:
        raise UserError("this experiment splits --data itself, and takes no --test")
    return read_tables(options)[0]


def _read(path: Path) -> pl.DataFrame:
    if path.is_dir():
        files = sorted([*path.glob("*.csv"), *path.glob("*.csv.gz")])
        if not files:
            raise UserError(f"{path} has no .csv or .csv.gz files")
        return _stacked({file: _read(file) for file in files})
    records = read_records(path)
    if public_tables.is_nsl_kdd_row(records[0][1]):
        return text_table(path, public_tables.NSL_KDD_HEADER, records)
    return text_table(path, records[0][1], records[1:])


def _stacked(tables: dict[Path, pl.DataFrame]) -> pl.DataFrame:
    first_path, first = next(iter(tables.items()))
    for path, table in tables.items():
        if differing := set(table.columns) ^ set(first.columns):
            raise UserError(
                f"{path} and {first_path} differ in their columns: only one has {min(differing)!r}"
            )
    return pl.concat(table.select(first.columns) for table in tables.values())


def _labelled(table: pl.DataFrame, options: Options, text_columns: Collection[str]) -> Labelled:
    names = [name for name in table.columns if name != PLACE]
    label = [column_name(options.label)] if options.label else []
    dropped = [column_name(name) for name in options.drop]
    for name in (*label, *dropped, *map(column_name, options.categorical)):
        if name not in names:
            raise UserError(f"there is no column {name!r}; the columns are {', '.join(names)}")
    label = label or [name for name in LABEL_COLUMNS if name in names]
    if not label:
        raise UserError(
            f"{options.data} has no label column; name one with --label. "
            f"Its first line gives the columns as: {', '.join(names)[:300]}"
        )
    labels = pl.select(pl.coalesce(table[name].replace("", None) for name in label)).to_series()
    if labels.has_nulls():
        raise UserError(
            f"{table[PLACE].filter(labels.is_null())[0]}: the row has no label; add one or remove it"
        )
    features = [
        table[name] if name in text_columns else typed(table[name], table[PLACE], options)
        for name in names
        if name not in (*NEVER_FEATURES, *label, *dropped)
    ]
    if not features:
        raise UserError(f"{options.data} has labels but no other columns to learn from")
    return Labelled(pl.DataFrame(features), type_names(labels, options))


def labels_beside(log: Path) -> Path | None:
    """NAME.labels, or NAME.labels.gz, for the log NAME.csv or NAME.csv.gz."""
    name = Path(log.name.removesuffix(".gz")).stem
    candidates = (log.parent / f"{name}.labels", log.parent / f"{name}.labels.gz")
    return next((path for path in candidates if path.is_file()), None)


def read_log(labels_path: Path, options: Options) -> Labelled:
    """Return the log's alerts in time order. Line n of the labels is the truth for alert n."""
    parser = Parser(ReadOptions(timezone="UTC", columns=options.columns))
    with open_bytes(options.data) as file:
        data = file.read()
    parsed = parser.parse(Chunk(data, 0, Ending.CLOSED, options.data.stat().st_mtime), {})
    if parsed.rejects:
        reject = parsed.rejects[0]
        raise UserError(f"{options.data}: the record at byte {reject.offset} cannot be read: {reject.cause}")
    labels = read_truth(labels_path, len(parsed.alerts))["text"]
    features = pl.DataFrame(attributes(parsed.alerts), list(ATTRIBUTE_NAMES), orient="row").fill_nan(None)
    in_time = parsed.alerts["time"].to_numpy().argsort(kind="stable")
    return Labelled(features, type_names(labels, options))[in_time].filtered(options)
