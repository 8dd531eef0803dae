"""Helpers that build a draft's columns.

The small frame operations skip the query engine, whose cost per call dominates on a live log.
Formats hand over `extra` as *members*: the text of a JSON object without its braces.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, TypeVar

import msgspec
import numpy as np
import polars as pl
from numpy.typing import NDArray

T = TypeVar("T")
Numbers = NDArray[np.int64]

# Reading this many values costs less than finding the distinct ones.
_FEW = 64
_CACHED_VALUES = 16_384
_LONGEST_CACHED = 1024
_TEXT = pl.Schema({"text": pl.String()})
_ENCODER = msgspec.json.Encoder()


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


def per_distinct(
    values: pl.Series, read: Callable[[str], tuple[Any, ...]], schema: pl.Schema
) -> pl.DataFrame:
    """Return a row of `read(value)` for each value, and a row of nulls for a null.

    Logs repeat themselves, so Python reads each distinct value once and polars spreads the answers.
    """
    if len(values) <= _FEW:
        return _table(values, read, schema)
    if not any_value(values):
        return _table(values.clear(), read, schema).clear(len(values))
    distinct = values.unique().drop_nulls()
    places = values.cast(pl.Enum(distinct)).to_physical()
    return _table(distinct, read, schema).select(pl.all().gather(places))


def respell(texts: pl.Series, read: Callable[[str], str | None]) -> pl.Series:
    """Return `read(text)` for each text, reading each distinct one once."""
    return per_distinct(texts, lambda text: (read(text),), _TEXT).to_series().alias(texts.name)


def _table(values: pl.Series, read: Callable[[str], tuple[Any, ...]], schema: pl.Schema) -> pl.DataFrame:
    absent = (None,) * len(schema)
    rows = [absent if value is None else read(value) for value in values.to_list()]
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pl.DataFrame(
        [pl.Series(name, column, kind) for (name, kind), column in zip(schema.items(), columns, strict=True)]
    )


def cached(read: Callable[[str], T]) -> Callable[[str], T]:
    """Cache a pure function of text. Long values are not kept, which bounds the cache in bytes too."""
    from_cache = lru_cache(_CACHED_VALUES)(read)
    return lambda text: from_cache(text) if len(text) <= _LONGEST_CACHED else read(text)


def members(values: Mapping[str, Any]) -> str | None:
    """Return the values that are not None, as members."""
    present = {key: value for key, value in values.items() if value is not None}
    return _ENCODER.encode(present).decode()[1:-1] or None


def members_of_columns(*columns: pl.Expr | str) -> pl.Expr:
    """Return each row's values that are not null, as members."""
    # A quote inside a JSON string follows a backslash, so the pattern can only match a whole member.
    text = pl.struct(*columns).struct.json_encode()
    present = text.str.replace_all(r'^\{(?:"[a-z0-9_]+":null,?)*|(?:,"[a-z0-9_]+":null)+', "")
    return present.str.strip_suffix("}").replace("", None)


def joined(*parts: pl.Expr | pl.Series | str) -> pl.Expr:
    """Return several columns of members as one."""
    return pl.concat_str(*parts, separator=",", ignore_nulls=True).replace("", None)
