"""Why an alert got its verdict."""

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.desk.neighbours import nearest_labelled
from alertsieve.desk.normalised import as_batch
from alertsieve.features.catalogue import CONTEXT, FEATURES
from alertsieve.features.levels import from_level, unpack
from alertsieve.learn.arrays import Array
from alertsieve.triage import model_archive
from alertsieve.triage.memory import LAPSE_WORDS
from alertsieve.triage.model import ESCALATE_SCORE, Model
from alertsieve.triage.rules import Rule
from alertsieve_db.queries import models
from alertsieve_db.queries.desk import rules
from alertsieve_db.queries.records import Record
from alertsieve_db.schema.decisions import Decision

MOST_REASONS = 5

_WITHHELD = {
    "audit": "It is shown as part of the audit sample, which checks what is being hidden.",
    "suppression-off": "It is shown because suppression was switched off.",
}
_OPENINGS = {"escalate": "Escalated", "review": "Shown for review", "suppress": "Suppressed"}


def explain(connection: Connection, alert: Record) -> Record:
    """For an alert from `details.find_alert`."""
    model = _model(connection, alert["model_id"])
    cause = _cause(connection, alert, model)
    if alert["would_suppress"]:
        sentences = [f"It would have been suppressed: {cause}.", _WITHHELD[alert["reason"]]]
    else:
        sentences = [f"{_OPENINGS[alert['verdict']]}: {cause}."]
    if lapse := LAPSE_WORDS.get(alert["lapse"]):
        sentences.append(f"Its group's false-positive label did not hide it: {lapse}.")
    if alert["predicted_type"]:
        sentences.append(f"Of the known attacks, it is most like {alert['predicted_type']}.")
    if alert["original"]:
        sentences.append("It is an original attack: its behaviour is unlike that of the known ones.")
    if alert["released"]:
        sentences.append("It has since been released to the queue and the outputs.")
    return {
        **{name: alert[name] for name in ("id", "group_id", "verdict", "reason", "score", "model_id")},
        "model_kind": model and model.kind,
        "threshold": model and model.threshold,
        "why": sentences,
        "contributions": _contributions(alert, model) if model else [],
        "rules": _firing_rules(alert, model) if model else [],
        "nearest": nearest_labelled(connection, alert),
    }


def _model(connection: Connection, model_id: int | None) -> Model | None:
    try:
        return model_archive.load(data) if (data := model_id and models.data(connection, model_id)) else None
    except model_archive.UnusableModelError:
        return None


def _cause(connection: Connection, alert: Record, model: Model | None) -> str:
    """The deciding row of the verdict table."""
    decision, score = Decision(alert["decision"]), alert["score"]
    threshold = "its threshold" + (
        f" of {model.threshold:.3g}" if model and model.threshold is not None else ""
    )
    scored = "" if score is None else f"model {alert['model_id']} scored it {score:.3g}"
    match decision, decision.withheld or decision.reason:
        case _, "rule":
            return _rule(connection, alert["rule_id"])
        case Decision.ESCALATE_LABEL, _:
            return "its group had a true-positive label that was not resolved"
        case _, "label":
            return (
                "its group is frequent, had only false-positive labels, and behaved as it did when labelled"
            )
        case _, "incident":
            return (
                f"its source, {alert['src_ip'] or alert['src_name']}, "
                "had lately taken part in a true positive"
            )
        case _, "no-model" if score is None:
            return "no model was active"
        case _, "no-model" | "unfamiliar" if model is None:
            return f"{scored}, but could not vouch for it, and can no longer be loaded"
        case _, "no-model" if model and model.threshold is not None:
            return f"{scored}, but the audit sample had stopped that model from suppressing"
        case _, "no-model":
            return f"{scored}, but had too little evidence to be allowed to suppress"
        case _, "unfamiliar" if model and alert["rule"] not in model.signatures["rule"]:
            return f"{scored}, but was trained on no alert of this signature"
        case _, "unfamiliar":
            return f"{scored}, but no label vouched to it for this signature at such a rate"
        case Decision.ESCALATE_MODEL, _:
            return f"{scored}, and from {ESCALATE_SCORE} an alert is escalated"
        case Decision.REVIEW_MODEL, _:
            return f"{scored}, which is not under {threshold}"
    return f"{scored}, under {threshold}"


def _rule(connection: Connection, rule_id: int) -> str:
    rule = Rule.from_json(rules.definition(connection, rule_id))
    until = f", until {times.readable(rule.expires_at)} UTC" if rule.expires_at else ""
    return (
        f'{rule.action} rule {rule_id} matches it ({rule.describe()}{until}), with the reason "{rule.reason}"'
    )


def _inputs(alert: Record, model: Model) -> Array:
    row: Array = model.inputs(as_batch(alert), unpack(pl.Series([alert["context"]], dtype=pl.Binary)))[0]
    return row


def _contributions(alert: Record, model: Model) -> list[Record]:
    if not hasattr(model.scorer, "contributions"):
        return []
    row, found = _inputs(alert, model), []
    for column, weight in model.scorer.contributions(row, MOST_REASONS):
        feature, value = FEATURES[model.input_keys[column]], float(row[column])
        text = f"{value:.6g}"
        # A model sees context as logarithmic levels; people want the number that a level stands for.
        if feature in CONTEXT:
            value = from_level(int(value))
            text = f"{'about ' if value > 15 else ''}{value:,.0f}"
        described = f"{feature.caption} = {text}"
        found.append({"input": described, "name": feature.key, "value": value, "log_odds": round(weight, 4)})
    return found


def _firing_rules(alert: Record, model: Model) -> list[Record]:
    if not hasattr(model.scorer, "firing_rules"):
        return []
    fired = model.scorer.firing_rules(_inputs(alert, model), model.input_keys, MOST_REASONS)
    return [{"rule": text, "strength": round(strength, 4)} for text, strength in fired]
