"""The formats that alerts leave in: each turns a worded alert into one line."""

from collections.abc import Callable

from alertsieve.forwarding.cef import cef_line
from alertsieve.forwarding.eve import eve_line
from alertsieve_db.queries.records import Record

ENCODERS: dict[str, Callable[[Record], str]] = {"eve": eve_line, "cef": cef_line}
