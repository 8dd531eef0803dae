"""Small frame operations that skip the query engine, whose cost per call dominates on a live log."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

Numbers = NDArray[np.int64]


def beside(*parts: pl.DataFrame | pl.Series, **named: pl.Series) -> pl.DataFrame:
    """Columns side by side. A later column replaces an earlier one of the same name."""
    columns: dict[str, pl.Series] = {}
    for part in parts:
        for column in part.get_columns() if isinstance(part, pl.DataFrame) else [part]:
            columns[column.name] = column
    columns |= {name: column.alias(name) for name, column in named.items()}
    return pl.DataFrame(list(columns.values()))


def nulls(count: int) -> pl.Series:
    return pl.Series([None], dtype=pl.String).new_from_index(0, count)


def spread(values: pl.Series, rows: Numbers, count: int) -> pl.Series:
    """A column of `count` rows that has `values` at `rows`, which ascend, and nulls elsewhere."""
    if len(rows) == count:
        return values
    places = np.full(count, len(rows))
    places[rows] = np.arange(len(rows))
    return values.clone().append(pl.Series([None], dtype=values.dtype))[places]


def any_value(column: pl.Series) -> bool:
    return column.null_count() < len(column)


def split_lines(data: bytes) -> pl.Series:
    lines: pl.Series = pl.Series([data.decode(errors="replace")]).str.split("\n")[0]
    return lines
