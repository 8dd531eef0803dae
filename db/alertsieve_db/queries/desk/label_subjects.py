"""The subjects and context that each false label saw. They are kept, since retention removes the alerts."""

from collections.abc import Sequence

import polars as pl
from sqlalchemy import Connection, exists, func, select

from alertsieve_db.backends import bulk
from alertsieve_db.schema.expressions import STANDS
from alertsieve_db.schema.tables import actions, label_contexts, label_spans, label_subjects


def unread_spans(connection: Connection, group_ids: Sequence[int]) -> pl.DataFrame:
    """The ranges of the false labels in force on these groups whose subjects are not stored yet."""
    spans, seen = label_spans.c, label_subjects.c
    is_read = exists().where(seen.group_id == spans.group_id, seen.action_id == spans.action_id)
    query = select(*spans["group_id", "first_ordinal", "last_ordinal", "action_id"])
    return bulk.fetch(
        connection, query.where(bulk.among(connection, spans.group_id, group_ids), ~spans.is_true, ~is_read)
    )


def save(connection: Connection, subjects: pl.DataFrame, contexts: pl.DataFrame) -> None:
    """Store them, unless another process has just done so."""
    for table, rows in ((label_subjects, subjects), (label_contexts, contexts)):
        key = table.primary_key.columns.keys()
        bulk.insert(connection, table, rows.sort(key), f"ON CONFLICT ({', '.join(key)}) DO NOTHING")


def standing(connection: Connection, group_ids: Sequence[int]) -> pl.DataFrame:
    """Each subject that a standing label saw, with the first and last ordinal at which one did."""
    seen = label_subjects.c
    subject = seen["group_id", "part", "value"]
    query = (
        select(
            *subject,
            func.min(seen.first_ordinal).label("first_ordinal"),
            func.max(seen.last_ordinal).label("last_ordinal"),
        )
        .join(actions, actions.c.id == seen.action_id)
        .where(bulk.among(connection, seen.group_id, group_ids), STANDS)
        .group_by(*subject)
    )
    return bulk.fetch(connection, query)


def standing_contexts(connection: Connection, group_ids: Sequence[int]) -> pl.DataFrame:
    query = select(label_contexts).join(actions, actions.c.id == label_contexts.c.action_id)
    return bulk.fetch(
        connection, query.where(bulk.among(connection, label_contexts.c.group_id, group_ids), STANDS)
    )
