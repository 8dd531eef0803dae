"""Mutes, and trying a rule against history."""

from dataclasses import dataclass

import polars as pl

from alertsieve import times
from alertsieve.errors import UserError
from alertsieve.feedback import targets
from alertsieve.triage.rules import CONDITIONS, Rule
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.desk import rules
from alertsieve_db.queries.filters import NAME_PREFIX, Filter


@dataclass(frozen=True)
class Reach:
    """What a rule matches among the stored alerts."""

    alerts: int
    groups: int
    labelled_true: int


def mute_rule(database: Database, match: Filter, reason: str, expires: int) -> Rule:
    """A suppress rule for a filter, which may name one group."""
    conditions = {name: values for name in CONDITIONS if (values := getattr(match, name))}
    if match.groups:
        conditions |= _group_conditions(database, match.groups)
    if not conditions:
        raise UserError("say what to mute: give --group or filters")
    if expires <= times.now():
        raise UserError(f"the mute would have expired already, at {times.readable(expires)} UTC")
    return Rule(action="suppress", reason=reason, expires=times.iso(expires), **conditions)


def _group_conditions(database: Database, group_ids: tuple[int, ...]) -> dict[str, str]:
    if len(group_ids) > 1:
        raise UserError("mute one group at a time, or use filters")
    columns = ["group_id", "sensor", "rule", "src_ip", "dst_ip", "src_name", "dst_name"]
    with database.read() as connection:
        found = selection.find_groups(connection, Filter(groups=group_ids), columns)
    targets.require_all("group", group_ids, found)
    group = found.row(0, named=True)
    # The prefix keeps a name that looks like a network from being read as one.
    ends = {end: group[f"{end}_ip"] or NAME_PREFIX + (group[f"{end}_name"] or "") for end in ("src", "dst")}
    return {"sensor": group["sensor"], "signature": group["rule"], **ends}


def add_mute(database: Database, rule: Rule, who: str) -> int:
    with database.write() as connection:
        return rules.add_mute(connection, rule.to_json(), who, times.now())


def remove_mute(database: Database, mute_id: int) -> Rule:
    with database.write() as connection:
        if not rules.remove_mute(connection, mute_id, times.now()):
            raise UserError(f"there is no mute {mute_id}: `alertsieve rules` lists them")
        return Rule.from_json(rules.definition(connection, mute_id))


def reach(database: Database, match: Filter) -> Reach:
    with database.read() as connection:
        if match.splits_groups:
            alerts = selection.find_alerts(connection, match, ["group_id", "is_true"])
            return Reach(alerts.height, alerts["group_id"].n_unique(), int(alerts["is_true"].sum()))
        groups = selection.find_groups(connection, match, ["alert_count", "true_count"])
    return Reach(int(groups["alert_count"].sum()), groups.height, groups.select(pl.sum("true_count")).item())
