"""Logs repeat themselves, so Python reads each distinct value once and polars spreads the answers."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, TypeVar

import polars as pl

from alertsieve.formats.values.frames import any_value

T = TypeVar("T")

# Reading this many values costs less than finding the distinct ones.
_FEW = 64
_REMEMBERED_VALUES = 16_384
_LONGEST_REMEMBERED = 1024


def per_distinct(
    values: pl.Series, read: Callable[[str], tuple[Any, ...]], schema: pl.Schema
) -> pl.DataFrame:
    """One row of `read(value)` for each value; a row of nulls for a null."""
    if len(values) <= _FEW:
        return _table(values, read, schema)
    if not any_value(values):
        return _table(values.clear(), read, schema).clear(len(values))
    distinct = values.unique().drop_nulls()
    places = values.cast(pl.Enum(distinct)).to_physical()
    return _table(distinct, read, schema).select(pl.all().gather(places))


def _table(values: pl.Series, read: Callable[[str], tuple[Any, ...]], schema: pl.Schema) -> pl.DataFrame:
    absent = (None,) * len(schema)
    rows = [absent if value is None else read(value) for value in values.to_list()]
    columns = zip(*rows, strict=True) if rows else [()] * len(schema)
    return pl.DataFrame(
        [pl.Series(name, column, kind) for (name, kind), column in zip(schema.items(), columns, strict=True)]
    )


def cached(read: Callable[[str], T]) -> Callable[[str], T]:
    """Cache a pure function of text. Long values are not kept, which bounds the cache in bytes too."""
    cached = lru_cache(_REMEMBERED_VALUES)(read)
    return lambda text: cached(text) if len(text) <= _LONGEST_REMEMBERED else read(text)
