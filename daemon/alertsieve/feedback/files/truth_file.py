"""A truth file: a line for each alert of a log, with its attack type or a word for true or false."""

from pathlib import Path

import polars as pl

from alertsieve.errors import UserError
from alertsieve.feedback.files.text_files import in_frames, meaning_of, read_lines, word_of

_SCHEMA = pl.Schema({"line": pl.Int64(), "text": pl.String()})
_TEXT = pl.col("text")
_MEANING = meaning_of(word_of(_TEXT))


def is_false(text: pl.Expr) -> pl.Expr:
    """Return whether a truth says that there was no attack. A dash, for no attack type, does too."""
    word = word_of(text)
    return meaning_of(word).eq_missing(False) | ((word == "") & text.str.contains("-", literal=True))


def read_truth(path: Path, alerts: int) -> pl.DataFrame:
    """Return each alert's `text`, `is_true` and `attack_type`. Blank lines are passed over."""
    parts, count, first_blank = [_SCHEMA.to_frame()], 0, None
    for lines in in_frames(enumerate(map(str.strip, read_lines(path)), 1), _SCHEMA):
        written = lines.filter(_TEXT != "")
        first_blank = first_blank or lines.filter(_TEXT == "")["line"].first()
        # Lines beyond the last alert are only counted, so the log bounds the memory.
        if count < alerts:
            parts.append(written)
        count += written.height
    if not alerts or count != alerts:
        blank = f"; line {first_blank!r} is blank" if first_blank and count < alerts else ""
        raise UserError(
            f"{path} has {count:,} labels for {alerts:,} alerts: "
            f"each alert needs one line, with - or an attack type{blank}"
        )
    is_true = ~is_false(_TEXT)
    return pl.concat(parts).select(
        "text", is_true=is_true, attack_type=pl.when(is_true, _MEANING.is_null()).then(_TEXT)
    )
