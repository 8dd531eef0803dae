"""The verdict table: the first row that applies decides, and `explain` gives that row's words."""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.config.settings import Triage
from alertsieve.digests import digest
from alertsieve.features.context import RARE
from alertsieve.triage import memory
from alertsieve.triage.model import ESCALATE_SCORE, may_suppress
from alertsieve_db.schema.decisions import Cause, Decision, Lapse, Veto


class Row(NamedTuple):
    applies: pl.Expr
    decision: Decision
    # The sentence of `explain`, which fills in the braces.
    words: str
    # What the queue says of a group that is open because of it.
    remark: str | None = None
    cause: Cause | None = None


VETO_WORDS: dict[int, str] = {
    Veto.HOSTS: "its hosts are not among those that the pattern covers",
    Veto.UNNAMED: "it has no HTTP host, DNS name or TLS name, as the pattern's labelled alerts had",
    Veto.EXPIRED: "the pattern has expired",
    Veto.BURST: "its group is bursting",
    Veto.SCORE: "the model scored it as an attack",
    Veto.PAIR: "its two hosts raised a signature that has no false label",
    Veto.HOST: "one of its hosts was raising signatures that have no false label",
    Veto.FAN_OUT: "its source had far more peers than any that was labelled false",
    Veto.CONVERGENCE: "several inside hosts turned to one new outside peer",
    **{part: f"no false label of this signature saw {words}" for part, words in memory.PART_WORDS.items()},
}

_SCORE, _THRESHOLD = pl.col("score"), pl.col("threshold")

# A group's own false label that has lapsed speaks against a pattern too, unless the group is merely rare.
_BY_PATTERN = (
    pl.col("is_active")
    & pl.col("sign").is_null()
    & pl.col("misfit").is_null()
    & (pl.col("lapse").is_null() | ((pl.col("lapse") == int(Lapse.RARE)) & (pl.col("pattern_groups") > 1)))
).fill_null(value=False)
# A group without a false label of its own goes by what those of its signature saw.
_NEW_PART = pl.when(pl.col("last_false_time").is_null()).then("pattern_part").otherwise("new_part")

_BEFORE_PATTERN = (
    Row(pl.col("escalate_rule").is_not_null(), Decision.ESCALATE_RULE, "{rule}", "an escalate rule matches"),
    Row(
        pl.col("unresolved"),
        Decision.ESCALATE_LABEL,
        "its group had a true-positive label that was not resolved",
        "more alerts of an unresolved true positive",
    ),
    Row(pl.col("suppress_rule").is_not_null(), Decision.SUPPRESS_RULE, "{rule}"),
    Row(
        pl.col("incident") & ~(pl.col("excused") & _BY_PATTERN),
        Decision.REVIEW_INCIDENT,
        "its source, {src}, had lately taken part in a true positive",
        "its source took part in a true positive",
    ),
    Row(
        memory.remembered(pl.col("lapse")),
        Decision.SUPPRESS_LABEL,
        "its group is frequent, had only false-positive labels, and behaved as it did when labelled",
    ),
)
_PATTERN = Row(
    _BY_PATTERN,
    Decision.SUPPRESS_PATTERN,
    "pattern {pattern} covered it, and nothing spoke against its hosts",
)
_BEFORE_MODEL = (*_BEFORE_PATTERN, _PATTERN)
_NO_MODEL = Row(_SCORE.is_null(), Decision.REVIEW_NO_MODEL, "no model was active")
_OF_MODEL = (
    Row(
        _THRESHOLD.is_null(),
        Decision.REVIEW_NO_MODEL,
        "{scored}, but had too little evidence to be allowed to suppress",
    ),
    Row(
        pl.col("halted"),
        Decision.REVIEW_NO_MODEL,
        "{scored}, but the audit sample had stopped that model from suppressing",
        cause=Cause.HALTED,
    ),
    Row(
        ~pl.col("known"),
        Decision.REVIEW_UNFAMILIAR,
        "{scored}, but was trained on no alert of this signature",
        cause=Cause.UNKNOWN_SIGNATURE,
    ),
    Row(
        may_suppress(_THRESHOLD) & pl.col("sign").is_not_null(),
        Decision.REVIEW_UNFAMILIAR,
        "{scored}, but {veto}",
        cause=Cause.SIGN,
    ),
    Row(
        may_suppress(_THRESHOLD) & _NEW_PART.is_not_null(),
        Decision.REVIEW_UNFAMILIAR,
        "{scored}, but its subject is new",
        cause=Cause.NEW_SUBJECT,
    ),
    # Without a source, a model has little context by which to tell a single step of an attack.
    Row(
        may_suppress(_THRESHOLD)
        & pl.col("has_fallen")
        & pl.col("src_ip").is_null()
        & (pl.col("ordinal") <= RARE),
        Decision.REVIEW_UNFAMILIAR,
        "{scored}, but it has no source address, its group is rare, and its signature has had a true label",
        cause=Cause.CONTESTED,
    ),
    Row(may_suppress(_THRESHOLD), Decision.SUPPRESS_MODEL, "{scored}, under {threshold}"),
    Row(
        (_SCORE < _THRESHOLD) & pl.col("new_direction"),
        Decision.REVIEW_UNFAMILIAR,
        "{scored}, but no false label of this signature went this way between inside and outside",
        cause=Cause.NEW_DIRECTION,
    ),
    # A known signature that scores as an attack needs no familiar rate to be shown as one.
    Row(
        _SCORE < _THRESHOLD,
        Decision.REVIEW_UNFAMILIAR,
        "{scored}, but no label vouched to it for this signature at such a rate",
    ),
    Row(
        _SCORE >= ESCALATE_SCORE,
        Decision.ESCALATE_MODEL,
        f"{{scored}}, and from {ESCALATE_SCORE} an alert is escalated",
    ),
    Row(_SCORE.is_not_null(), Decision.REVIEW_MODEL, "{scored}, which is not under {threshold}"),
)
TABLE = (*_BEFORE_MODEL, _NO_MODEL, *_OF_MODEL)

_SUPPRESSING = {decision.reason: decision for decision in Decision if decision.verdict == "suppress"}
# For each decision of the audit and of the switch, the one that it overrules.
_OVERRULED = {decision: _SUPPRESSING[decision.withheld] for decision in Decision if decision.withheld}


def decide(
    facts: pl.DataFrame, settings: Triage, *, threshold: float | None, halted: bool, suppression_on: bool
) -> pl.DataFrame:
    """Each alert's `decision`, with the columns that say why. `threshold` is the scoring model's."""
    facts = facts.with_columns(
        memory.lapse(settings),
        # An incident outranks a suppress rule, unless the rule names that very source.
        suppress_rule=pl.when("incident").then("naming_rule").otherwise("suppress_rule"),
        threshold=pl.lit(threshold, pl.Float32),
        halted=halted,
        is_active=pl.col("is_active") & settings.patterns,
    )
    applies = facts.select(row.applies.fill_null(False).alias(str(at)) for at, row in enumerate(TABLE))
    first = np.select([column.to_numpy() for column in applies], list(range(len(TABLE))))

    decisions = np.array([int(row.decision) for row in TABLE])[first]
    overruling = "audit" if suppression_on else "suppression-off"
    is_overruled = _in_audit(facts, settings) if suppression_on else True
    for shown, suppressed in _OVERRULED.items():
        if shown.reason == overruling:
            decisions[(decisions == suppressed) & is_overruled] = shown

    by_rule = pl.Series([row.decision.reason == "rule" for row in TABLE]).gather(first)
    causes = pl.Series([row.cause for row in TABLE], dtype=pl.Int8).gather(first)
    tried, failed = pl.Series(first >= len(_BEFORE_PATTERN)), pl.Series(first >= len(_BEFORE_MODEL))
    new_to_model = pl.when(causes == int(Cause.NEW_SUBJECT), pl.col("last_false_time").is_null()).then(
        "pattern_part"
    )
    return facts.select(
        decision=decisions,
        cause=causes,
        rule_id=pl.when(by_rule).then(pl.coalesce("escalate_rule", "suppress_rule")),
        lapse=pl.when(failed).then("lapse"),
        pattern_id=pl.when(tried, "is_active").then("pattern_id"),
        veto=pl.when(failed, pl.col("is_active") | (causes == int(Cause.SIGN)))
        .then(pl.coalesce("sign", "misfit"))
        .otherwise(new_to_model),
    )


def row_of(decision: Decision, cause: int | None = None, *, scored: bool = True) -> Row:
    """The row that applied to a stored alert, whether or not the audit or the switch then overruled it."""
    rows = (*_BEFORE_MODEL, *_OF_MODEL) if scored else TABLE
    return next(
        row for row in rows if (row.decision, row.cause) == (_OVERRULED.get(decision, decision), cause)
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
