"""Alert batches as one JSON object a line."""

import polars as pl

from alertsieve.text import UNSAFE

# JSON escapes the others itself.
_ESCAPES = {chr(code): f"\\u{code:04x}" for code in UNSAFE if code >= 0x20}


def iso_time(name: str) -> pl.Expr:
    return pl.col(name).cast(pl.Datetime("us")).dt.to_string("%Y-%m-%dT%H:%M:%S%.6fZ")


def json_lines(rows: pl.DataFrame) -> bytes:
    """Encode rows. `time` becomes ISO 8601, and `extra`, which holds JSON text, an object."""
    if rows.is_empty():
        return b""
    fields = pl.struct(iso_time(name) if name == "time" else name for name in rows.columns if name != "extra")
    line = pl.concat_str(
        fields.struct.json_encode().str.strip_suffix("}"),
        pl.lit(',"extra":'),
        pl.col("extra").fill_null("null"),
        pl.lit("}\n"),
    )
    data: bytes = rows.select(line.str.replace_many(_ESCAPES).str.join().cast(pl.Binary)).item()
    return data
