"""The verdicts and their reasons. An alert stores one number for both, so the numbers never change."""

from enum import IntEnum
from typing import Self


class Decision(IntEnum):
    """Each with its verdict, its reason, and the reason that would have suppressed it but was withheld.

    Queries compare the numbers, which rise from escalated to suppressed.
    """

    ESCALATE_RULE = 1, "escalate", "rule"
    ESCALATE_LABEL = 2, "escalate", "label"
    ESCALATE_MODEL = 3, "escalate", "model"
    REVIEW_INCIDENT = 10, "review", "incident"
    REVIEW_NO_MODEL = 11, "review", "no-model"
    REVIEW_UNFAMILIAR = 12, "review", "unfamiliar"
    REVIEW_MODEL = 13, "review", "model"
    AUDIT_RULE = 20, "review", "audit", "rule"
    AUDIT_LABEL = 21, "review", "audit", "label"
    AUDIT_MODEL = 22, "review", "audit", "model"
    AUDIT_PATTERN = 23, "review", "audit", "pattern"
    SWITCHED_OFF_RULE = 30, "review", "suppression-off", "rule"
    SWITCHED_OFF_LABEL = 31, "review", "suppression-off", "label"
    SWITCHED_OFF_MODEL = 32, "review", "suppression-off", "model"
    SWITCHED_OFF_PATTERN = 33, "review", "suppression-off", "pattern"
    SUPPRESS_RULE = 40, "suppress", "rule"
    SUPPRESS_LABEL = 41, "suppress", "label"
    SUPPRESS_MODEL = 42, "suppress", "model"
    SUPPRESS_PATTERN = 43, "suppress", "pattern"

    verdict: str
    reason: str
    withheld: str | None

    def __new__(cls, number: int, verdict: str = "", reason: str = "", withheld: str | None = None) -> Self:
        decision = int.__new__(cls, number)
        decision._value_ = number
        decision.verdict, decision.reason, decision.withheld = verdict, reason, withheld
        return decision


class Lapse(IntEnum):
    """Why a group's false label did not hide an alert. Of several, the first is stored."""

    TRUE = 1
    RARE = 2
    EXPIRED = 3
    BURST = 4


class Part(IntEnum):
    """The parts of a subject, the most telling last. A new one is stored in place of a Lapse."""

    PORT = 20
    HIGH_PORT = 21
    PATH = 22
    QUERY = 23
    FILE = 24
    HOST = 25
    DNS_NAME = 26
    TLS_NAME = 27
    PRIORITY = 28
    BLOCKED = 29
    SYNTAX = 30


class Veto(IntEnum):
    """Why a pattern did not hide an alert. A Part that is new to the pattern is stored in place of one.

    From FIRST_SIGN on, they are signs against the alert's hosts, which also keep a model from hiding it.
    """

    HOSTS = 10
    UNNAMED = 11
    EXPIRED = 12
    BURST = 13
    SCORE = 14
    PAIR = 40
    HOST = 41
    FAN_OUT = 42
    CONVERGENCE = 43


class Cause(IntEnum):
    """Which row of the verdict table applied, where its decision alone would point to another."""

    HALTED = 1
    UNKNOWN_SIGNATURE = 2
    NEW_DIRECTION = 3
    NEW_SUBJECT = 4
    SIGN = 5
    CONTESTED = 6


FIRST_SIGN = int(Veto.PAIR)
LAST_ESCALATED = int(Decision.ESCALATE_MODEL)
FIRST_SUPPRESSED = int(Decision.SUPPRESS_RULE)
VERDICTS = ("escalate", "review", "suppress")
