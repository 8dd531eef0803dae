"""The stored patterns, and the labelled groups that they are learnt from."""

from collections.abc import Sequence

import polars as pl
from sqlalchemy import Connection, func, select, update

from alertsieve_db.backends import bulk
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict, fetch_dicts
from alertsieve_db.queries.selection import MOST_SIGNATURES_TO_PROBE
from alertsieve_db.schema.expressions import total
from alertsieve_db.schema.tables import (
    actions,
    group_labels,
    groups,
    label_spans,
    pattern_hits,
    patterns,
    signatures,
)

# SQLite takes only so many parameters in a statement.
MOST_KEYS = 500

_LABELLED = select(group_labels, *groups.c["src_ip", "dst_ip", "src_name", "dst_name"]).join(
    groups, groups.c.id == group_labels.c.group_id
)
_ROWS = select(patterns)


def families(connection: Connection) -> list[str]:
    """Those that have a label or a pattern."""
    return sorted(connection.scalars(select(group_labels.c.family).union(select(patterns.c.family))))


def narrowing(connection: Connection, wanted: Sequence[str]) -> Filter:
    """A filter that matches at least these families' alerts, and little else if they are few."""
    if len(wanted) > MOST_SIGNATURES_TO_PROBE:
        return Filter()
    keys = tuple(
        connection.scalars(select(signatures.c.rule).distinct().where(signatures.c.family.in_(wanted)))
    )
    return Filter(signature=keys if len(keys) <= MOST_SIGNATURES_TO_PROBE else None)


def newest_false_groups(connection: Connection, count: int) -> list[int]:
    query = select(group_labels.c.group_id).where(group_labels.c.last_false_time.is_not(None))
    return list(connection.scalars(query.order_by(group_labels.c.last_false_time.desc()).limit(count)))


def labelled_groups(connection: Connection, keys: Sequence[str], most_false: int) -> pl.DataFrame:
    """These families' groups that have a true label, and of each one's others only the newest."""
    time, own = group_labels.c.last_false_time, group_labels.c.family.in_(keys)
    sizes = select(group_labels.c.family).where(own).group_by(group_labels.c.family)
    large = list(connection.scalars(sizes.having(func.count() > most_false)))
    is_true = group_labels.c.last_true_time.is_not(None)
    queries = [_LABELLED.where(group_labels.c.family.in_(sorted({*keys} - {*large})))]
    for key in large:
        of_key = _LABELLED.where(group_labels.c.family == key)
        newest = of_key.where(~is_true, time.is_not(None)).order_by(time.desc(), groups.c.id.desc())
        queries += [of_key.where(is_true), newest.limit(most_false)]
    return pl.concat(bulk.fetch(connection, query) for query in queries)


def of_families(connection: Connection, keys: Sequence[str]) -> list[RowDict]:
    return fetch_dicts(connection, _ROWS.where(patterns.c.family.in_(keys)))


def changed_since(connection: Connection, revision: int) -> list[RowDict]:
    return fetch_dicts(connection, _ROWS.where(patterns.c.revision > revision))


def save(connection: Connection, rows: pl.DataFrame) -> None:
    """Update the rows that have an `id`, and insert the rest."""
    bulk.update(connection, patterns, rows.drop_nulls("id"))
    bulk.insert(connection, patterns, rows.filter(pl.col("id").is_null()).drop("id"))


def drop(connection: Connection, pattern_id: int, action_id: int) -> None:
    connection.execute(update(patterns).where(patterns.c.id == pattern_id).values(dropped_by=action_id))


def listed(connection: Connection, pattern_id: int | None = None) -> list[RowDict]:
    """Every pattern, or one, with its signature's newest message and what it has hidden."""
    hits = (
        select(pattern_hits.c.pattern_id, total(pattern_hits.c.hits).label("hits"))
        .add_columns(func.max(pattern_hits.c.last_hit).label("last_hit"))
        .group_by(pattern_hits.c.pattern_id)
        .subquery("hits")
    )
    newest = (
        select(signatures.c.family, func.max(signatures.c.id).label("id"))
        .group_by(signatures.c.family)
        .subquery("newest")
    )
    query = (
        _ROWS.add_columns(signatures.c.signature, hits.c.last_hit)
        .add_columns(func.coalesce(hits.c.hits, 0).label("hits"))
        .outerjoin_from(patterns, hits, hits.c.pattern_id == patterns.c.id)
        .outerjoin(newest, newest.c.family == patterns.c.family)
        .outerjoin(signatures, signatures.c.id == newest.c.id)
    )
    return fetch_dicts(connection, query if pattern_id is None else query.where(patterns.c.id == pattern_id))


def authors(connection: Connection, group_ids: Sequence[int]) -> list[str]:
    """Who gave the false labels that are in force on these groups."""
    query = select(actions.c.who).distinct().join(label_spans, label_spans.c.action_id == actions.c.id)
    query = query.where(bulk.among(connection, label_spans.c.group_id, group_ids), ~label_spans.c.is_true)
    return sorted(connection.scalars(query))
