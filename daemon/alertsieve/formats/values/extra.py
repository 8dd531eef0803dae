"""Building `extra`. Formats hand over *members*: the text of a JSON object without its braces."""

from collections.abc import Mapping
from typing import Any

import msgspec
import polars as pl

_ENCODER = msgspec.json.Encoder()


def members(values: Mapping[str, Any]) -> str | None:
    """Leaves out None."""
    present = {key: value for key, value in values.items() if value is not None}
    return _ENCODER.encode(present).decode()[1:-1] or None


def members_of_columns(*columns: pl.Expr | str) -> pl.Expr:
    """Leaves out nulls."""
    # A quote inside a JSON string follows a backslash, so the pattern can only match a whole member.
    text = pl.struct(*columns).struct.json_encode()
    present = text.str.replace_all(r'^\{(?:"[a-z0-9_]+":null,?)*|(?:,"[a-z0-9_]+":null)+', "")
    return present.str.strip_suffix("}").replace("", None)


def joined(*parts: pl.Expr | pl.Series | str) -> pl.Expr:
    return pl.concat_str(*parts, separator=",", ignore_nulls=True).replace("", None)
