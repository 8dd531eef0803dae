"""Wording a mute, and trying a rule against history."""

from dataclasses import dataclass

import polars as pl

from alertsieve import times
from alertsieve.errors import UserError
from alertsieve.feedback import targets
from alertsieve.triage.rules import CONDITIONS, Rule
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter, host_condition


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
    columns = ["group_id", "sensor", "signature_key", "src_ip", "dst_ip", "src_name", "dst_name"]
    with database.read() as connection:
        found = selection.find_groups(connection, Filter(groups=group_ids), columns)
    targets.require_all("group", group_ids, found)
    group = found.row(0, named=True)
    ends = {end: host_condition(group[f"{end}_ip"], group[f"{end}_name"]) for end in ("src", "dst")}
    return {"sensor": group["sensor"], "signature": group["signature_key"], **ends}


def reach(database: Database, match: Filter) -> Reach:
    with database.read() as connection:
        if match.splits_groups:
            alerts = selection.find_alerts(connection, match, ["group_id", "is_true"])
            return Reach(alerts.height, alerts["group_id"].n_unique(), int(alerts["is_true"].sum()))
        groups = selection.find_groups(connection, match, ["alert_count", "true_count"])
    return Reach(int(groups["alert_count"].sum()), groups.height, groups.select(pl.sum("true_count")).item())
