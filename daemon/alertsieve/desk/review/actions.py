"""What one key in `review` does, and how it is taken back."""

from dataclasses import dataclass, replace

import polars as pl

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.errors import UserError
from alertsieve.feedback import labelling, mutes, ranges
from alertsieve.feedback.actions import Author, current_user
from alertsieve.feedback.targets import Target
from alertsieve.text import counted
from alertsieve_db.backends.bulk import fetch
from alertsieve_db.database import Database
from alertsieve_db.queries.desk import labels, summaries
from alertsieve_db.queries.filters import NAME_PREFIX, Filter
from alertsieve_db.queries.records import Record

MUTE_LASTS = "30d"
SCOPES = {
    "group": "this group",
    "signature": "its signature",
    "src": "its signature from its source",
    "dst": "its signature to its destination",
    "network": "its signature and a network",
}
_SUMMARY = (*ranges.GROUP_COLUMNS, "rule", "open_count", "true_count", "unresolved")


@dataclass(frozen=True)
class Cover:
    """The groups that a decision is about, as they were when the analyst saw them."""

    words: str
    # What a mute would match.
    match: Filter
    groups: pl.DataFrame
    # The newest action at that time.
    seen: int

    def without(self, excluded: pl.Expr) -> "Cover":
        return replace(self, groups=self.groups.filter(~excluded.fill_null(value=False)))

    def __str__(self) -> str:
        return (
            f"{counted(int(self.groups['alert_count'].sum()), 'alert')} "
            f"in {counted(self.groups.height, 'group')}"
        )


@dataclass(frozen=True)
class _Done:
    words: str
    action_id: int | None
    mute_id: int | None = None


class Decisions:
    """One sitting's decisions, within the filters that `review` was started with."""

    def __init__(self, database: Database, match: Filter, settings: Triage) -> None:
        self._database, self._match, self._settings = database, match, settings
        self._done: list[_Done] = []

    def cover(self, group: Record, seen: int, scope: str, network: str | None = None) -> Cover:
        if scope == "group":
            # Alerts that came after the list was drawn stay open.
            listed = pl.DataFrame([{name: group[name] for name in _SUMMARY}]).cast(
                {"true_count": pl.Int64, "unresolved": pl.Boolean}
            )
            return Cover(f"group {group['group_id']}", Filter(groups=(group["group_id"],)), listed, seen)
        match, words = replace(self._match, signature=(group["rule"],)), f"signature {group['rule']}"
        if scope == "src":
            match, words = (
                replace(match, src=(_end(group, scope),)),
                f"{words} from {group[scope] or 'no source'}",
            )
        elif scope == "dst":
            match, words = (
                replace(match, dst=(_end(group, scope),)),
                f"{words} to {group[scope] or 'no destination'}",
            )
        elif scope == "network":
            match, words = replace(match, host=(str(network),)), f"{words} from or to {network}"
        with self._database.read() as connection:
            found = fetch(connection, summaries.group_query(connection, match, _SUMMARY))
            seen = labels.newest_action(connection)
        waiting = found.filter(pl.col("open_count") > 0, pl.col("rule") == group["rule"])
        return Cover(words, match, waiting, seen)

    def label(
        self, cover: Cover, *, is_true: bool, attack_type: str | None = None, overrules: bool = False
    ) -> str:
        target = replace(_target(cover), overrules=overrules).labelled(
            is_true=is_true, attack_type=attack_type
        )
        outcome, covered = labelling.label(self._database, target, Author())
        size = f"{counted(covered.alerts, 'alert')} in {counted(covered.groups, 'group')}"
        words = self._record(f"labelled {size} {'true' if is_true else 'false'}", outcome.action_id)
        spared = f" Spared {counted(covered.spared, 'alert')} labelled true." if covered.spared else ""
        return words + spared + _effects(outcome)

    def resolve(self, cover: Cover) -> str:
        outcome = labelling.resolve(self._database, _target(cover), Author())
        return self._record(f"resolved {cover}", outcome.action_id)

    def note(self, cover: Cover, text: str) -> str:
        outcome = labelling.add_note(self._database, _target(cover), Author(note=text))
        return self._record(f"noted {cover.words}", outcome.action_id)

    def mute(self, cover: Cover, reason: str) -> str:
        """Hide later alerts, and close the stored ones without a label. True positives stay open."""
        rule = mutes.mute_rule(self._database, cover.match, reason, times.moment(MUTE_LASTS, ahead=True))
        mute_id = mutes.add_mute(self._database, rule, current_user())
        closing, action_id = cover.without(pl.col("unresolved")), None
        try:
            if closing.groups.height:
                author = Author(note=f"mute {mute_id}: {reason}")
                action_id = labelling.resolve(self._database, _target(closing), author).action_id
        finally:
            words = self._record(f"muted {cover.words} for {MUTE_LASTS}", action_id, mute_id)
        return words

    def undo(self) -> str:
        if not self._done:
            raise UserError("nothing to undo since this started; `alertsieve undo` goes further back")
        done, effects = self._done[-1], ""
        try:
            if done.mute_id is not None:
                mutes.remove_mute(self._database, done.mute_id)
                self._done[-1] = replace(done, mute_id=None)
                effects = _effects(labelling.release_muted(self._database, done.mute_id, Author()))
            if done.action_id is not None:
                effects += _effects(labelling.undo(self._database, Author(), self._settings, done.action_id))
        except UserError:
            # Someone else has taken it back already.
            self._done.pop()
            raise
        self._done.pop()
        return f"Undone: {done.words}.{effects}"

    def _record(self, words: str, action_id: int | None, mute_id: int | None = None) -> str:
        self._done.append(_Done(words, action_id, mute_id))
        return f"{words[0].upper()}{words[1:]}."


def _end(group: Record, side: str) -> str:
    return str(group[f"{side}_ip"] or NAME_PREFIX + (group[f"{side}_name"] or ""))


def _target(cover: Cover) -> Target:
    if cover.groups.is_empty():
        raise UserError(f"{cover.words} has no open group that this may change")
    return Target(ranges.of_groups(cover.groups), cover.seen)


def _effects(outcome: labelling.Outcome) -> str:
    released = f" Released {counted(outcome.released, 'suppressed alert')}." if outcome.released else ""
    return released + (f" The model has stopped suppressing: {outcome.halted}." if outcome.halted else "")
