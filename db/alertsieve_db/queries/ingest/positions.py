"""Sources, their files, and how far each has been read."""

import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import (
    Connection,
    Table,
    TextClause,
    bindparam,
    delete,
    func,
    or_,
    select,
    text,
    union,
    update,
)

from alertsieve_db.backends import bulk
from alertsieve_db.schema.tables import files, generations, segments, sources

MARK_SIZE = 3
OPENING_SIZE = 8 * MARK_SIZE
# Stands for a segment's marks once they have expired. Real ones are never a single byte.
EXPIRED = b"\0"
# The `seen_at` of a generation that has nothing left to expire.
_DONE = 0


class SourceKey(NamedTuple):
    sensor: str
    host: str
    name: str


class SourceRow(NamedTuple):
    id: int
    sensor: str
    host: str
    name: str
    followed: bool
    path: str | None
    byte_offset: int | None
    size: int | None
    read_at: int | None
    problem: str | None
    live_inode: int | None
    live_generation_id: int | None
    merged_into: int | None
    live_left: bool | None
    duplicate_time: int | None
    duplicate_alert_id: int | None


class GenerationRow(NamedTuple):
    id: int
    head: int
    ordinal: int
    length: int
    remnant_stop: int
    remnant_joined: bool
    parser_state: str


class Segment(NamedTuple):
    generation_id: int
    start: int
    stop: int
    digest: int
    marks: bytes


class FileRow(NamedTuple):
    source_id: int
    inode: int
    generation_id: int
    position: int
    origin: int
    edges: int
    finished: bool
    stamp: int | None


class Advance(NamedTuple):
    """One change to a generation. `before` is None for its first."""

    before: GenerationRow | None
    after: GenerationRow
    segment: Segment | None
    # The generation's first marks, if this changes them.
    opening: bytes | None = None


class Progress(NamedTuple):
    source_id: int
    path: str
    byte_offset: int
    size: int
    live_inode: int | None
    live_generation_id: int | None
    # Whether the read was of the live file.
    is_live: bool


@dataclass(frozen=True)
class Checkpoint:
    """Everything that one read changes."""

    advances: tuple[Advance, ...] = ()
    files: tuple[FileRow, ...] = ()
    vanished_inodes: tuple[int, ...] = ()
    progress: Progress | None = None


def _insert(table: Table, names: Sequence[str], *, replace: bool) -> TextClause:
    key = [column.name for column in table.primary_key]
    changes = ", ".join(f"{name} = excluded.{name}" for name in names if name not in key)
    return text(
        f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join(f':{name}' for name in names)})"
        f" ON CONFLICT ({', '.join(key)}) DO {f'UPDATE SET {changes}' if replace else 'NOTHING'}"
    )


_BEGIN_GENERATION = _insert(generations, GenerationRow._fields, replace=False)
_SAVE_SEGMENT = _insert(segments, Segment._fields, replace=True)
_SAVE_FILE = _insert(files, FileRow._fields, replace=True)
_ADD_FILE = _insert(files, FileRow._fields, replace=False)
_SAVE_OPENING = update(generations).where(generations.c.id == bindparam("generation"))
_GENERATION = select(*(generations.c[name] for name in GenerationRow._fields))
_WITH_HEAD = _GENERATION.where(generations.c.head == bindparam("head"))
# One query for each way in which openings can agree, so that each goes by the index.
_OPENING_ALIKE = union(
    _WITH_HEAD.where(generations.c.opening.is_(None)),
    _WITH_HEAD.where(generations.c.opening.in_(bindparam("shorter", expanding=True))),
    _WITH_HEAD.where(generations.c.opening.between(bindparam("least"), bindparam("most"))),
)
_LAST_ORDINAL = select(func.max(generations.c.ordinal)).where(generations.c.head == bindparam("head"))
_FILES = select(files, *_GENERATION.selected_columns).join(
    generations, generations.c.id == files.c.generation_id
)
_FILES_OF_SOURCE = _FILES.where(files.c.source_id == bindparam("source"))
_FIND_SOURCE = select(sources).where(*(sources.c[name] == bindparam(name) for name in SourceKey._fields))
_ADVANCE_GENERATION = update(generations).where(
    generations.c.id == bindparam("generation"),
    generations.c.length == bindparam("old_length"),
    generations.c.remnant_stop == bindparam("old_remnant_stop"),
)
_SAVE_PROGRESS = update(sources).where(sources.c.id == bindparam("source_id"))
_ADD_SOURCE = text(
    "INSERT INTO sources (sensor, host, name, followed) VALUES (:sensor, :host, :name, :followed)"
    " ON CONFLICT (sensor, host, name) DO UPDATE SET followed = sources.followed OR excluded.followed"
)


def save(connection: Connection, checkpoint: Checkpoint) -> bool:
    """Store a read. False if another process has read the same bytes first: roll back then."""
    if not all(_advance(connection, advance) for advance in checkpoint.advances):
        return False
    if progress := checkpoint.progress:
        values = {**progress._asdict(), "read_at": time.time_ns() // 1000, "merged_into": None}
        # Another file's read must leave it alone: the live one may have been dealt with since.
        values |= {"live_left": False} if values.pop("is_live") else {}
        connection.execute(_SAVE_PROGRESS, values)
        if checkpoint.vanished_inodes:
            vanished = bulk.among(connection, files.c.inode, checkpoint.vanished_inodes)
            connection.execute(delete(files).where(files.c.source_id == progress.source_id, vanished))
    if checkpoint.files:
        connection.execute(_SAVE_FILE, [row._asdict() for row in checkpoint.files])
    return True


def _advance(connection: Connection, advance: Advance) -> bool:
    before, after, segment, opening = advance
    if before is None:
        result = connection.execute(_BEGIN_GENERATION, after._asdict())
    else:
        expected = {
            "generation": before.id,
            "old_length": before.length,
            "old_remnant_stop": before.remnant_stop,
        }
        values = {
            name: getattr(after, name)
            for name in ("length", "remnant_stop", "remnant_joined", "parser_state")
        }
        result = connection.execute(_ADVANCE_GENERATION, expected | values)
    if result.rowcount != 1:
        return False
    if segment:
        connection.execute(_SAVE_SEGMENT, segment._asdict())
    if opening is not None:
        connection.execute(_SAVE_OPENING, {"generation": after.id, "opening": opening})
    return True


def list_sources(connection: Connection, host: str | None = None) -> list[SourceRow]:
    """Every source, or those on one host."""
    query = select(sources).order_by(sources.c.sensor, sources.c.host, sources.c.name)
    if host is not None:
        query = query.where(sources.c.host == host)
    return [SourceRow(*row) for row in connection.execute(query)]


def find_source(connection: Connection, key: SourceKey) -> SourceRow | None:
    row = connection.execute(_FIND_SOURCE, key._asdict()).first()
    return SourceRow(*row) if row else None


def add_source(connection: Connection, key: SourceKey, *, followed: bool) -> int:
    """The id of a source, which is created if need be."""
    connection.execute(_ADD_SOURCE, {**key._asdict(), "followed": followed})
    # SQLite has RETURNING only from 3.35.
    return int(connection.execute(select(sources.c.id).filter_by(**key._asdict())).scalar_one())


def problems_on(connection: Connection, host: str) -> dict[SourceKey, str]:
    query = select(sources).where(sources.c.host == host, sources.c.problem.is_not(None))
    return {SourceKey(row.sensor, row.host, row.name): row.problem for row in connection.execute(query)}


def set_problem(connection: Connection, key: SourceKey, problem: str | None) -> None:
    if problem is not None:
        add_source(connection, key, followed=True)
    connection.execute(update(sources).filter_by(**key._asdict()).values(problem=problem))


def remove_unread_source(connection: Connection, key: SourceKey) -> None:
    """Drop a row that existed only to carry a problem, such as a pattern that matched nothing."""
    connection.execute(delete(sources).filter_by(**key._asdict()).where(sources.c.read_at.is_(None)))


def files_of(connection: Connection, source_id: int) -> list[tuple[FileRow, GenerationRow]]:
    rows, split = connection.execute(_FILES_OF_SOURCE, {"source": source_id}), len(files.columns)
    return [(FileRow(*row[:split]), GenerationRow(*row[split:])) for row in rows]


def merge(connection: Connection, former: Sequence[SourceRow], key: SourceKey) -> None:
    """Hand the files of some sources over to another. Their rows stay, since their alerts refer to them."""
    read = sorted((row for row in former if row.read_at), key=lambda row: -(row.read_at or 0))
    unread = bulk.among(connection, sources.c.id, [row.id for row in former if not row.read_at])
    connection.execute(delete(sources).where(unread, sources.c.read_at.is_(None)))
    if not read:
        return
    target = add_source(connection, key, followed=any(row.followed for row in read))
    turn = {row.id: place for place, row in enumerate(read)}
    own = bulk.among(connection, files.c.source_id, turn)
    # Where an inode has been used twice, the source that was read last has the right row.
    moved = sorted(connection.execute(select(files).where(own)), key=lambda row: turn[row.source_id])
    if moved:
        connection.execute(_ADD_FILE, [{**row._asdict(), "source_id": target} for row in moved])
    connection.execute(delete(files).where(own))
    merged = bulk.among(connection, sources.c.id, turn) | bulk.among(connection, sources.c.merged_into, turn)
    connection.execute(update(sources).where(merged).values(merged_into=target, problem=None))
    newest = {name: getattr(read[0], name) for name in ("path", "byte_offset", "size", "read_at")}
    itself = update(sources).where(sources.c.id == target)
    connection.execute(itself.where(sources.c.read_at.is_(None)).values(newest))
    connection.execute(itself.values(merged_into=None))


def generations_with_head(connection: Connection, head: int) -> list[GenerationRow]:
    return [GenerationRow(*row) for row in connection.execute(_WITH_HEAD, {"head": head})]


def generations_opening_with(connection: Connection, head: int, marks: bytes) -> list[GenerationRow]:
    """Those with a head whose first marks agree with these, as far as both go."""
    least = marks[:OPENING_SIZE]
    values = {
        "head": head,
        "shorter": [least[:size] for size in range(0, len(least) + 1, MARK_SIZE)],
        "least": least,
        "most": least.ljust(OPENING_SIZE, b"\xff"),
    }
    return [GenerationRow(*row) for row in connection.execute(_OPENING_ALIKE, values)]


def next_ordinal(connection: Connection, head: int) -> int:
    last: int | None = connection.scalar(_LAST_ORDINAL, {"head": head})
    return 0 if last is None else last + 1


def find_generation(connection: Connection, generation_id: int) -> GenerationRow | None:
    row = connection.execute(_GENERATION.where(generations.c.id == generation_id)).first()
    return GenerationRow(*row) if row else None


def generation_lengths(connection: Connection, ids: Iterable[int]) -> dict[int, int]:
    query = select(generations.c.id, generations.c.length).where(
        bulk.among(connection, generations.c.id, ids)
    )
    return {row.id: row.length for row in connection.execute(query)}


def segments_from(connection: Connection, generation_id: int, position: int, limit: int) -> list[Segment]:
    """The segment that holds a position, and those after it."""
    own = segments.c.generation_id == generation_id
    first = connection.scalar(select(func.max(segments.c.start)).where(own, segments.c.start <= position))
    query = select(segments).where(own, segments.c.start >= (first or 0), segments.c.stop > position)
    return [Segment(*row) for row in connection.execute(query.order_by(segments.c.start).limit(limit))]


def note_seen(connection: Connection, ids: Iterable[int], now: int, unless_since: int) -> None:
    """Record that a file still holds each of these generations, and start the clock of new ones."""
    stale = bulk.among(connection, generations.c.id, ids) & (generations.c.seen_at < unless_since)
    connection.execute(
        update(generations).where(or_(generations.c.seen_at.is_(None), stale)).values(seen_at=now)
    )


def expire_marks(connection: Connection, before: int, limit: int) -> int:
    """Drop the marks of some generations last seen before a time, and count those generations."""
    query = select(generations.c.id).where(generations.c.seen_at > _DONE, generations.c.seen_at < before)
    if ids := list(connection.scalars(query.limit(limit))):
        own = bulk.among(connection, generations.c.id, ids)
        connection.execute(update(generations).where(own).values(seen_at=_DONE))
        own = bulk.among(connection, segments.c.generation_id, ids)
        connection.execute(update(segments).where(own).values(marks=EXPIRED))
    return len(ids)
