"""The HTTP request that a payload starts with."""

import re

import polars as pl

from alertsieve.formats.values.columns import any_value, nulls

METHODS = (b"GET ", b"POST", b"PUT ", b"HEAD", b"DELE", b"OPTI", b"PATC", b"TRAC", b"CONN", b"PROP")

_REQUEST_LINE = re.compile(rb"[A-Z]{3,10} ([^\r\n]{1,8192}) HTTP/[0-9]")


def request_text(target: str, body: str) -> str:
    # A target that the sensor has decoded can hold a newline, which would pass for the start of a body.
    target = target.replace("\n", "%0A")
    return (f"{target}\n{body}" if body else target).replace("\0", "\ufffd")


def request_in(payload: bytes) -> str | None:
    if not (line := _REQUEST_LINE.match(payload)):
        return None
    body = payload.partition(b"\r\n\r\n")[2]
    return request_text(line[1].decode(errors="replace"), body.decode(errors="replace"))


def requests_in(payloads: pl.Series) -> pl.Series:
    requests = nulls(len(payloads)).alias("request")
    if any_value(payloads):
        rows = payloads.bin.head(4).is_in(METHODS).arg_true()
        requests.scatter(rows, pl.Series(map(request_in, payloads.gather(rows).to_list()), dtype=pl.String))
    return requests
