"""Which alerts a command or a rule is about. One definition serves SQL and column batches alike."""

import ipaddress
import operator
import re
import socket
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, fields
from enum import Enum, auto
from functools import reduce
from typing import Any, Protocol

from alertsieve_db.schema.decisions import Decision

# Marks an end as a host or user name, whatever it looks like. Alone, it means an absent end.
NAME_PREFIX = "name:"
SIGMA, FINAL_SIGMA = "\u03c3", "\u03c2"

_SNORT_ID = re.compile(r"(?:(\d{1,10}):)?(\d{1,10})(?::\d+)?", re.ASCII)


class Terms(Protocol):
    """What conditions are built from. The results must support comparisons, `&` and `|`."""

    def column(self, name: str) -> Any: ...
    def is_in(self, name: str, values: Iterable[int]) -> Any: ...
    def is_absent(self, name: str) -> Any: ...
    def nothing(self) -> Any: ...

    def folded(self, name: str, sought: str) -> Any:
        """A column as `fold` gives it, at least in the letters of the text that is sought in it."""

    def contains(self, value: Any, text: str) -> Any: ...
    def ends_with(self, value: Any, text: str) -> Any: ...


class Level(Enum):
    """What a filter's field tells apart, and so which summaries can answer it."""

    SENSOR = auto()
    SIGNATURE = auto()
    # A signature's revisions share a group, and so do a CEF class's severities.
    REVISION = auto()
    GROUP = auto()
    # Single alerts, but the daily totals know it too.
    TOTALS = auto()
    ALERT = auto()


def _at(level: Level) -> Any:
    return field(default=None, metadata={"level": level})


@dataclass(frozen=True)
class Filter:
    """Every field that is set must match; any one value of it is enough. An empty tuple matches nothing."""

    groups: tuple[int, ...] | None = _at(Level.GROUP)
    sensor: tuple[str, ...] | None = _at(Level.SENSOR)
    # gid:sid, a sid of generator 1, a CEF class id or vendor|product|class id, or a whole message.
    signature: tuple[str, ...] | None = _at(Level.SIGNATURE)
    # Part of the message, in any letter case.
    message: tuple[str, ...] | None = _at(Level.REVISION)
    priority: tuple[int, ...] | None = _at(Level.REVISION)
    # Addresses, networks, or the names that stand in for addresses. `host` is either end.
    src: tuple[str, ...] | None = _at(Level.GROUP)
    dst: tuple[str, ...] | None = _at(Level.GROUP)
    host: tuple[str, ...] | None = _at(Level.GROUP)
    ids: tuple[int, ...] | None = _at(Level.ALERT)
    src_port: tuple[int, ...] | None = _at(Level.ALERT)
    dst_port: tuple[int, ...] | None = _at(Level.ALERT)
    port: tuple[int, ...] | None = _at(Level.ALERT)
    verdict: tuple[str, ...] | None = _at(Level.TOTALS)
    since: int | None = _at(Level.TOTALS)
    until: int | None = _at(Level.TOTALS)

    def __bool__(self) -> bool:
        return any(value is not None for value in vars(self).values())

    def only(self, *levels: Level) -> "Filter":
        """The same without the fields of other levels."""
        names = (each.name for each in fields(self) if each.metadata["level"] in levels)
        return Filter(**{name: getattr(self, name) for name in names})

    @property
    def splits_groups(self) -> bool:
        """Whether it can match some of a group's alerts and not others."""
        return bool(self.only(Level.REVISION, Level.TOTALS, Level.ALERT))

    def group_conditions(self, terms: Terms) -> list[Any]:
        """The conditions on what a group's alerts share."""
        conditions = [
            terms.is_in(name, values)
            for name, values in (("group_id", self.groups), ("priority", self.priority))
            if values is not None
        ]
        return conditions + _each(
            terms,
            (self.sensor, lambda name: terms.column("sensor") == name),
            (self.signature, lambda text: _signature(terms, text)),
            (self.message, lambda text: terms.contains(terms.folded("signature", text), fold(text))),
            (self.src, lambda text: _end(terms, "src", text)),
            (self.dst, lambda text: _end(terms, "dst", text)),
            (self.host, lambda text: _end(terms, "src", text) | _end(terms, "dst", text)),
        )

    def alert_conditions(self, terms: Terms) -> list[Any]:
        wanted = (int(decision) for decision in Decision if decision.verdict in (self.verdict or ()))
        decisions = None if self.verdict is None else tuple(wanted)
        listed = {"id": self.ids, "src_port": self.src_port, "dst_port": self.dst_port, "decision": decisions}
        conditions = [terms.is_in(name, values) for name, values in listed.items() if values is not None]
        if self.port is not None:
            conditions.append(terms.is_in("src_port", self.port) | terms.is_in("dst_port", self.port))
        if self.since is not None:
            conditions.append(terms.column("time") >= self.since)
        if self.until is not None:
            conditions.append(terms.column("time") < self.until)
        return conditions


def address_key(address: str) -> str:
    """Text that sorts as the address does, with IPv4 and IPv6 apart."""
    if ":" in address:
        return "6" + socket.inet_pton(socket.AF_INET6, address).hex()
    return "4" + socket.inet_pton(socket.AF_INET, address).hex()


def network_of(text: str) -> ipaddress.IPv4Network | ipaddress.IPv6Network | None:
    """The network that text names, or None for a name. Raises ValueError for a botched address."""
    try:
        return ipaddress.ip_network(text.partition("%")[0] if ":" in text else text, strict=False)
    except ValueError:
        if re.fullmatch(r"\d*\.[\d.*]*([/:-].*)?|[\da-fA-F]*:[\da-fA-F.]*:[\da-fA-F:.]*(/.*)?|", text):
            raise ValueError(f"{text!r} is not an address or a network such as 10.0.0.0/8") from None
        return None


def host_condition(address: str | None, name: str | None) -> str:
    """What a filter's `src` or `dst` must be to match just this end, whatever its name looks like."""
    return address or NAME_PREFIX + (name or "")


def fold(text: str) -> str:
    """Text without its letter case. A sigma is the same wherever in a word it stands."""
    return text.lower().replace(FINAL_SIGMA, SIGMA)


def _each(terms: Terms, *tests: tuple[tuple[str, ...] | None, Callable[[str], Any]]) -> list[Any]:
    return [
        reduce(operator.or_, map(test, values)) if values else terms.nothing()
        for values, test in tests
        if values is not None
    ]


def _signature(terms: Terms, text: str) -> Any:
    key = terms.column("signature_key")
    condition = (key == text) | terms.ends_with(key, f"|{text}")
    if snort_id := _SNORT_ID.fullmatch(text):
        return condition | (key == f"{int(snort_id[1] or 1)}:{int(snort_id[2])}")
    return condition | (terms.folded("signature", text) == fold(text))


def _end(terms: Terms, end: str, text: str) -> Any:
    network = network_of(text)
    if text == NAME_PREFIX:
        return terms.is_absent(f"{end}_ip") & terms.is_absent(f"{end}_name")
    if network is None:
        name = text.removeprefix(NAME_PREFIX)
        return terms.folded(f"{end}_name", name) == fold(name)
    key = terms.column(f"{end}_key")
    return (key >= address_key(str(network[0]))) & (key <= address_key(str(network[-1])))
