"""Labels from a CSV file with the columns id, label and, optionally, attack_type."""

import csv
import io
import itertools
import re
from pathlib import Path

import polars as pl

from alertsieve.errors import UserError
from alertsieve.feedback.text_files import read_text

SEPARATORS = (",", ";", "\t", "|", " ")
# How far down a title may push the header.
HEADER_LINES = 50
_NAMES = {"id": "id", "alertid": "id", "label": "label", "attacktype": "attack_type", "type": "attack_type"}
_LABELS = {
    **dict.fromkeys(("truepositive", "tp", "true", "1", "yes"), True),
    **dict.fromkeys(("falsepositive", "fp", "false", "0", "no"), False),
}
_DECORATION = r"[\s_'\"#-]"


def read_labels(path: Path) -> pl.DataFrame:
    """The columns `id`, `is_true` and `attack_type`. Rows whose label is blank are left out."""
    lines = io.StringIO(read_text(path), newline=None).readlines()
    start, separator, places = _layout(path, lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    padding = [""] * (max(places.values()) + 1)
    id_at, label_at, type_at = places["id"], places["label"], places.get("attack_type", -1)
    try:
        cells = [
            (reader.line_num + start, row[id_at], row[label_at], row[type_at])
            for row in (row + padding for row in reader)
        ]
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num + start}: {error}") from None
    schema = {"line": pl.Int64, "id_text": pl.String, "label": pl.String, "attack_type": pl.String}
    rows = (
        pl.DataFrame(cells, schema=schema, orient="row")
        .with_columns(pl.col(pl.String).str.strip_chars())
        .with_columns(word=pl.col("label").str.to_lowercase().str.replace_all(_DECORATION, ""))
        .filter(pl.col("label") != "", pl.col("word") != "label")
        .with_columns(
            id=pl.col("id_text").str.extract(r"^'?([0-9]{1,18})(?:[.,]0{1,2})?$").cast(pl.Int64),
            is_true=pl.col("word").replace_strict(_LABELS, default=None, return_dtype=pl.Boolean),
        )
        .with_columns(
            attack_type=pl.when("is_true", ~pl.col("attack_type").is_in(["", "-"])).then("attack_type")
        )
    )
    distinct = rows.unique(["id", "is_true", "attack_type"], keep="first", maintain_order=True)
    for wrong, complaint in (
        (pl.col("id").is_null(), "{id_text!r} is not an alert id"),
        (pl.col("is_true").is_null(), "the label {label!r} is neither true-positive nor false-positive"),
        (~pl.col("id").is_first_distinct(), "alert {id} has another label or type on an earlier line"),
    ):
        if (found := distinct.filter(wrong)).height:
            row = found.row(0, named=True)
            raise UserError(f"{path}, line {row['line']}: {complaint.format(**row)}; nothing was labelled")
    if distinct.is_empty():
        raise UserError(f"{path} holds no labels")
    return distinct.select("id", "is_true", "attack_type")


def _layout(path: Path, lines: list[str]) -> tuple[int, str, dict[str, int]]:
    """The first line of data, the separator, and each column's place."""
    for (number, line), separator in itertools.product(enumerate(lines[:HEADER_LINES]), SEPARATORS):
        cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
        words = [re.sub(_DECORATION, "", cell.lower()) for cell in cells]
        places = {_NAMES[word]: place for place, word in reversed(list(enumerate(words))) if word in _NAMES}
        if {"id", "label"} <= places.keys():
            return number + 1, separator, places
        if len(words) >= 2 and words[0].isdigit() and words[1] in _LABELS:
            if any(re.match(r"\W*\d", earlier) for earlier in lines[:number]):
                break  # Those are rows too, and would be dropped as a title.
            return number, separator, {"id": 0, "label": 1, "attack_type": 2}
    raise UserError(f"{path} needs a header row that names the columns id and label")
