"""Which hidden alerts come back when a label or a resolution is undone."""

import polars as pl
from sqlalchemy import RowMapping

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.features.levels import named, unpack
from alertsieve.features.subjects import COLUMNS, subjects
from alertsieve.feedback import labels_in_force, ranges
from alertsieve.feedback.actions import Action
from alertsieve.feedback.vouching import GroupSubjects
from alertsieve.patterns.hindsight import GUESSED, between_hosts
from alertsieve.patterns.learning import learn
from alertsieve.patterns.matching import current, misfit
from alertsieve.patterns.signs import REACH, spreading
from alertsieve.triage import memory
from alertsieve.triage.watched_hosts import WatchedHosts
from alertsieve_db.queries import models, selection
from alertsieve_db.queries.desk import labels
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.patterns import narrowing
from alertsieve_db.schema.decisions import Decision

_FALSE = ~pl.col("is_true")
_BY_LABEL, _BY_PATTERN, _BY_MODEL = (
    pl.col("decision") == int(decision)
    for decision in (Decision.SUPPRESS_LABEL, Decision.SUPPRESS_PATTERN, Decision.SUPPRESS_MODEL)
)


def take_back(action: Action, undone: RowMapping, entries: pl.DataFrame, settings: Triage) -> None:
    """Release what was hidden only because of the `undone` action, whose ranges are `entries`."""
    taught = _suppressed_by_later_models(action, undone)
    false = entries.filter(_FALSE)
    generalised = _suppressed_since(action, false)
    beside = _suppressed_beside(action, undone, false)
    action.lock(pl.concat(each["group_id"] for each in (entries, taught, generalised, beside)))
    action.read_history()
    if undone["kind"] == "label":
        action.save()
        learn(action.connection, action.groups["family"].unique())
    true_again = _true_again(action, entries, undone["kind"])
    suppressed = action.suppressed_in(
        pl.concat([false["group_id"], true_again["group_id"]]), "time", "context"
    )
    still_false = action.spans.filter(_FALSE)
    found = [
        taught,
        beside,
        _outside_patterns(action, generalised, settings),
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


def _suppressed_since(action: Action, false: pl.DataFrame) -> pl.DataFrame:
    """What patterns and models have hidden of these ranges' signatures, since their groups began."""
    match = Filter(groups=tuple(false["group_id"].unique()))
    groups = selection.find_groups(action.connection, match, ["family", "first_alert_id"])
    since = groups.group_by("family").agg(pl.min("first_alert_id"))
    match = narrowing(action.connection, since["family"].to_list())
    hidden = labels.suppressed_alerts(action.connection, match, "family").filter(_BY_PATTERN | _BY_MODEL)
    return hidden.join(since, on="family").filter(pl.col("id") > pl.col("first_alert_id"))


def _suppressed_beside(action: Action, undone: RowMapping, false: pl.DataFrame) -> pl.DataFrame:
    """What was hidden between hosts against which a signature, now new again, would have been a sign."""
    keys = labels.no_longer_false(action.connection, [undone["id"]]) if false.height else []
    groups = selection.find_groups(
        action.connection, Filter(groups=tuple(false["group_id"].unique())), ["group_id", "signature_key"]
    )
    new = false.join(groups.filter(pl.col("signature_key").is_in(keys)), on="group_id", how="semi")
    if new.is_empty():
        return new.select("group_id", id="group_id", ordinal="group_id")
    return between_hosts(action.connection, new, GUESSED, REACH, times.now())


def _outside_patterns(action: Action, suppressed: pl.DataFrame, settings: Triage) -> pl.DataFrame:
    """The alerts without a label that the patterns, as they now are, would not let be hidden."""
    patterns, kept = current(action.connection), [suppressed["id"].clear()]
    incidents = WatchedHosts(
        labels.true_positive_hosts(action.connection), times.duration(settings.incident_lasts)
    )
    columns = {"id", "decision", "context", "is_true", "family", *selection.BATCH_COLUMNS, *COLUMNS}
    for batch in selection.alert_batches(
        action.connection, Filter(ids=tuple(suppressed["id"].sort())), sorted(columns)
    ):
        each_alone = pl.int_range(batch.height, eager=True)
        facts = batch.hstack(patterns.facts(batch, subjects(batch), each_alone))
        facts = facts.with_columns(
            **incidents.facts(facts),
            **named(unpack(batch["context"])),
            # Only the undo is in question: not the pattern's age, a peer's, or a model's score.
            time="pattern_time",
            latest="pattern_time",
            like_attack=False,
            dst_age=pl.lit(None, pl.Int64),
        )
        by_pattern = (
            pl.col("is_active")
            & misfit(settings.pattern_lasts).is_null()
            & (~pl.col("incident") | pl.col("excused"))
        )
        holds = pl.when(_BY_PATTERN).then(by_pattern).otherwise(pl.col("pattern_part").is_null())
        kept.append(facts.filter((holds & spreading().is_null()) | pl.col("is_true").is_not_null())["id"])
    return suppressed.filter(~pl.col("id").is_in(pl.concat(kept).implode()))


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
    facts = facts.with_columns(**named(unpack(facts["context"])), true_count=0, latest="time", new_part=None)
    return facts.filter(~memory.remembered(memory.lapse(settings)))


def _with_new_subjects(action: Action, suppressed: pl.DataFrame, false: pl.DataFrame) -> pl.DataFrame:
    """The alerts that no remaining label covers, and whose subject none of them saw."""
    covered = ranges.with_range(suppressed.select("id", "group_id", "ordinal"), false.select(ranges.KEYS))
    ids = suppressed.join(false, on="group_id", how="semi").join(covered, on="id", how="anti")["id"]
    columns, vouched = ["id", "group_id", *COLUMNS], GroupSubjects()
    new = [
        batch["id"].filter(
            vouched.new_parts(action.connection, subjects(batch), batch["group_id"]).is_not_null()
        )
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
