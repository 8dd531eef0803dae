"""All that an analyst can do: label, note, resolve, release, undo, mute and drop. Front ends come here."""

from dataclasses import dataclass, replace

import polars as pl

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.errors import UserError
from alertsieve.feedback import audit, ranges, targets, teaching, undoing
from alertsieve.feedback.actions import Action, Author
from alertsieve.feedback.targets import Coverage, Target
from alertsieve.patterns import hindsight
from alertsieve.patterns.matching import stored_pattern
from alertsieve.text import counted
from alertsieve.triage.rules import Rule
from alertsieve_db.database import Database
from alertsieve_db.queries import patterns
from alertsieve_db.queries.desk import labels, rules
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.ingest import streams


@dataclass(frozen=True)
class Outcome:
    action_id: int
    alerts: int
    groups: int
    # Suppressed alerts that this brought back.
    released: int
    # Set if these labels made the audit stop the model from suppressing.
    halted: str | None = None


class AllSparedError(UserError):
    """A false label was aimed at nothing but true positives."""


def label(database: Database, target: Target, author: Author) -> tuple[Outcome, Coverage]:
    """Record a target's labels. What is found true is released, as is what its hosts lately had hidden."""
    teaching.read_older_labels(database)
    with Action.begin(database, "label", author, seen=target.seen) as action:
        covered = _record(action, target, author)
        found_true = action.spans.filter("is_true", pl.col("action_id") == action.id)
        action.release(ranges.with_range(action.suppressed_in(found_true["group_id"]), found_true))
        if found_true.height:
            hindsight.after_true_label(action.connection, action.id, found_true, author.at)
            own = action.groups.join(found_true, on="group_id", how="semi")
            action.doubted = own["family"].unique().to_list()
    released = action.released + hindsight.release_due(database)[0].height
    outcome = Outcome(action.id, covered.alerts, covered.groups, released, audit.enforce(database))
    if covered.false:
        teaching.teach(database, action.groups)
    return outcome, covered


def resolve(database: Database, target: Target, author: Author) -> Outcome:
    """Close groups: they leave the queue, and a true positive among them no longer escalates later alerts."""
    return _without_label(database, "resolve", target, author)


def add_note(database: Database, target: Target, author: Author) -> Outcome:
    return _without_label(database, "note", target, author)


def _without_label(database: Database, kind: str, target: Target, author: Author) -> Outcome:
    with Action.begin(database, kind, author, seen=target.seen) as action:
        covered = _record(action, target, author)
    return Outcome(action.id, covered.alerts, covered.groups, 0)


def _record(action: Action, target: Target, author: Author) -> Coverage:
    action.lock(target.ranges["group_id"])
    stored = replace(target, ranges=target.ranges.join(action.groups, on="group_id", how="semi"))
    targets.require_unmoved(action.connection, stored)
    covered = targets.coverage(action.connection, stored, author.origin)
    require_some(covered)
    action.add(covered.ranges)
    return covered


def require_some(covered: Coverage) -> None:
    if covered.spared and not covered.alerts:
        spared = counted(covered.spared, "alert")
        raise AllSparedError(f"spared {spared} labelled true, and no other matches; nothing was changed")
    if not covered.alerts:
        raise UserError("no stored alert matches; nothing was changed")


def count_suppressed(database: Database, match: Filter) -> int:
    with database.read() as connection:
        targets.require_named(connection, match)
        return labels.suppressed_alerts(connection, match).height


def release(database: Database, match: Filter, author: Author) -> Outcome:
    """Bring suppressed alerts back to the queue and the outputs."""
    with Action.begin(database, "release", author) as action:
        return _release(action, labels.suppressed_alerts(action.connection, match))


def release_muted(database: Database, mute_id: int, author: Author) -> Outcome:
    """Bring back all that a mute hid."""
    with Action.begin(database, "release", author) as action:
        return _release(action, labels.suppressed_by_rule(action.connection, mute_id))


def drop_pattern(database: Database, pattern_id: int, author: Author) -> Outcome:
    """End a pattern, and bring back all that it hid. Only later labels count towards another."""
    note = ": ".join(filter(None, (f"pattern {pattern_id}", author.note)))
    with Action.begin(database, "drop", replace(author, note=note)) as action:
        action.doubted = [stored_pattern(action.connection, pattern_id)["family"]]
        patterns.drop(action.connection, pattern_id, action.id)
        # No batch may hide another alert between this search and the end of the pattern.
        streams.lock_all_sensors(action.connection)
        match = patterns.narrowing(action.connection, action.doubted)
        return _release(action, labels.suppressed_by_pattern(action.connection, match, pattern_id))


def _release(action: Action, suppressed: pl.DataFrame) -> Outcome:
    action.lock(suppressed["group_id"])
    action.read_history()
    action.release(suppressed)
    return Outcome(action.id, 0, action.groups.height, action.released)


def undo(database: Database, author: Author, settings: Triage, action_id: int | None = None) -> Outcome:
    """Take back an action, by default the author's latest, and release what would be shown but for it."""
    with database.read() as connection:
        undone = labels.undoable_action(connection, action_id=action_id, who=author.who)
    if undone is None:
        raise UserError(
            f"{author.who} has nothing to undo"
            if action_id is None
            else f"action {action_id} is not a label, note or resolution that still stands"
        )
    teaching.read_older_labels(database)
    with Action.begin(database, "undo", author, undoes=undone["id"]) as action:
        entries = labels.entries_of_action(action.connection, undone["id"])
        undoing.take_back(action, undone, entries, settings)
    groups = entries["group_id"].n_unique()
    return Outcome(action.id, ranges.total(entries), groups, action.released, audit.enforce(database))


def mute(database: Database, rule: Rule, author: Author) -> int:
    """Put a rule from `mutes.mute_rule` in force, and return its id."""
    with database.write() as connection:
        return rules.add_mute(connection, rule.to_json(), author.who, author.at)


def unmute(database: Database, mute_id: int) -> Rule:
    with database.write() as connection:
        if not rules.remove_mute(connection, mute_id, times.now()):
            raise UserError(f"there is no mute {mute_id}: `alertsieve rules` lists them")
        return Rule.from_json(rules.definition(connection, mute_id))
