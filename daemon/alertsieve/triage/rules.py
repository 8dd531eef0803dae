"""Operator rules: what a rule or mute says, and which alerts it matches."""

from collections.abc import Iterable, Mapping
from datetime import UTC, date, datetime, time
from typing import Annotated, Any, Literal

import msgspec
import polars as pl
from msgspec import Meta

from alertsieve import times
from alertsieve.config.sections import Name, Section
from alertsieve.features.sides import address_keys
from alertsieve.pasted import HOST_FIELDS, host_readings, typed_filter
from alertsieve_db.queries.filters import (
    FINAL_SIGMA,
    NAME_PREFIX,
    SIGMA,
    Filter,
    Level,
    network_of,
)

Port = Annotated[int, Meta(ge=0, le=65535)]
Priority = Annotated[int, Meta(ge=1, le=1 << 32)]
Names = Name | tuple[Name, ...]
Ports = Port | tuple[Port, ...]
_OF_SIGNATURES = (Level.SENSOR, Level.SIGNATURE, Level.REVISION)


class Rule(Section, frozen=True, kw_only=True, omit_defaults=True):
    action: Literal["suppress", "escalate"]
    reason: Name
    # A date or time, UTC unless it says otherwise.
    expires: Any = None
    sensor: Names | None = None
    signature: Name | int | tuple[Name | int, ...] | None = None
    message: Names | None = None
    priority: Priority | tuple[Priority, ...] | None = None
    src: Names | None = None
    dst: Names | None = None
    host: Names | None = None
    src_port: Ports | None = None
    dst_port: Ports | None = None
    port: Ports | None = None

    def __post_init__(self) -> None:
        # An empty list would drop its condition, and the rule would then match far more than was meant.
        if empty := [name for name in CONDITIONS if getattr(self, name) == ()]:
            raise ValueError(f"`{empty[0]}` is an empty list")
        match = self.match
        if not match:
            raise ValueError(f"a rule needs at least one of {', '.join(CONDITIONS)}")
        texts = ("sensor", "signature", "message")
        if blank := [name for name in texts if any(text.isspace() for text in getattr(match, name) or ())]:
            raise ValueError(f"`{blank[0]}` is nothing but white space")
        _ = self.expires_at

    @property
    def match(self) -> Filter:
        given = {name: value for name in CONDITIONS if (value := getattr(self, name)) is not None}
        return typed_filter(
            {name: each if isinstance(each, tuple) else (each,) for name, each in given.items()}
        )

    @property
    def expires_at(self) -> int | None:
        try:
            match self.expires:
                case None:
                    return None
                case datetime():
                    return times.from_datetime(self.expires)
                case date():
                    return times.from_datetime(datetime.combine(self.expires, time(), UTC))
                case _:
                    return times.from_datetime(datetime.fromisoformat(self.expires))
        except (TypeError, ValueError):
            raise ValueError(f"`expires` must be a date such as 2027-06-30, not {self.expires!r}") from None

    def is_expired(self, now: int) -> bool:
        return (expiry := self.expires_at) is not None and expiry <= now

    def describe(self) -> str:
        match = self.match
        return "; ".join(
            f"{name} {', '.join(map(str, getattr(match, name)))}"
            for name in CONDITIONS
            if getattr(match, name)
        )

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def from_json(cls, text: str) -> "Rule":
        """Return a stored rule. An address that is now refused stays the name that it was taken for."""
        given = msgspec.json.decode(text)
        for name in given.keys() & HOST_FIELDS:
            hosts = given[name]
            given[name] = list(map(_accepted, hosts)) if isinstance(hosts, list) else _accepted(hosts)
        return msgspec.convert(given, cls)


# The fields of a filter that a rule can have.
CONDITIONS = tuple(name for name in Rule.__struct_fields__ if hasattr(Filter, name))


def _accepted(host: str) -> str:
    try:
        host_readings([host])
    except ValueError:
        return NAME_PREFIX + host
    return host


class BatchTerms:
    """Builds a filter's conditions over a column batch."""

    def __init__(self) -> None:
        self.used: set[str] = set()

    def column(self, name: str) -> pl.Expr:
        self.used.add(name)
        return pl.col(name)

    def is_in(self, name: str, values: Iterable[int]) -> pl.Expr:
        return self.column(name).is_in(list(values))

    def is_absent(self, name: str) -> pl.Expr:
        return self.column(name).is_null()

    def nothing(self) -> pl.Expr:
        return pl.lit(value=False)

    def folded(self, name: str, sought: str) -> pl.Expr:
        small = self.column(name).str.to_lowercase()
        return small if sought.isascii() else small.str.replace_all(FINAL_SIGMA, SIGMA, literal=True)

    def contains(self, value: pl.Expr, text: str) -> pl.Expr:
        return value.str.contains(text, literal=True)

    def ends_with(self, value: pl.Expr, text: str) -> pl.Expr:
        return value.str.ends_with(text)


class RuleSet:
    """Rules by id. Of several that match an alert, the first decides."""

    def __init__(self, rules: Mapping[int, Rule]) -> None:
        self.rules = rules
        terms = BatchTerms()
        by_signature = {rule_id: rule.match.only(*_OF_SIGNATURES) for rule_id, rule in rules.items()}
        self._gates = {
            rule_id: pl.all_horizontal(True, *gate.group_conditions(terms))
            for rule_id, gate in by_signature.items()
        }
        self._tests = {
            rule_id: pl.all_horizontal(
                *rule.match.group_conditions(terms), *rule.match.alert_conditions(terms)
            )
            for rule_id, rule in rules.items()
        }
        self._naming_tests = {
            rule_id: pl.all_horizontal(self._tests[rule_id], *Filter(src=hosts).group_conditions(terms))
            for rule_id, rule in rules.items()
            if (hosts := _single_hosts(rule.match))
        }
        self._needs_keys = bool(terms.used & {"src_key", "dst_key"})

    def match(self, alerts: pl.DataFrame, signatures: pl.DataFrame, sensor: str) -> pl.DataFrame:
        """For each alert, the id of its `escalate_rule`, its `suppress_rule` and its `naming_rule`, or null.

        The last is a suppress rule that gives the alert's source itself, not a network that holds it.

        `signatures` holds the batch's distinct ones, which rule out most rules at little cost.
        """
        possible: list[int] = []
        if self.rules:
            gates = signatures.with_columns(sensor=pl.lit(sensor)).select(
                gate.any().alias(str(rule_id)) for rule_id, gate in self._gates.items()
            )
            possible = [
                rule_id for rule_id, is_open in zip(self._gates, gates.row(0), strict=True) if is_open
            ]
        if possible:
            alerts = alerts.with_columns(sensor=pl.lit(sensor))
            if self._needs_keys:
                alerts = with_address_keys(alerts)

        def first(action: str, tests: Mapping[int, pl.Expr]) -> pl.Expr:
            wanted = (key for key in possible if key in tests and self.rules[key].action == action)
            hits = [pl.when(tests[key]).then(key) for key in wanted]
            return pl.coalesce(*hits, pl.repeat(None, pl.len(), dtype=pl.Int64)).cast(pl.Int64)

        return alerts.select(
            escalate_rule=first("escalate", self._tests),
            suppress_rule=first("suppress", self._tests),
            naming_rule=first("suppress", self._naming_tests),
        )


def _single_hosts(match: Filter) -> tuple[str, ...]:
    given = (*(match.src or ()), *(match.host or ()))
    return tuple(
        text for text in given if (network := network_of(text)) is None or network.num_addresses == 1
    )


def with_address_keys(rows: pl.DataFrame) -> pl.DataFrame:
    def keys(addresses: pl.Series) -> pl.Series:
        distinct = addresses.drop_nulls().unique()
        return addresses.replace(distinct, address_keys(distinct))

    return rows.with_columns(src_key=keys(rows["src_ip"]), dst_key=keys(rows["dst_ip"]))
