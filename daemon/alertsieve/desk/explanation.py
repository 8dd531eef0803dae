"""Why an alert got its verdict, and the labelled alerts that are most like it."""

from collections.abc import Iterator
from dataclasses import dataclass

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.desk.details import Details
from alertsieve.desk.patterns import Pattern, find_pattern
from alertsieve.features.catalogue import CONTEXT, FEATURES
from alertsieve.features.levels import STEPS_PER_DOUBLING, from_level, unpack
from alertsieve.patterns.hindsight import ORIGIN as HINDSIGHT
from alertsieve.serialising import fields
from alertsieve.serialising.results import from_row
from alertsieve.times import Time
from alertsieve.triage import model_archive, verdicts
from alertsieve.triage.memory import LAPSE_WORDS
from alertsieve.triage.rules import Rule
from alertsieve_db.queries import hindsight, models
from alertsieve_db.queries.desk import history, rules
from alertsieve_db.queries.row_dicts import RowDict
from alertsieve_db.schema.decisions import Cause

NEAREST = 5
# What each difference adds to a distance. A context that differs twofold throughout adds 1.
_COSTS = {
    "signature_key": 3.0,
    "src_ip": 0.5,
    "dst_ip": 0.5,
    "src_name": 0.5,
    "dst_name": 0.5,
    "dst_port": 0.25,
}

MOST_REASONS = 5
_WITHHELD = {
    "audit": "It is shown as part of the audit sample, which checks what is being hidden.",
    "suppression-off": "It is shown because suppression was switched off.",
}
_OPENINGS = {"escalate": "Escalated", "review": "Shown for review", "suppress": "Suppressed"}


@dataclass(frozen=True)
class Neighbour(fields.InGroup):
    id: int
    group_id: int
    label: str
    attack_type: str | None
    signature_key: str
    signature: str | None
    src_ip: str | None
    dst_ip: str | None
    src_name: str | None
    dst_name: str | None
    time: Time
    distance: float


def nearest_labelled(connection: Connection, alert: Details) -> tuple[Neighbour, ...]:
    """One for each group and label. The last place goes to the other label if the rest all agree."""
    candidates = history.labelled_neighbours(connection, vars(alert), (*fields.COLUMNS, "context"))
    best: dict[tuple[int, bool], Neighbour] = {}
    for row in sorted(candidates, key=lambda row: (_distance(alert, row), row["id"])):
        neighbour = from_row(Neighbour, fields.worded(row), distance=round(_distance(alert, row), 2))
        best.setdefault((row["group_id"], row["is_true"]), neighbour)
    nearest = list(best.values())[:NEAREST]
    labels = {other.label for other in nearest}
    if len(labels) == 1 and (contrast := [other for other in best.values() if other.label not in labels]):
        nearest[-1] = contrast[0]
    return tuple(nearest)


def _distance(alert: Details, other: RowDict) -> float:
    steps = [abs(own - theirs) for own, theirs in zip(alert.context, other["context"], strict=False)]
    unlike = sum(cost for name, cost in _COSTS.items() if getattr(alert, name) != other[name])
    return float(sum(steps) / len(steps) / STEPS_PER_DOUBLING + unlike)


@dataclass(frozen=True)
class Contribution:
    input: str
    name: str
    value: float
    log_odds: float


@dataclass(frozen=True)
class FuzzyRule:
    rule: str
    strength: float


@dataclass(frozen=True)
class Explanation:
    id: int
    group_id: int
    verdict: str
    reason: str
    score: float | None
    model_id: int | None
    model_kind: str | None
    threshold: float | None
    # The pattern that hid it, or that was in force and did not, as it now stands.
    pattern: Pattern | None
    why: tuple[str, ...]
    contributions: tuple[Contribution, ...]
    rules: tuple[FuzzyRule, ...]
    nearest: tuple[Neighbour, ...]


def explain(connection: Connection, alert: Details, settings: Triage) -> Explanation:
    model, moved, fired = model_archive.usable(models.data(connection, alert.model_id or 0)), [], []
    if model:
        inputs = model.inputs(alert.as_frame(), unpack(pl.Series([alert.context], dtype=pl.Binary)))[0]
        if hasattr(model.scorer, "contributions"):
            weights = model.scorer.contributions(inputs, MOST_REASONS)
            moved = [_contribution(model.input_keys[at], float(inputs[at]), weight) for at, weight in weights]
        if hasattr(model.scorer, "firing_rules"):
            fired = model.scorer.firing_rules(inputs, model.input_keys, MOST_REASONS)
    threshold = model.threshold if model else None
    pattern = find_pattern(connection, alert.pattern_id, settings) if alert.pattern_id else None
    return from_row(
        Explanation,
        vars(alert),
        model_kind=model and model.kind,
        threshold=threshold,
        pattern=pattern,
        why=(
            *_sentences(alert, _deciding_row(connection, alert, threshold), pattern),
            *_release(connection, alert),
        ),
        contributions=tuple(moved),
        rules=tuple(FuzzyRule(text, round(strength, 4)) for text, strength in fired),
        nearest=nearest_labelled(connection, alert),
    )


def _deciding_row(connection: Connection, alert: Details, threshold: float | None) -> str:
    """The words of the verdict table's row that applied."""
    return verdicts.row_of(alert.decision, alert.cause, scored=alert.score is not None).words.format(
        rule=alert.rule_id and _rule(connection, alert.rule_id),
        src=alert.src,
        pattern=alert.pattern_id,
        veto=verdicts.VETO_WORDS.get(alert.veto or 0),
        scored=f"model {alert.model_id} scored it {alert.score or 0:.3g}",
        threshold="its threshold" if threshold is None else f"its threshold of {threshold:.3g}",
    )


def _rule(connection: Connection, rule_id: int) -> str:
    rule = Rule.from_json(rules.definition(connection, rule_id))
    until = f", until {times.readable(rule.expires_at)} UTC" if rule.expires_at else ""
    return (
        f'{rule.action} rule {rule_id} matches it ({rule.describe()}{until}), with the reason "{rule.reason}"'
    )


def _sentences(alert: Details, cause: str, pattern: Pattern | None) -> tuple[str, ...]:
    if alert.would_suppress:
        sentences = [f"It would have been suppressed: {cause}.", _WITHHELD[alert.reason]]
    else:
        sentences = [f"{_OPENINGS[alert.verdict]}: {cause}."]
    if alert.lapse:
        sentences.append(f"Its group's false-positive label did not hide it: {LAPSE_WORDS[alert.lapse]}.")
    if pattern and "pattern" in (alert.reason, alert.would_suppress):
        sentences.append(pattern.sentence)
    elif alert.veto:
        opening = f"Pattern {pattern.id} did not hide it" if pattern else "What is new"
        if pattern or alert.cause != Cause.SIGN:
            sentences.append(f"{opening}: {verdicts.VETO_WORDS[alert.veto]}.")
    if alert.predicted_type:
        sentences.append(f"Of the known attacks, it is most like {alert.predicted_type}.")
    if alert.original:
        sentences.append("It is an original attack: its behaviour is unlike that of the known ones.")
    return tuple(sentences)


def _release(connection: Connection, alert: Details) -> Iterator[str]:
    if action := hindsight.release_of(connection, alert.id):
        why = {"drop": f", when {action['who']} dropped {action['note']}"}.get(action["kind"], "")
        if action["source"] == HINDSIGHT:
            why = f", in hindsight: {action['note']}"
        yield f"It has since been released to the queue and the outputs{why}."


def _contribution(key: str, value: float, weight: float) -> Contribution:
    feature, text = FEATURES[key], f"{value:.6g}"
    # A model sees context as logarithmic levels; people want the number that a level stands for.
    if feature in CONTEXT:
        value = from_level(int(value))
        text = f"{'about ' if value > 15 else ''}{value:,.0f}"
    return Contribution(f"{feature.caption} = {text}", key, value, round(weight, 4))
