"""Conditions as people paste them from web pages: padded, and with spaces that only look plain."""

import re
from collections.abc import Iterable, Mapping
from typing import Any

from alertsieve_db.queries.filters import NAME_PREFIX, Filter, network_of

HOST_FIELDS = ("src", "dst", "host")
# The soft hyphen, spaces and joiners without width, and marks of direction.
_INVISIBLE = re.compile(r"[\xad\u180e\u200b-\u200f\u202a-\u202e\u2060\u2066-\u2069\ufeff]")


def tidy(text: str) -> str:
    """Return the text as it would have been typed."""
    return " ".join(_INVISIBLE.sub("", text).split())


def readings(texts: Iterable[str]) -> tuple[str, ...]:
    """Return each text tidied, and as written too, since an alert may itself hold the odd space."""
    return tuple(dict.fromkeys(each for text in texts for each in (tidy(text) or text, text.strip() or text)))


def part_readings(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the same for parts of a message, where a plain space at either end marks a word's edge."""

    def typed(text: str) -> str:
        return " " * text.startswith(" ") + tidy(text) + " " * text.endswith(" ") if tidy(text) else text

    return tuple(dict.fromkeys(each for text in texts for each in (typed(text), text)))


def host_readings(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the same for addresses, networks and names. Raises ValueError for a botched address."""
    return tuple(dict.fromkeys(each for text in texts for each in _host(text)))


def typed_filter(given: Mapping[str, Any]) -> Filter:
    """A filter from its fields as people gave them. Raises ValueError for a botched address."""
    readers = {"sensor": readings, "signature": readings, "message": part_readings}
    readers |= dict.fromkeys(HOST_FIELDS, host_readings)
    texts = {name: read(map(str, given[name])) for name, read in readers.items() if name in given}
    return Filter(**{**given, **texts})


def _host(text: str) -> tuple[str, ...]:
    if text.startswith(NAME_PREFIX):
        return (text,)
    typed = tidy(text)
    if " " in typed and re.match(r"[0-9]+(?:\.[0-9]+){3}[/,; ]|[0-9a-fA-F]*:[0-9a-fA-F]*:", typed):
        raise ValueError(
            f"{text!r} has white space inside: give each address or network on its own, without any"
        )
    return (typed,) if network_of(typed) else readings([text])
