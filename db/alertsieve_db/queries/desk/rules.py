"""Mutes, the rules that files have held, and their hit counts."""

from collections.abc import Mapping

import polars as pl
from sqlalchemy import Connection, Row, func, select, update

from alertsieve_db.backends import bulk
from alertsieve_db.backends.base import insert_row
from alertsieve_db.queries import control
from alertsieve_db.schema.expressions import (
    total,
)
from alertsieve_db.schema.tables import rule_hits, triage_rules


def register(connection: Connection, definitions: Mapping[int, str], now: int) -> dict[int, int]:
    """Give rules from files their ids, by digest."""
    rows = pl.DataFrame({"digest": list(definitions), "definition": list(definitions.values())})
    rows = rows.filter(~pl.col("digest").is_in(list(ids_by_digest(connection)))).sort("digest")
    bulk.insert(
        connection, triage_rules, rows.with_columns(created_at=now), "ON CONFLICT (digest) DO NOTHING"
    )
    return ids_by_digest(connection)


def ids_by_digest(connection: Connection) -> dict[int, int]:
    query = select(triage_rules.c.digest, triage_rules.c.id).where(triage_rules.c.digest.is_not(None))
    return {row.digest: row.id for row in connection.execute(query)}


def add_mute(connection: Connection, definition: str, who: str, now: int) -> int:
    mute_id = insert_row(connection, triage_rules, {"definition": definition, "who": who, "created_at": now})
    control.mutes_changed(connection)
    return mute_id


def remove_mute(connection: Connection, mute_id: int, now: int) -> bool:
    current = (triage_rules.c.digest.is_(None), triage_rules.c.removed_at.is_(None))
    removed = connection.execute(
        update(triage_rules).where(triage_rules.c.id == mute_id, *current).values(removed_at=now)
    )
    control.mutes_changed(connection)
    return removed.rowcount == 1


def mutes(connection: Connection) -> list[Row[int, str, str]]:
    query = select(triage_rules.c.id, triage_rules.c.definition, triage_rules.c.who).order_by(
        triage_rules.c.id
    )
    return list(
        connection.execute(query.where(triage_rules.c.digest.is_(None), triage_rules.c.removed_at.is_(None)))
    )


def definition(connection: Connection, rule_id: int) -> str:
    return str(
        connection.execute(select(triage_rules.c.definition).where(triage_rules.c.id == rule_id)).scalar_one()
    )


def hits(connection: Connection) -> dict[int, tuple[int, int]]:
    """For each rule that has decided an alert: how many, and the last one's time."""
    query = select(rule_hits.c.rule_id, total(rule_hits.c.hits), func.max(rule_hits.c.last_hit))
    return {
        rule: (count, last) for rule, count, last in connection.execute(query.group_by(rule_hits.c.rule_id))
    }
