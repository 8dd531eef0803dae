"""The reporting views. They read the summaries that are written with the alerts, never the alerts."""

from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import (
    ColumnElement,
    Double,
    FromClause,
    exists,
    func,
    literal,
    literal_column,
    select,
    union_all,
)

from alertsieve_db.schema.decisions import Decision
from alertsieve_db.schema.expressions import (
    IS_UNDOING,
    Dialect,
    Query,
    Value,
    has_verdict,
    named,
    total,
    undoing,
)
from alertsieve_db.schema.tables import (
    actions,
    activations,
    control,
    daily_totals,
    group_labels,
    groups,
    label_entries,
    model_totals,
    models,
    pattern_hits,
    patterns,
    releases,
    sensors,
    signatures,
)


@dataclass(frozen=True)
class Scope:
    """What a report covers. A view covers everything."""

    sql: Dialect
    # Named `daily_totals`, and with its columns.
    totals: FromClause = daily_totals
    group_ids: Query | None = None

    def covers(self, group_id: Value) -> list[ColumnElement[bool]]:
        return [] if self.group_ids is None else [group_id.in_(self.group_ids)]

    def time(self, column: Value) -> Value:
        return literal_column(self.sql.time.format(column))

    def day(self, column: Value) -> Value:
        return literal_column(self.sql.day.format(column))


View = Callable[[Scope], Query]


def decision_word(decision: Value, name: str) -> Value:
    """The `verdict`, `reason` or `withheld` of a stored decision."""
    # As text, since PostgreSQL cannot group by an expression that has parameters.
    cases = (f"WHEN {each:d} THEN '{word}'" for each in Decision if (word := getattr(each, name)))
    return literal_column(f"CASE {decision} {' '.join(cases)} END")


def _share(part: Value, whole: Value) -> Value:
    return part.cast(Double).op("/")(func.nullif(whole, 0).self_group())


def _volumes(totals: FromClause) -> dict[str, Value]:
    count, decision = totals.c.alert_count, totals.c.decision
    return {
        "alerts": total(count),
        "escalated": total(count, has_verdict(decision, "escalate")),
        "for_review": total(count, has_verdict(decision, "review")),
        "suppressed": total(count, has_verdict(decision, "suppress")),
    }


def _daily(scope: Scope) -> Query:
    day, volumes = scope.totals.c.day, _volumes(scope.totals)
    reduction = _share(volumes["suppressed"], volumes["alerts"])
    return named(day=scope.day(day), **volumes, reduction=reduction).group_by(day)


def _verdicts(scope: Scope) -> Query:
    totals = scope.totals
    verdict, reason = (decision_word(totals.c.decision, name) for name in ("verdict", "reason"))
    return (
        named(
            day=scope.day(totals.c.day),
            sensor=sensors.c.name,
            verdict=verdict,
            reason=reason,
            alerts=total(totals.c.alert_count),
        )
        .join_from(totals, sensors, sensors.c.id == totals.c.sensor_id)
        .group_by(totals.c.day, sensors.c.name, verdict, reason)
    )


def _signatures(scope: Scope) -> Query:
    totals, volumes = scope.totals, _volumes(scope.totals)
    by_revision = (
        named(id=totals.c.signature_id, alerts=volumes["alerts"], suppressed=volumes["suppressed"])
        .group_by(totals.c.signature_id)
        .subquery("by_revision")
    )
    by_rule = (
        named(
            newest=func.max(signatures.c.id),
            alerts=total(by_revision.c.alerts),
            suppressed=total(by_revision.c.suppressed),
        )
        .join_from(by_revision, signatures, signatures.c.id == by_revision.c.id)
        .group_by(signatures.c.rule)
        .subquery("by_rule")
    )
    labelled = (
        named(
            rule=signatures.c.rule, tp=total(group_labels.c.true_count), fp=total(group_labels.c.false_count)
        )
        .join_from(group_labels, groups, groups.c.id == group_labels.c.group_id)
        .join(signatures, signatures.c.id == groups.c.signature_id)
        .where(*scope.covers(groups.c.id))
        .group_by(signatures.c.rule)
        .subquery("labelled")
    )
    return (
        named(
            rule=signatures.c.rule,
            gid=signatures.c.gid,
            sid=signatures.c.sid,
            alerts=by_rule.c.alerts,
            suppressed=by_rule.c.suppressed,
            labelled_true=func.coalesce(labelled.c.tp, 0),
            labelled_false=func.coalesce(labelled.c.fp, 0),
            false_positive_rate=_share(labelled.c.fp, labelled.c.tp + labelled.c.fp),
            signature=signatures.c.signature,
        )
        .join_from(by_rule, signatures, signatures.c.id == by_rule.c.newest)
        .outerjoin(labelled, labelled.c.rule == signatures.c.rule)
    )


def _hosts(scope: Scope) -> Query:
    def end(name: str) -> Query:
        return named(
            host=func.coalesce(groups.c[f"{name}_ip"], groups.c[f"{name}_name"]),
            alerts=groups.c.alert_count,
            sent=groups.c.alert_count if name == "src" else literal(0),
            open=groups.c.open_count,
        ).where(*scope.covers(groups.c.id))

    ends = union_all(end("src"), end("dst")).subquery("ends")
    return (
        named(
            host=ends.c.host,
            alerts=total(ends.c.alerts),
            as_source=total(ends.c.sent),
            as_destination=total(ends.c.alerts) - total(ends.c.sent),
            open_alerts=total(ends.c.open),
            groups=func.count(),
        )
        .where(ends.c.host.is_not(None))
        .group_by(ends.c.host)
    )


def _groups(scope: Scope) -> Query:
    return (
        named(
            group_id=groups.c.id,
            sensor=sensors.c.name,
            src=func.coalesce(groups.c.src_ip, groups.c.src_name),
            dst=func.coalesce(groups.c.dst_ip, groups.c.dst_name),
            alerts=groups.c.alert_count,
            suppressed=groups.c.suppressed_count,
            open_alerts=groups.c.open_count,
            labelled_true=func.coalesce(group_labels.c.true_count, 0),
            labelled_false=func.coalesce(group_labels.c.false_count, 0),
            first_seen=scope.time(groups.c.first_seen),
            last_seen=scope.time(groups.c.last_seen),
            rule=signatures.c.rule,
            signature=signatures.c.signature,
        )
        .outerjoin_from(groups, sensors, sensors.c.id == groups.c.sensor_id)
        .outerjoin(signatures, signatures.c.id == groups.c.signature_id)
        .outerjoin(group_labels, group_labels.c.group_id == groups.c.id)
        .where(*scope.covers(groups.c.id))
    )


def _suppressed(scope: Scope) -> Query:
    return _groups(scope).where(groups.c.suppressed_count > 0)


def _labels(scope: Scope) -> Query:
    entries = label_entries.c
    own = [entries.action_id == actions.c.id, *scope.covers(entries.group_id)]
    size = entries.last_ordinal - entries.first_ordinal + 1

    def of_entries(value: Value) -> Value:
        return select(value).where(*own).scalar_subquery()

    released = (
        named(action_id=releases.c.action_id, alerts=func.count())
        .where(*scope.covers(releases.c.group_id))
        .group_by(releases.c.action_id)
        .subquery("released")
    )
    query = (
        named(
            action_id=actions.c.id,
            time=scope.time(actions.c.at),
            kind=actions.c.kind,
            who=actions.c.who,
            source=actions.c.source,
            groups=of_entries(func.count(entries.group_id.distinct())),
            labelled_true=of_entries(total(size, entries.is_true)),
            labelled_false=of_entries(total(size, ~entries.is_true)),
            released=func.coalesce(released.c.alerts, 0),
            undoes=actions.c.undoes,
            undone_by=undoing.c.id,
            note=actions.c.note,
        )
        .outerjoin_from(actions, undoing, IS_UNDOING)
        .outerjoin(released, released.c.action_id == actions.c.id)
    )
    if scope.group_ids is None:
        return query
    touching = select(entries.action_id).where(*scope.covers(entries.group_id)).correlate(None)
    return query.where(
        func.coalesce(actions.c.undoes, actions.c.id).in_(touching) | released.c.alerts.is_not(None)
    )


def _models(scope: Scope) -> Query:
    activated = (
        named(model_id=activations.c.model_id, at=func.max(activations.c.at))
        .group_by(activations.c.model_id)
        .subquery("activated")
    )
    hidden = select(total(model_totals.c.hidden)).where(model_totals.c.model_id == models.c.id)
    return named(
        model_id=models.c.id,
        created=scope.time(models.c.created_at),
        kind=models.c.kind,
        sampler=models.c.sampler,
        labelled_alerts=models.c.labelled_alerts,
        threshold=models.c.threshold,
        false_removed=models.c.false_removed,
        true_missed=models.c.true_missed,
        suppressed=hidden.scalar_subquery(),
        active=exists().where(control.c.active_model_id == models.c.id),
        last_activated=scope.time(activated.c.at),
    ).outerjoin_from(models, activated, activated.c.model_id == models.c.id)


def _patterns(scope: Scope) -> Query:
    hits = select(total(pattern_hits.c.hits)).where(pattern_hits.c.pattern_id == patterns.c.id)
    return named(
        pattern_id=patterns.c.id,
        rule=patterns.c.family,
        state=patterns.c.state,
        false_groups=patterns.c.false_groups,
        false_alerts=patterns.c.false_alerts,
        last_false=scope.time(patterns.c.last_false_time),
        suppressed=hits.scalar_subquery(),
        covers=patterns.c.covers,
    )


REPORT_VIEWS: dict[str, View] = {
    "report_daily": _daily,
    "report_verdicts": _verdicts,
    "report_signatures": _signatures,
    "report_hosts": _hosts,
    "report_groups": _groups,
    "report_suppressed": _suppressed,
    "report_labels": _labels,
    "report_models": _models,
    "report_patterns": _patterns,
}
