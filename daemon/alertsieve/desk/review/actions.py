"""What one key in `review` does, and how it is taken back."""

from dataclasses import dataclass, replace

import polars as pl

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.desk.groups import Group
from alertsieve.errors import UserError
from alertsieve.feedback import labelling, mutes, ranges
from alertsieve.feedback.actions import Author
from alertsieve.feedback.targets import Target
from alertsieve.text import counted, in_groups
from alertsieve_db.database import Database
from alertsieve_db.queries.desk import labels, summaries
from alertsieve_db.queries.filters import Filter, host_condition

MUTE_LASTS = "30d"
SCOPES = {
    "group": "this group",
    "signature": "its signature",
    "src": "its signature from its source",
    "dst": "its signature to its destination",
    "network": "its signature and a network",
}
_HAS_TRUE = pl.col("true_count") > 0
_SUMMARY = (*ranges.GROUP_COLUMNS, "signature_key", "open_count", "true_count", "unresolved")


@dataclass(frozen=True)
class Cover:
    """The groups that a decision is about, as they were when the analyst saw them."""

    words: str
    # What a mute would match.
    match: Filter
    groups: pl.DataFrame
    # The newest action at that time.
    seen: int

    @property
    def holds_findings(self) -> bool:
        return self.groups.filter(_HAS_TRUE).height > 0

    def without_findings(self) -> "Cover":
        """Leave out the groups that hold a true positive, which deserve decisions of their own."""
        return replace(self, groups=self.groups.remove(_HAS_TRUE))

    def __str__(self) -> str:
        return in_groups(int(self.groups["alert_count"].sum()), self.groups.height)


@dataclass(frozen=True)
class _Done:
    words: str
    action_id: int | None
    mute_id: int | None = None


class Sitting:
    """One analyst's actions, within the filters that `review` was started with."""

    def __init__(self, database: Database, match: Filter, settings: Triage, who: str) -> None:
        self._database, self._match, self._settings, self._who = database, match, settings, who
        self._done: list[_Done] = []

    def cover(self, group: Group, seen: int, scope: str, network: str | None = None) -> Cover:
        if scope == "group":
            # Alerts that came after the list was drawn stay open.
            listed = pl.DataFrame([{name: group.summary[name] for name in _SUMMARY}]).cast(
                {"true_count": pl.Int64, "unresolved": pl.Boolean}
            )
            return Cover(f"group {group.group_id}", Filter(groups=(group.group_id,)), listed, seen)
        match, words = (
            replace(self._match, signature=(group.signature_key,)),
            f"signature {group.signature_key}",
        )
        if scope == "src":
            match = replace(match, src=(host_condition(group.src_ip, group.src_name),))
            words += f" from {group.src or 'no source'}"
        elif scope == "dst":
            match = replace(match, dst=(host_condition(group.dst_ip, group.dst_name),))
            words += f" to {group.dst or 'no destination'}"
        elif scope == "network":
            match = replace(match, host=(str(network),))
            words += f" from or to {network}"
        with self._database.read() as connection:
            found = summaries.find_active(connection, match, _SUMMARY)
            seen = labels.newest_action(connection)
        waiting = found.filter(pl.col("open_count") > 0, pl.col("signature_key") == group.signature_key)
        return Cover(words, match, waiting, seen)

    def label(
        self, cover: Cover, *, is_true: bool, attack_type: str | None = None, overrules: bool = False
    ) -> str:
        target = replace(_target(cover), overrules=overrules).labelled(
            is_true=is_true, attack_type=attack_type
        )
        outcome, covered = labelling.label(self._database, target, Author(self._who))
        words = self._record(f"labelled {covered.size} {'true' if is_true else 'false'}", outcome.action_id)
        spared = f" Spared {counted(covered.spared, 'alert')} labelled true." if covered.spared else ""
        return words + spared + _effects(outcome)

    def resolve(self, cover: Cover) -> str:
        outcome = labelling.resolve(self._database, _target(cover), Author(self._who))
        return self._record(f"resolved {cover}", outcome.action_id)

    def note(self, cover: Cover, text: str) -> str:
        outcome = labelling.add_note(self._database, _target(cover), Author(self._who, note=text))
        return self._record(f"noted {cover.words}", outcome.action_id)

    def mute(self, cover: Cover, reason: str) -> str:
        """Hide later alerts, and close the stored ones without a label. True positives stay open."""
        rule = mutes.mute_rule(self._database, cover.match, reason, times.moment(MUTE_LASTS, ahead=True))
        mute_id = labelling.mute(self._database, rule, Author(self._who))
        closing, action_id = replace(cover, groups=cover.groups.remove("unresolved")), None
        try:
            if closing.groups.height:
                author = Author(self._who, note=f"mute {mute_id}: {reason}")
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
                labelling.unmute(self._database, done.mute_id)
                self._done[-1] = replace(done, mute_id=None)
                effects = _effects(labelling.release_muted(self._database, done.mute_id, Author(self._who)))
            if done.action_id is not None:
                effects += _effects(
                    labelling.undo(self._database, Author(self._who), self._settings, done.action_id)
                )
        except UserError:
            # Someone else has taken it back already.
            self._done.pop()
            raise
        self._done.pop()
        return f"Undone: {done.words}.{effects}"

    def _record(self, words: str, action_id: int | None, mute_id: int | None = None) -> str:
        self._done.append(_Done(words, action_id, mute_id))
        return f"{words[0].upper()}{words[1:]}."


def _target(cover: Cover) -> Target:
    if cover.groups.is_empty():
        raise UserError(f"{cover.words} has no open group that this may change")
    return Target(ranges.of_groups(cover.groups), cover.seen)


def _effects(outcome: labelling.Outcome) -> str:
    released = f" Released {counted(outcome.released, 'suppressed alert')}." if outcome.released else ""
    return released + (f" The model has stopped suppressing: {outcome.halted}." if outcome.halted else "")
