"""What an alert is about beyond its hosts: its service, action, severity, names and request."""

import polars as pl

from alertsieve.digests import row_digests
from alertsieve.features.requests import KEYWORDS, request_parts
from alertsieve_db.schema.decisions import Part

COLUMNS = ("src_port", "dst_port", "priority", "request", "extra")
# Systems choose a client's port from here up, so these ports name no service.
EPHEMERAL = 32768
FIRST_REGISTERED = 1024


def _member(keys: str) -> pl.Expr:
    """The first text in `extra` under one of the keys, at any depth. A quote inside a text is escaped."""
    return pl.col("extra").str.extract(rf'[{{,] ?"(?:{keys})" ?: ?"((?:[^"\\]|\\.)*)"').str.to_lowercase()


def _shape(text: pl.Expr) -> pl.Expr:
    """The text with every number, hash and UUID made alike."""
    return text.str.replace_all(r"[0-9a-f]{8}[0-9a-f-]{8,}|[0-9]+", "0")


_LOWER = pl.min_horizontal("src_port", "dst_port")
# Older systems and NAT take any port from 1024 for a client, so between two such the lower means nothing.
_SERVICE = (
    pl.when(_LOWER >= FIRST_REGISTERED, pl.col("dst_port") < EPHEMERAL)
    .then("dst_port")
    .otherwise(_LOWER.clip(upper_bound=EPHEMERAL))
)
_NUMBERS = {
    Part.PORT: pl.when(_SERVICE < FIRST_REGISTERED).then(_SERVICE),
    Part.HIGH_PORT: pl.when(_SERVICE >= FIRST_REGISTERED).then(_SERVICE),
    Part.PRIORITY: pl.col("priority"),
    # Every alert has this part. What only would have been blocked was allowed.
    Part.BLOCKED: _member("action|act|deviceAction")
    .str.contains("^(?:force_)?(?:block|s?drop|den[iy]|reject|reset|quarantin|prevent)")
    .fill_null(value=False),
}
_NAMES = {
    Part.HOST: _member("hostname|http_host"),
    Part.DNS_NAME: _member("rrname|destinationDnsDomain").str.strip_suffix("."),
    Part.TLS_NAME: _member("sni"),
    Part.FILE: _shape(_member("filename|fname|fileName|attachment_name")),
}
# A proxy, and CEF, give the whole URL.
_ORIGIN = r"^[a-z]+://([^/]*)"
_PARAMETERS = pl.col("query").str.extract_all("[^&]+")
_OF_REQUEST = {
    Part.HOST: pl.concat_list(pl.col("path").str.extract(_ORIGIN)),
    Part.PATH: pl.concat_list(_shape(pl.col("path").str.replace(_ORIGIN, ""))),
    # Each parameter's name, and whether its value is more than a number.
    Part.QUERY: _PARAMETERS.list.eval(_shape(pl.element()).str.replace(r"(?s)=.*[^0].*", "=text")),
    Part.SYNTAX: pl.col("text").str.extract_all("|".join([*KEYWORDS.values(), "['\"`<>;|]|--|/\\*"])),
}


def subjects(alerts: pl.DataFrame) -> pl.DataFrame:
    """A row for each `part` that an alert has, with the alert's `row` and a number as the part's `value`.

    An alert has a row for each parameter of its query, and for each word or sign that attacks are made of.
    """
    alerts = alerts.select(COLUMNS).with_row_index("row")
    found = [_rows(alerts, {part: value.cast(pl.Int64) for part, value in _NUMBERS.items()})]
    if alerts["extra"].count():
        found.append(_digested(_rows(alerts, _NAMES)))
    if (requests := alerts["request"].drop_nulls().unique()).len():
        parts = request_parts(requests).with_columns(row=requests)
        listed = _rows(parts, {part: values.list.unique() for part, values in _OF_REQUEST.items()})
        by_request = _digested(listed.explode("value").drop_nulls()).rename({"row": "request"})
        found.append(alerts.join(by_request, on="request").select("row", "part", "value"))
    return pl.concat(found)


def _rows(frame: pl.DataFrame, parts: dict[Part, pl.Expr]) -> pl.DataFrame:
    return pl.concat(
        frame.lazy().select("row", part=pl.lit(int(part), pl.Int64), value=value).drop_nulls()
        for part, value in parts.items()
    ).collect()


def _digested(rows: pl.DataFrame) -> pl.DataFrame:
    texts = rows.select("value").unique()
    return rows.join(texts.with_columns(row_digests(texts)), on="value").select("row", "part", value="digest")
