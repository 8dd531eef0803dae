"""Labelled traffic for models to learn from. It is the tests' own, so the demo's is free to change."""

import random
from datetime import datetime, timedelta
from typing import NamedTuple

SERVERS = [f"10.20.0.{number}" for number in range(10, 18)]
# Sid, message, class, priority, protocol and port.
SIGNATURES = {
    "ping": (1000001, "ICMP echo request", "Misc activity", 3, "ICMP", None),
    "ssh": (1000002, "repeated SSH connections", "Attempted Information Leak", 2, "TCP", 22),
    "snmp": (1000003, "SNMP default community", "Attempted Information Leak", 2, "UDP", 161),
    "dns": (1000004, "long DNS query", "Potentially Bad Traffic", 2, "UDP", 53),
    "quote": (1000005, "quote in URL parameter", "Web Application Attack", 1, "TCP", 80),
    "smb": (1000006, "SMB admin share access", "Generic Protocol Command Decode", 3, "TCP", 445),
    "shell": (1000007, "shell command in HTTP request", "Web Application Attack", 1, "TCP", 80),
}
# The false alerts an hour from one desktop, each signature to a server of its own.
HOURLY = {"ping": 3.0, "ssh": 0.5, "snmp": 2.0, "dns": 4.0, "quote": 0.4, "smb": 1.5}


class Alert(NamedTuple):
    time: datetime
    line: str
    # None for a false positive.
    attack_type: str | None


def traffic(start, hours, *, desktops, attackers, seed):
    """Snort fast alerts in order of time. Attackers set off the same signatures as the desktops do."""
    chance, events = random.Random(seed), []
    for desktop in range(desktops):
        events += _routine(chance, f"10.20.1.{20 + desktop}", hours)
    for number in range(attackers):
        events += _attack(chance, (number + chance.random() / 2) / attackers * hours * 3600)
    return [_alert(chance, start + timedelta(seconds=second), *rest) for second, *rest in sorted(events)]


def _routine(chance, desktop, hours):
    for (name, hourly), server in zip(HOURLY.items(), SERVERS, strict=False):
        for _ in range(round(hourly * hours * chance.uniform(0.5, 1.5))):
            yield chance.uniform(0, hours * 3600), name, desktop, server, None


def _attack(chance, second):
    attacker = f"{chance.choice(['198.51.100', '203.0.113'])}.{chance.randrange(1, 255)}"
    victim = chance.choice(SERVERS)
    steps = [
        *(("ping", server, "scan") for server in SERVERS),
        *[("ssh", victim, "password-guessing")] * chance.randrange(20, 80),
        *[("quote", victim, "web-attack")] * chance.randrange(5, 30),
        ("shell", victim, "web-attack"),
    ]
    for name, target, attack_type in steps:
        second += chance.expovariate(1)
        yield second, name, attacker, target, attack_type


def _alert(chance, time, name, src, dst, attack_type):
    sid, message, classification, priority, protocol, port = SIGNATURES[name]
    if port:
        src, dst = f"{src}:{chance.randrange(32768, 61000)}", f"{dst}:{port}"
    line = (
        f"{time:%m/%d/%y-%H:%M:%S.%f}  [**] [1:{sid}:1] LOCAL {message} [**] "
        f"[Classification: {classification}] [Priority: {priority}] {{{protocol}}} {src} -> {dst}\n"
    )
    return Alert(time, line, attack_type)
