"""The prefix that syslog puts before a record of any format."""

import polars as pl

_TIME = (
    r"(?:[A-Z][a-z]{2} +[0-9]{1,2}(?: [0-9]{4})? |[0-9]{4}-[0-9]{2}-[0-9]{2}[T ])"
    r"[0-9]{2}:[0-9]{2}:[0-9]{2}[0-9.:Z+-]*"
)
_WORD = r'[^ |{"\[][^ |{"]*'
_RFC_5424 = rf"<[0-9]+>1 (?:{_WORD} ){{5}}(?:-|(?:\[[^\]]*\])+) \u{{feff}}?"
# rsyslog's usual templates put no colon after the program of a message that came as RFC 5424, as ours do.
_UP_TO_TAG = rf"(?:<[0-9]+>)?{_TIME}(?:(?: {_WORD}){{1,3}}?:| {_WORD} alertsieve)? +"
PREFIX = rf"^(?:{_RFC_5424}|{_UP_TO_TAG}|<[0-9]+>(?:{_WORD}: )?)"
# The part of a prefix before the host.
STAMP = rf"^(?:<[0-9]+>(?:1 )?)?{_TIME} +"
# The host that the prefix names, for `extra`.
HOST_MEMBER = '"log_host":"' + pl.col("host") + '"'
