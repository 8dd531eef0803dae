"""The verdicts and their reasons. An alert stores one number for both, so the numbers never change."""

from enum import IntEnum


class Decision(IntEnum):
    ESCALATE_RULE = 1
    ESCALATE_LABEL = 2
    ESCALATE_MODEL = 3
    REVIEW_INCIDENT = 10
    REVIEW_NO_MODEL = 11
    REVIEW_UNFAMILIAR = 12
    REVIEW_MODEL = 13
    # These two blocks hold alerts that would have been suppressed, in the order of the last block.
    AUDIT_RULE = 20
    AUDIT_LABEL = 21
    AUDIT_MODEL = 22
    SWITCHED_OFF_RULE = 30
    SWITCHED_OFF_LABEL = 31
    SWITCHED_OFF_MODEL = 32
    SUPPRESS_RULE = 40
    SUPPRESS_LABEL = 41
    SUPPRESS_MODEL = 42

    @property
    def verdict(self) -> str:
        if self >= FIRST_SUPPRESSED:
            return "suppress"
        return "escalate" if self <= LAST_ESCALATED else "review"

    @property
    def reason(self) -> str:
        if self.withheld:
            return "audit" if self < Decision.SWITCHED_OFF_RULE else "suppression-off"
        return self.name.split("_", 1)[1].lower().replace("_", "-")

    @property
    def withheld(self) -> str | None:
        """The reason that would have suppressed an alert that was shown all the same."""
        if Decision.AUDIT_RULE <= self < FIRST_SUPPRESSED:
            return self.name.rsplit("_", 1)[1].lower()
        return None


class Lapse(IntEnum):
    """Why a group's false label did not hide an alert. Of several, the first is stored."""

    TRUE = 1
    RARE = 2
    EXPIRED = 3
    BURST = 4


LAST_ESCALATED = int(Decision.ESCALATE_MODEL)
FIRST_SUPPRESSED = int(Decision.SUPPRESS_RULE)
VERDICTS = ("escalate", "review", "suppress")
