"""Snort 3's alert_json, which is not always valid JSON."""

import polars as pl

from alertsieve.formats.base import ParseContext
from alertsieve.formats.snort.fields import CORE_FIELDS, draft_of
from alertsieve.formats.values.columns import any_value, beside, nulls
from alertsieve.formats.values.json_objects import decoded, open_objects, plain

CLAIMS = r"^\{"

# Snort escapes nothing in a message, and it alone puts a space before the colon.
_MESSAGE_KEY = '"msg" : "'
_AFTER_MESSAGE = r'"(?:, "[a-z0-9_]+" : (?:[0-9]+|"[^"]*"))* \}$'
_PLAIN_KEYS = [f'"{name}"' for name in CORE_FIELDS if name not in ("msg", "class")]
# Other programs also send JSON to syslog.
_FROM_SNORT = pl.col("prefix").is_null() | pl.col("text").str.contains('"(?:rule|sid)" ?: ?"?[0-9]')


def read(lines: pl.DataFrame, context: ParseContext) -> pl.DataFrame:
    if any_value(lines["prefix"]):
        lines = lines.filter(_FROM_SNORT)
    # The line starts with a comma when the first field does not apply to the packet.
    texts = lines["text"].str.replace(r"^\{ ?,", "{")
    messages = nulls(len(texts))
    if texts.str.contains(_MESSAGE_KEY, literal=True).any():
        texts, messages = _without_messages(texts)
    # Most sensors are set to write few of the fields.
    found = texts.str.extract_many(_PLAIN_KEYS).explode().drop_nulls().unique()
    present = [key.strip('"') for key in found.to_list()]
    taken = open_objects(texts, ("msg", "class", *present))
    fields = beside(
        lines["record"],
        taken["extra"],
        taken.select(plain(pl.col(present))),
        decoded(taken["class"]).alias("class"),
        msg=messages.fill_null(decoded(taken["msg"])),
    )
    return beside(draft_of(fields, context.maps, snort3=True), taken["cause"])


def _without_messages(texts: pl.Series) -> tuple[pl.Series, pl.Series]:
    before, rest = pl.col("field_0"), pl.col("field_1")
    after = pl.col("after")
    parts = texts.str.splitn(_MESSAGE_KEY, 2).struct.unnest()
    parts = parts.with_columns(after=rest.str.extract(_AFTER_MESSAGE, 0)).select(
        text=(before + _MESSAGE_KEY + after).fill_null(texts), message=rest.str.strip_suffix(after)
    )
    return parts["text"], parts["message"]
