"""Which hidden alerts come back when a label or a resolution is undone."""

import polars as pl
from sqlalchemy import RowMapping

from alertsieve.config.settings import Triage
from alertsieve.features.levels import group_rates
from alertsieve.features.subjects import COLUMNS
from alertsieve.feedback import labels_in_force, ranges
from alertsieve.feedback.actions import Action
from alertsieve.feedback.vouching import Vouched
from alertsieve.triage import memory
from alertsieve_db.queries import models, selection
from alertsieve_db.queries.desk import labels
from alertsieve_db.queries.filters import Filter
from alertsieve_db.schema.decisions import Decision

_FALSE = ~pl.col("is_true")
_BY_LABEL, _BY_MODEL = (
    pl.col("decision") == int(decision) for decision in (Decision.SUPPRESS_LABEL, Decision.SUPPRESS_MODEL)
)


def take_back(action: Action, undone: RowMapping, entries: pl.DataFrame, settings: Triage) -> None:
    """Release what was hidden only because of the `undone` action, whose ranges are `entries`."""
    taught = _suppressed_by_later_models(action, undone)
    action.lock(pl.concat([entries["group_id"], taught["group_id"]]))
    action.read_history()
    false = entries.filter(_FALSE)
    true_again = _true_again(action, entries, undone["kind"])
    suppressed = action.suppressed_in(
        pl.concat([false["group_id"], true_again["group_id"]]), "time", "context"
    )
    still_false = action.spans.filter(_FALSE)
    found = [
        taught,
        _unvouched(
            suppressed.filter(_BY_LABEL).join(false, on="group_id", how="semi"), still_false, settings
        ),
        _after(suppressed.filter(_BY_MODEL), false.join(still_false, on="group_id", how="anti")),
        _after(suppressed, true_again),
        _with_new_subjects(action, _after(suppressed.filter(_BY_LABEL | _BY_MODEL), false), still_false),
    ]
    action.release(pl.concat(alerts.select("id", "group_id", "ordinal") for alerts in found).unique("id"))
    if undone["kind"] != "note":
        _restore_urgency(action, entries)


def _suppressed_by_later_models(action: Action, undone: RowMapping) -> pl.DataFrame:
    """What later models hid of the signatures that no other label calls false."""
    pupils = models.trained_since(action.connection, undone["at"])
    keys = labels.no_longer_false(action.connection, [undone["id"]]) if pupils else []
    suppressed = labels.suppressed_alerts(
        action.connection, Filter(signature=tuple(keys)), "model_id", "signature_key"
    )
    return suppressed.filter(_BY_MODEL, pl.col("model_id").is_in(pupils), pl.col("signature_key").is_in(keys))


def _true_again(action: Action, entries: pl.DataFrame, kind: str) -> pl.DataFrame:
    """The undone ranges of the groups in which they had silenced a true positive."""
    if kind == "resolve":
        groups = labels_in_force.summaries(action.entries, action.spans).filter("unresolved")
    else:
        true = action.spans.filter("is_true")
        left = ranges.without(true, entries.filter(_FALSE)).group_by("group_id").agg(left=ranges.size().sum())
        groups = (
            true.group_by("group_id")
            .agg(all=ranges.size().sum())
            .join(left, on="group_id", how="left")
            .filter(pl.col("all") > pl.col("left").fill_null(0))
        )
    return entries.join(groups, on="group_id", how="semi")


def _after(alerts: pl.DataFrame, entries: pl.DataFrame) -> pl.DataFrame:
    ends = entries.group_by("group_id").agg(pl.max("last_ordinal"))
    return alerts.join(ends, on="group_id").filter(pl.col("ordinal") > pl.col("last_ordinal"))


def _unvouched(suppressed: pl.DataFrame, false: pl.DataFrame, settings: Triage) -> pl.DataFrame:
    """The alerts that no remaining label covers, and that memory would not hide by the labels before them."""
    suppressed = suppressed.join(
        ranges.with_range(suppressed, false.select(ranges.KEYS)), on="id", how="anti"
    )
    so_far = false.sort("last_ordinal").select(
        "group_id",
        "last_ordinal",
        pl.col("usual_minute", "usual_hour").cum_max().over("group_id"),
        last_false_time=labels_in_force.VOUCHED_TIME.cum_max().over("group_id"),
    )
    facts = suppressed.sort("ordinal").join_asof(
        so_far, left_on="ordinal", right_on="last_ordinal", by="group_id", check_sortedness=False
    )
    facts = facts.with_columns(**group_rates(facts["context"]), true_count=0, latest="time", new_part=None)
    return facts.filter(~memory.remembered(memory.lapse(settings)))


def _with_new_subjects(action: Action, suppressed: pl.DataFrame, false: pl.DataFrame) -> pl.DataFrame:
    """The alerts that no remaining label covers, and whose subject none of them saw."""
    covered = ranges.with_range(suppressed.select("id", "group_id", "ordinal"), false.select(ranges.KEYS))
    ids = suppressed.join(false, on="group_id", how="semi").join(covered, on="id", how="anti")["id"]
    columns, vouched = ["id", "group_id", *COLUMNS], Vouched()
    new = [
        batch["id"].filter(vouched.new_parts(action.connection, batch).is_not_null())
        for batch in selection.alert_batches(action.connection, Filter(ids=tuple(ids.sort())), columns)
    ]
    return suppressed.filter(pl.col("id").is_in(pl.concat([ids.clear(), *new]).implode()))


def _restore_urgency(action: Action, entries: pl.DataFrame) -> None:
    """Bring back the reopened alerts' verdict and score, which a group forgets at its next alert."""
    ends = entries.group_by("group_id").agg(pl.max("last_ordinal")).join(action.groups, on="group_id")
    grown = Filter(groups=tuple(ends.filter(pl.col("alert_count") > pl.col("last_ordinal"))["group_id"]))
    columns = ["group_id", "ordinal", "decision", "score", "original"]
    shown = selection.find_alerts(
        action.connection, Filter(groups=grown.groups, verdict=("escalate", "review")), columns
    )
    reopened = ranges.with_range(shown, ranges.without(entries, action.entries).select(ranges.KEYS))
    before = selection.find_groups(
        action.connection, grown, ["group_id", "open_decision", "top_score", "original"]
    )
    both = [
        reopened.select("group_id", open_decision="decision", top_score="score", original="original"),
        before,
    ]
    labels.update_groups(
        action.connection,
        pl.concat(both).group_by(id="group_id").agg(pl.min("open_decision"), pl.max("top_score", "original")),
    )
