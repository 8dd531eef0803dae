"""The verdict table: the first row that applies decides."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.config.settings import Triage
from alertsieve.digests import digest
from alertsieve.triage import memory
from alertsieve.triage.model import ESCALATE_SCORE, may_suppress
from alertsieve_db.schema.decisions import Decision

_SUPPRESSING = {decision.reason: decision for decision in Decision if decision.verdict == "suppress"}
# What the audit and the switch make of each decision to suppress.
_WITHHOLDING = {
    reason: {
        _SUPPRESSING[each.withheld]: each for each in Decision if each.withheld and each.reason == reason
    }
    for reason in ("audit", "suppression-off")
}
_BY_RULE = [int(decision) for decision in Decision if "rule" in (decision.reason, decision.withheld)]
# The rows below memory's.
_PAST_MEMORY = [
    int(decision)
    for decision in Decision
    if (decision.withheld or decision.reason) in {"no-model", "unfamiliar", "model"}
]


def decide(
    facts: pl.DataFrame, settings: Triage, *, threshold: float | None, suppression_on: bool
) -> pl.DataFrame:
    """Each alert's `decision`, `rule_id` and `lapse`. `threshold` is None unless a model may suppress."""
    # An incident outranks a suppress rule, unless the rule names that very source.
    in_force = pl.when("incident").then("naming_rule").otherwise("suppress_rule")
    facts = facts.with_columns(memory.lapse(settings), suppress_rule=in_force)
    table = [
        (pl.col("escalate_rule").is_not_null(), Decision.ESCALATE_RULE),
        (pl.col("unresolved"), Decision.ESCALATE_LABEL),
        (pl.col("suppress_rule").is_not_null(), Decision.SUPPRESS_RULE),
        (pl.col("incident"), Decision.REVIEW_INCIDENT),
        (memory.remembered(pl.col("lapse")), Decision.SUPPRESS_LABEL),
    ]
    otherwise = Decision.REVIEW_NO_MODEL
    if threshold is not None:
        # A known signature that scores as an attack needs no familiar rate to be shown as one.
        unfamiliar = ~pl.col("known") | (~pl.col("familiar") & (pl.col("score") < threshold))
        table += [
            (unfamiliar, Decision.REVIEW_UNFAMILIAR),
            (may_suppress(threshold), Decision.SUPPRESS_MODEL),
            (pl.col("score") >= ESCALATE_SCORE, Decision.ESCALATE_MODEL),
        ]
        otherwise = Decision.REVIEW_MODEL

    applies = facts.select(test.fill_null(value=False).alias(row.name) for test, row in table)
    decisions = np.select(
        [column.to_numpy() for column in applies], [int(row) for _, row in table], int(otherwise)
    )
    overruling = "audit" if suppression_on else "suppression-off"
    is_overruled = _in_audit(facts, settings) if suppression_on else True
    for hidden, shown in _WITHHOLDING[overruling].items():
        decisions[(decisions == hidden) & is_overruled] = shown
    decision = pl.Series("decision", decisions)
    return facts.select(
        decision,
        rule_id=pl.when(decision.is_in(_BY_RULE)).then(pl.coalesce("escalate_rule", "suppress_rule")),
        lapse=pl.when(decision.is_in(_PAST_MEMORY)).then("lapse"),
    )


def _in_audit(facts: pl.DataFrame, settings: Triage) -> NDArray[np.bool_]:
    mixed = np.full(facts.height, digest(settings.audit_key.encode()), np.int64).view(np.uint64)
    for name in ("digest", "time", "ordinal"):
        mixed = _splitmix(mixed ^ facts[name].to_numpy().view(np.uint64))
    return (mixed >> np.uint64(32)) < round(settings.audit_share * 2**32)


def _splitmix(values: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values ^ (values >> np.uint64(31))
