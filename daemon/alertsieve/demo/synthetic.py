"""Made-up traffic with known truth, for the demo: an office's routine noise, and attackers among it."""

import random
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import NamedTuple

_SERVERS = [f"10.20.0.{number}" for number in range(10, 18)]


@dataclass(frozen=True)
class _Signature:
    sid: int
    message: str
    classification: str
    priority: int
    protocol: str
    port: int


_PING = _Signature(1000001, "LOCAL ICMP echo request", "Misc activity", 3, "ICMP", 0)
_SSH = _Signature(1000002, "LOCAL repeated SSH connections", "Attempted Information Leak", 2, "TCP", 22)
_SNMP = _Signature(1000003, "LOCAL SNMP default community", "Attempted Information Leak", 2, "UDP", 161)
_DNS = _Signature(1000004, "LOCAL long DNS query", "Potentially Bad Traffic", 2, "UDP", 53)
_QUOTE = _Signature(1000005, "LOCAL quote in URL parameter", "Web Application Attack", 1, "TCP", 80)
_SMB = _Signature(1000006, "LOCAL SMB admin share access", "Generic Protocol Command Decode", 3, "TCP", 445)
_SHELL = _Signature(1000007, "LOCAL shell command in HTTP request", "Web Application Attack", 1, "TCP", 80)
# Each routine signature, its server, and the alerts an hour from one desktop.
_ROUTINE = (
    (_PING, 0, 3.0),
    (_SSH, 1, 0.5),
    (_SNMP, 2, 2.0),
    (_DNS, 3, 4.0),
    (_QUOTE, 4, 0.4),
    (_SMB, 5, 1.5),
)


class _Event(NamedTuple):
    second: float
    signature: _Signature
    source: str
    target: str
    attack_type: str | None = None


@dataclass(frozen=True)
class Alert:
    time: datetime
    line: str
    # None for a false positive.
    attack_type: str | None


def traffic(start: datetime, hours: int, *, desktops: int, attackers: int, seed: int) -> list[Alert]:
    """Snort fast alerts in order of time. Attackers set off the same signatures as the office does."""
    chance = random.Random(seed)
    events: list[_Event] = []
    for desktop in range(desktops):
        source = f"10.20.{1 + desktop // 200}.{20 + desktop % 200}"
        for signature, server, hourly in _ROUTINE:
            count = round(hourly * hours * chance.uniform(0.5, 1.5))
            seconds = [chance.uniform(0, hours * 3600) for _ in range(count)]
            events += [_Event(second, signature, source, _SERVERS[server]) for second in seconds]
    for number in range(attackers):
        events += _attack(chance, (number + chance.random() / 2) / attackers * hours * 3600)
    return [_alert(event, start, chance) for event in sorted(events, key=lambda event: event.second)]


def _attack(chance: random.Random, second: float) -> Iterator[_Event]:
    attacker = f"{chance.choice(['198.51.100', '203.0.113'])}.{chance.randrange(1, 255)}"
    victim = chance.choice(_SERVERS)
    steps = [("scan", _PING, server, 1) for server in _SERVERS]
    steps += [("password-guessing", _SSH, victim, chance.randrange(20, 80))]
    steps += [("web-attack", _QUOTE, victim, chance.randrange(5, 30)), ("web-attack", _SHELL, victim, 1)]
    for attack_type, signature, target, count in steps:
        for _ in range(count):
            second += chance.expovariate(1)
            yield _Event(second, signature, attacker, target, attack_type)


def _alert(event: _Event, start: datetime, chance: random.Random) -> Alert:
    second, signature, source, target, attack_type = event
    at = start + timedelta(seconds=second)
    if signature.port:
        source, target = f"{source}:{chance.randrange(32768, 61000)}", f"{target}:{signature.port}"
    line = (
        f"{at:%m/%d/%y-%H:%M:%S.%f}  [**] [1:{signature.sid}:1] {signature.message} [**] "
        f"[Classification: {signature.classification}] [Priority: {signature.priority}] "
        f"{{{signature.protocol}}} {source} -> {target}\n"
    )
    return Alert(at, line, attack_type)
