"""A CSV file as a table of text, and its columns of numbers as numbers."""

import csv
import io
from collections.abc import Sequence
from pathlib import Path

import polars as pl

from alertsieve.errors import UserError
from alertsieve.experiments.options import Options
from alertsieve.files import open_text

SEPARATORS = ",;\t|"
# Where each row came from, for error messages.
PLACE = "\0place"
NO_NUMBER = ["", "-", "?", "na", "n/a", "#n/a", "nan", "null", "none", "inf", "-inf", "infinity", "-infinity"]
# A number as spreadsheets dress it. An IPv4 address has one dot too many.
DRESSED_NUMBER = (
    r"^[-+('\u{2212}]?\p{Sc}?\s?\d+(?:[,'\s]\d+)*(?:\.\d+){0,2}(?:,\d+)?(?:e[-+]?\d+)?\s?[%\p{Sc})-]?$"
)
MAX_CELL = 2**30


def read_records(path: Path) -> list[tuple[int, list[str]]]:
    """Each record that is not blank, with the number of its last line."""
    with open_text(path, newline="") as file:
        text = file.read()
    first_line = text.lstrip()[:65536].partition("\n")[0]
    csv.field_size_limit(MAX_CELL)
    separator = max(SEPARATORS, key=first_line.count)
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    records = [(reader.line_num, cells) for cells in reader if "".join(cells).strip()]
    if len(records) < 2:
        raise UserError(f"{path} has no rows; a table is a line of column names, then a line a row")
    return records


def column_name(text: str) -> str:
    return text.strip().lower()


def text_table(path: Path, header: Sequence[str], records: Sequence[tuple[int, list[str]]]) -> pl.DataFrame:
    """Return the cells as columns of text, less those without a name, such as a saved index."""
    names = [column_name(name) for name in header]
    for line, cells in records:
        if len(cells) != len(names):
            raise UserError(
                f"{path}, line {line}: {len(cells)} cells, but the first line names {len(names)} columns; "
                "the column names must come first, with only rows below them"
            )
    for name in names:
        if name and names.count(name) > 1:
            raise UserError(f"{path}: two columns are called {name!r}; rename one")
    rows = [(line, cells) for line, cells in records if cells != header]
    columns = {name: [cells[place] for _, cells in rows] for place, name in enumerate(names) if name}
    columns[PLACE] = [f"{path}, line {line}" for line, _ in rows]
    return pl.DataFrame(
        [pl.Series(name, cells, pl.String).str.strip_chars() for name, cells in columns.items()]
    )


def typed(column: pl.Series, places: pl.Series, options: Options) -> pl.Series:
    """Numbers if every value is one, text if few are, and an error for what lies between."""
    if column.name in map(column_name, options.categorical):
        return column
    text = column.str.to_lowercase()
    present = ~text.is_in(NO_NUMBER)
    plain = text.str.replace_many({",": ".", ".": ","}) if options.decimal_comma else text
    # Models work in float32, so what overflows it is no number to them.
    numbers = plain.cast(pl.Float64, strict=False).set(~present, None)
    unread = present & ~numbers.cast(pl.Float32).is_finite().fill_null(False)
    if not unread.any():
        return numbers
    if (present & (~unread | text.str.contains(DRESSED_NUMBER))).sum() <= present.sum() / 2:
        return column
    row = unread.arg_true()[0]
    raise UserError(
        f"{places[row]}: {column[row]!r} in column {column.name!r} is not a plain number; correct it, or use "
        f"--decimal-comma, --categorical {column.name!r} or --drop {column.name!r}"
    )
