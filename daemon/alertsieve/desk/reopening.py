"""Why a group is in the queue."""

from alertsieve.triage.memory import LAPSE_WORDS
from alertsieve_db.queries.records import Record
from alertsieve_db.schema.decisions import Decision

_WHY_SHOWN = {
    Decision.ESCALATE_RULE: "an escalate rule matches",
    Decision.ESCALATE_LABEL: "more alerts of an unresolved true positive",
    Decision.REVIEW_INCIDENT: "its source took part in a true positive",
}
_WHY_NOT_HIDDEN = {"audit": "audit sample of what is hidden", "suppression-off": "suppression was off"}


def why_open(group: Record) -> str | None:
    """None for a group that is merely new."""
    if not group["open_count"]:
        return None
    if group["open_released"]:
        return "reopened: suppressed alerts were released"
    decision = Decision(group["open_decision"] or Decision.REVIEW_NO_MODEL)
    cause = _WHY_SHOWN.get(decision) or _WHY_NOT_HIDDEN.get(decision.reason)
    lapse = LAPSE_WORDS.get(group["open_lapse"])
    if not group["was_closed"]:
        return cause
    if group["labelled_through"] is None or (group["true_count"] and not group["unresolved"] and not lapse):
        return f"reopened: {cause or 'new alerts since it was resolved'}"
    if group["labelled_through"] >= group["alert_count"]:
        return cause or "only some of its alerts are labelled"
    return f"reopened: {cause or lapse or 'some of its alerts have no label'}"
