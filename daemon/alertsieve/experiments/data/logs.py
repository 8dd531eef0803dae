"""An alert log with a file of labels, as the eight attributes."""

from pathlib import Path

import polars as pl

from alertsieve.errors import UserError
from alertsieve.experiments.data.labelled import Labelled, type_names
from alertsieve.experiments.options import Options
from alertsieve.features.attributes import ATTRIBUTE_NAMES, attributes
from alertsieve.feedback.files.truth_file import read_truth
from alertsieve.files import open_bytes
from alertsieve.formats.base import Chunk, Ending, ReadOptions
from alertsieve.formats.parser import Parser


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
