"""Labels from a CSV file with the columns id, label and, optionally, attack_type."""

import csv
import itertools
import re
from collections.abc import Iterator
from pathlib import Path

import polars as pl

from alertsieve.errors import UserError
from alertsieve.feedback.files.text_files import (
    DECORATION,
    MEANINGS,
    in_frames,
    meaning_of,
    read_lines,
    word_of,
)

SEPARATORS = (",", ";", "\t", "|", " ")
# How far down a title may push the header.
HEADER_LINES = 50
_NAMES = {"id": "id", "alertid": "id", "label": "label", "attacktype": "attack_type", "type": "attack_type"}
# Far more, and far longer, than any list of attacks has.
MOST_TYPES, LONGEST_CELL = 10_000, 1000

_CELLS = pl.Schema({"line": pl.UInt32(), "id_text": pl.String(), "label": pl.String(), "type": pl.String()})
_LABEL = ("id", "is_true", "attack_type")


def read_labels(path: Path) -> pl.DataFrame:
    """The columns `id`, `is_true` and `attack_type`. Rows whose label is blank are left out."""
    parts: list[pl.DataFrame] = []
    # Types are kept as numbers until the end, which halves the memory.
    codes: dict[str, int] = {}
    for cells in in_frames(_cells(path), _CELLS):
        rows = _labels(path, cells)
        for name in rows["attack_type"].drop_nulls().unique():
            codes.setdefault(name, len(codes))
        if len(codes) > MOST_TYPES:
            raise UserError(f"{path} names more than {MOST_TYPES:,} attack types; nothing was labelled")
        parts.append(
            rows.with_columns(pl.col("attack_type").cast(pl.Enum(list(codes))).to_physical().cast(pl.UInt16))
        )
    if not sum(map(len, parts)):
        raise UserError(f"{path} holds no labels")
    rows = pl.concat(parts).sort("id", maintain_order=True)
    is_repeat = pl.col("id").eq_missing(pl.col("id").shift())
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(name).shift()) for name in _LABEL[1:])
    _refuse(path, rows, is_repeat & differs, "alert {id} has another label or type on an earlier line")
    rows = rows.filter(~is_repeat)
    return rows.select(
        "id", "is_true", attack_type=pl.Series(list(codes), dtype=pl.String).gather(rows["attack_type"])
    )


def _cells(path: Path) -> Iterator[tuple[int, str, str, str]]:
    lines = read_lines(path)
    top = list(itertools.islice(lines, HEADER_LINES))
    start, separator, places = _layout(path, top)
    reader = csv.reader(
        itertools.chain(top[start:], lines), delimiter=separator, skipinitialspace=True, strict=True
    )
    padding = [""] * (max(places.values()) + 1)
    id_at, label_at, type_at = places["id"], places["label"], places.get("attack_type", -1)
    try:
        for row in reader:
            row += padding
            id_text, label, attack_type = row[id_at], row[label_at], row[type_at]
            if label:
                if len(id_text) + len(label) + len(attack_type) > LONGEST_CELL:
                    raise csv.Error(f"the id, label and type take more than {LONGEST_CELL:,} characters")
                yield reader.line_num + start, id_text, label, attack_type
    except csv.Error as error:
        raise UserError(f"{path}, line {reader.line_num + start}: {error}") from None


def _labels(path: Path, cells: pl.DataFrame) -> pl.DataFrame:
    rows = (
        cells.unique(["id_text", "label", "type"], keep="first", maintain_order=True)
        .with_columns(pl.col(pl.String).str.strip_chars())
        .with_columns(word=word_of(pl.col("label")))
        .filter(pl.col("label") != "", pl.col("word") != "label")
        .with_columns(
            id=pl.col("id_text").str.extract(r"^'?([0-9]{1,18})(?:[.,]0{1,2})?$").cast(pl.Int64),
            is_true=meaning_of(pl.col("word")),
        )
        .with_columns(attack_type=pl.when("is_true", ~pl.col("type").is_in(["", "-"])).then("type"))
    )
    _refuse(path, rows, pl.col("id").is_null(), "{id_text!r} is not an alert id")
    complaint = "the label {label!r} is neither true-positive nor false-positive"
    _refuse(path, rows, pl.col("is_true").is_null(), complaint)
    return rows.select("line", *_LABEL)


def _refuse(path: Path, rows: pl.DataFrame, is_wrong: pl.Expr, complaint: str) -> None:
    if (found := rows.filter(is_wrong)).height:
        row = found.sort("line").row(0, named=True)
        raise UserError(f"{path}, line {row['line']}: {complaint.format(**row)}; nothing was labelled")


def _layout(path: Path, lines: list[str]) -> tuple[int, str, dict[str, int]]:
    """The first line of data, the separator, and each column's place."""
    for (number, line), separator in itertools.product(enumerate(lines), SEPARATORS):
        cells = next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
        words = [re.sub(DECORATION, "", cell.lower()) for cell in cells]
        places = {_NAMES[word]: place for place, word in reversed(list(enumerate(words))) if word in _NAMES}
        if {"id", "label"} <= places.keys():
            return number + 1, separator, places
        if len(words) >= 2 and words[0].isdigit() and words[1] in MEANINGS:
            if any(re.match(r"\W*\d", earlier) for earlier in lines[:number]):
                break  # Those are rows too, and would be dropped as a title.
            return number, separator, {"id": 0, "label": 1, "attack_type": 2}
    raise UserError(f"{path} needs a header row that names the columns id and label")
