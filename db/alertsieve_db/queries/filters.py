"""Which alerts a command or a rule is about. One definition serves SQL and column batches alike."""

import ipaddress
import operator
import re
import socket
from collections.abc import Callable, Iterable
from dataclasses import dataclass, fields, replace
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


@dataclass(frozen=True)
class Filter:
    """Every field that is set must match; any one value of it is enough. An empty tuple matches nothing."""

    groups: tuple[int, ...] | None = None
    sensor: tuple[str, ...] | None = None
    # gid:sid, a sid of generator 1, a CEF class id or vendor|product|class id, or a whole message.
    signature: tuple[str, ...] | None = None
    # Part of the message, in any letter case.
    message: tuple[str, ...] | None = None
    priority: tuple[int, ...] | None = None
    # Addresses, networks, or the names that stand in for addresses. `host` is either end.
    src: tuple[str, ...] | None = None
    dst: tuple[str, ...] | None = None
    host: tuple[str, ...] | None = None
    ids: tuple[int, ...] | None = None
    src_port: tuple[int, ...] | None = None
    dst_port: tuple[int, ...] | None = None
    port: tuple[int, ...] | None = None
    verdict: tuple[str, ...] | None = None
    since: int | None = None
    until: int | None = None

    def __bool__(self) -> bool:
        return any(getattr(self, field.name) is not None for field in fields(self))

    @property
    def splits_groups(self) -> bool:
        """Whether it can match some of a group's alerts and not others."""
        # A rule's revisions share a group, and so do a CEF class's severities.
        return bool(replace(self, groups=None, sensor=None, signature=None, src=None, dst=None, host=None))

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
    rule = terms.column("rule")
    condition = (rule == text) | terms.ends_with(rule, f"|{text}")
    if snort_id := _SNORT_ID.fullmatch(text):
        return condition | (rule == f"{int(snort_id[1] or 1)}:{int(snort_id[2])}")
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
