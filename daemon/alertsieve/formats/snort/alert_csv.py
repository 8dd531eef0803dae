"""Snort's alert_csv. The operator chooses the columns, and the file does not say which they are."""

import re

import polars as pl

from alertsieve.formats.base import ParseContext
from alertsieve.formats.snort.csv_layouts import DEFAULT_LAYOUTS, NUMERIC_FIELDS, SNORT3_NAMES, header_columns
from alertsieve.formats.snort.fields import CORE_FIELDS, draft_of
from alertsieve.formats.snort.syslog import ALERT_TRACES
from alertsieve.formats.timestamps.stamps import SNORT_STAMP
from alertsieve.formats.values.columns import any_value, beside, members_of_columns, nulls

CLAIMS = r"[,;|\t]"

# Holds the place of a message that has separators or quotes in it. Lines never contain a NUL.
_AWKWARD = "\0"
_NOT_FOREIGN = f"{SNORT_STAMP}|{ALERT_TRACES}"
_HEADER = r'^(?:[A-Za-z][0-9]{0,2}|[_" ,;|\t#.()/-])*$'


def read(lines: pl.DataFrame, context: ParseContext) -> pl.DataFrame:
    if any_value(lines["prefix"]):
        lines = lines.filter(pl.col("prefix").is_null() | pl.col("text").str.contains(_NOT_FOREIGN))
    is_header = lines["text"].str.contains(_HEADER)
    named_from = 0
    if is_header.any():
        headers, lines = lines.filter(is_header), lines.filter(~is_header)
        for record, text in headers.select("record", "text").iter_rows():
            if "columns" not in context.state and (names := header_columns(text)):
                context.state["columns"], named_from = list(names), record
    columns = context.columns or tuple(context.state.get("columns", ()))
    lines = lines.with_columns(
        separator=pl.col("text").str.extract(CLAIMS, 0),
        named=pl.col("record") >= (0 if context.columns else named_from),
    )
    drafts = [lines.select("record").clear()]
    for (separator, named), alike in lines.partition_by("separator", "named", as_dict=True).items():
        split = _split(alike, separator)
        counts = [len(columns)] if named and columns else list(DEFAULT_LAYOUTS)
        for count in set(counts) & set(split["count"].unique().to_list()):
            layout = columns if named and columns else DEFAULT_LAYOUTS[count]
            drafts.append(_draft(split.filter(pl.col("count") == count), separator, layout, context))
        misfits = split.filter(~pl.col("count").is_in(counts))
        if len(misfits):
            drafts.append(misfits.select("record", cause=_miscount(counts if named and columns else [])))
    return pl.concat(drafts, how="diagonal")


def _miscount(expected: list[int]) -> pl.Expr:
    if expected:
        return pl.format(f"{{}} columns where {expected[0]} are named", "count")
    advice = pl.format("{} columns match no default CSV layout: name them with --columns", "count")
    unknown = pl.lit("not an alert in any known format")
    return pl.when(pl.col("text").str.contains(SNORT_STAMP)).then(advice).otherwise(unknown)


def _split(lines: pl.DataFrame, separator: str) -> pl.DataFrame:
    """Set aside the message where it would get in the way of splitting, and count the columns.

    Snort 3 escapes nothing, so the message is what lies between the plain fields at either end.
    """
    mark = re.escape(separator).replace("\\\t", r"\t")
    plain = rf'(?: *"[^"\\{mark}]*" *|[^"{mark}]*)'
    text = pl.col("text")
    rest = lines.select((text + separator).str.replace(f"^(?:{plain}{mark})*", "")).to_series()
    lines = beside(lines, awkward=nulls(len(lines)))
    if (rest != "").any():
        remainder = pl.lit(rest).str.strip_suffix(separator)
        message = remainder.str.replace(f"(?:{mark}{plain})*$", "")
        without = text.str.strip_suffix(remainder) + _AWKWARD + remainder.str.strip_prefix(message)
        lines = lines.with_columns(
            text=pl.when(remainder != "").then(without).otherwise(text),
            awkward=pl.when(remainder != "").then(message.str.strip_chars(" ")),
        )
    return lines.with_columns(count=text.str.count_matches(separator, literal=True) + 1)


def _draft(
    lines: pl.DataFrame, separator: str, layout: tuple[str, ...], context: ParseContext
) -> pl.DataFrame:
    cells = lines["text"].str.split_exact(separator, len(layout) - 1).struct.unnest()
    named = {name: cell for column, cell in zip(layout, cells, strict=True) if (name := SNORT3_NAMES[column])}
    # Snort 2 has names of its own, and ends its time with a space.
    snort3: pl.Series | bool = all(SNORT3_NAMES[column] in (column, None) for column in layout)
    if snort3 and "timestamp" in named:
        snort3 = ~named["timestamp"].str.contains('[0-9] "?$')
    fields = beside(**named).select(pl.all().str.strip_chars(' "').replace("", None))

    misquoted = lines["awkward"].is_not_null()
    if "msg" in named and misquoted.any():
        misquoted &= fields["msg"].ne_missing(_AWKWARD)
        fields = fields.with_columns(msg=pl.coalesce(_unquoted(lines["awkward"], snort3), "msg"))
    others = [
        pl.col(name).cast(pl.Int64, strict=False) if name in NUMERIC_FIELDS else pl.col(name)
        for name in named
        if name not in CORE_FIELDS
    ]
    fields = fields.select(
        lines["record"],
        *(name for name in named if name in CORE_FIELDS),
        extra=members_of_columns(*others) if others else pl.lit(None, pl.String),
    )
    causes = (
        nulls(len(lines)).set(misquoted, "a quote is out of place") if misquoted.any() else nulls(len(lines))
    )
    return beside(draft_of(fields, context.maps, snort3), cause=causes)


def _unquoted(messages: pl.Series, snort3: pl.Series | bool) -> pl.Expr:
    """Unquote messages. Snort 2 escapes with a backslash, a spreadsheet doubles quotes, Snort 3 neither."""
    inner = pl.lit(messages).str.strip_prefix('"').str.strip_suffix('"')
    unescaped = inner.str.replace_many({'\\"': '"', "\\\\": "\\", '""': '"'})
    return pl.when(snort3).then(inner).otherwise(unescaped)
