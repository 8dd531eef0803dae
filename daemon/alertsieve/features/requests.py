"""An HTTP request as a fixed row of numbers: keywords, shape and hashed words."""

import numpy as np
import polars as pl

from alertsieve.features.attributes import stable_hashes
from alertsieve.learn.arrays import Array

PARTS = ("path", "query", "body")
HASH_BUCKETS = 16
WORD = r"[a-z_]{2,}"

# Counted in each part of the lower-case, decoded request.
KEYWORDS = {
    "sql": r"(?-u:\b)(?:select|union|insert|update|delete|drop|from|where|having|order by|group by|and|or"
    r"|like|null|case|when|sleep|waitfor|benchmark|concat|cha?r|cast|information_schema)(?-u:\b)",
    "script": r"</?[a-z]+|(?:java|vb)script:|(?-u:\b)on[a-z]{3,12} ?=|alert\(|eval\(|document\.|&#",
    "shell": r"(?:^|[;|`&\n(]) *(?:cat|ls|dir|id|ping|wget|curl|nc|sh|bash|echo|whoami|uname|netstat)"
    r"(?-u:\b)|/s?bin/|cmd\.exe|powershell|\$\(|system\(",
    "traversal": r"\.\.[/\\]|[/\\]\.\.|etc[/\\]*(?:passwd|shadow)|(?:boot|win)\.ini|web-inf|file:/|c:[/\\]",
    "directory": r"\(\||\(&|\*\)|objectclass|(?-u:\b)(?:cn|uid)=|(?:count|name|position|text|node)\(|::",
    "template": r"<!--#|\$\{|\{\{|<\?|<%|%[nsx]",
    "control": r"[\x00-\x1f\x7f]",
}
# Counted over the whole request.
CHARACTERS = {
    "quotes": "['\"`]",
    "angles": "[<>]",
    "brackets": r"[()\[\]{}]",
    "separators": "[;|]",
    "comments": r"--|/\*|#",
    "slashes": r"[/\\]",
    "dots": r"\.",
    "equals": "=",
    "ampersands": "&",
    "spaces": " ",
    "digits": "[0-9]",
    "non_ascii": r"[^\x00-\x7f]",
}

_COUNTS = (
    *(pl.col(part).str.len_chars().alias(f"{part}_length") for part in PARTS),
    *(
        pl.col(part).str.count_matches(pattern).alias(f"{part}_{name}")
        for part in PARTS
        for name, pattern in KEYWORDS.items()
    ),
    *(
        pl.col("text").str.count_matches(pattern).alias(f"request_{name}")
        for name, pattern in CHARACTERS.items()
    ),
)
REQUEST_FEATURE_NAMES = (
    *(count.meta.output_name() for count in _COUNTS),
    *(f"request_words_{bucket}" for bucket in range(HASH_BUCKETS)),
)

_ESCAPES = {f"%{byte:02x}": chr(byte) for byte in range(256)}


def _decode(text: pl.Expr) -> pl.Expr:
    # Twice, because encoding twice is the commonest way past a filter.
    for _ in range(2):
        text = text.str.to_lowercase().str.replace_many(_ESCAPES)
    return text.str.to_lowercase()


_DECODED = (
    _decode(pl.col("path")),
    *(_decode(pl.col(part).str.replace_all("+", " ", literal=True)) for part in ("query", "body")),
)


def _split(column: str, separator: str, first: str, rest: str) -> pl.Expr:
    return pl.col(column).str.splitn(separator, 2).struct.rename_fields([first, rest]).struct.unnest()


def request_parts(requests: pl.Series) -> pl.DataFrame:
    """The URL-decoded `path`, `query` and `body` in lower case, and all three as `text`."""
    return (
        requests.to_frame("request")
        .lazy()
        .select(_split("request", "\n", "target", "body"))
        .select(_split("target", "?", "path", "query"), "body")
        .fill_null("")
        .select(_DECODED)
        .with_columns(text=pl.concat_str(PARTS, separator=" "))
        .collect()
    )


def request_features(requests: pl.Series) -> Array:
    """One float32 row a request (its target, then a newline and its body). A null gives zeros."""
    features = np.zeros((len(requests), len(REQUEST_FEATURE_NAMES)), dtype=np.float32)
    if requests.null_count() < len(requests):
        present = requests.drop_nulls()
        distinct = present.unique()
        rows = present.replace_strict(distinct, pl.int_range(len(distinct), eager=True)).to_numpy()
        features[requests.is_not_null().to_numpy()] = _features(request_parts(distinct))[rows]
    return features


def _features(parts: pl.DataFrame) -> Array:
    words = parts.select(pl.col("text").str.extract_all(WORD)).with_row_index().explode("text").drop_nulls()
    rows, buckets = words["index"].cast(pl.Int64).to_numpy(), stable_hashes(words["text"]) % HASH_BUCKETS
    cells = rows * HASH_BUCKETS + buckets
    hashed = np.bincount(cells, minlength=len(parts) * HASH_BUCKETS).reshape(-1, HASH_BUCKETS)
    return np.hstack([parts.select(_COUNTS).to_numpy(), hashed], dtype=np.float32)
