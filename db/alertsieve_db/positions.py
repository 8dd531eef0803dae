"""Sources, their files, and how far each has been read."""

import time
from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import Connection, Table, TextClause, bindparam, delete, func, select, text, update

from alertsieve_db import bulk
from alertsieve_db.position_tables import files, generations, segments, sources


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


class Progress(NamedTuple):
    source_id: int
    path: str
    byte_offset: int
    size: int
    live_inode: int | None
    live_generation_id: int | None


@dataclass(frozen=True)
class Checkpoint:
    """Everything that one read changes."""

    advances: tuple[Advance, ...] = ()
    files: tuple[FileRow, ...] = ()
    vanished_inodes: tuple[int, ...] = ()
    progress: Progress | None = None


def _insert(table: Table, *, replace: bool) -> TextClause:
    names = [column.name for column in table.columns]
    key = [column.name for column in table.primary_key]
    changes = ", ".join(f"{name} = excluded.{name}" for name in names if name not in key)
    return text(
        f"INSERT INTO {table.name} ({', '.join(names)}) VALUES ({', '.join(f':{name}' for name in names)})"
        f" ON CONFLICT ({', '.join(key)}) DO {f'UPDATE SET {changes}' if replace else 'NOTHING'}"
    )


_BEGIN_GENERATION = _insert(generations, replace=False)
_SAVE_SEGMENT = _insert(segments, replace=True)
_SAVE_FILE = _insert(files, replace=True)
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
    """False if another process has read the same bytes first; the transaction must then be rolled back."""
    if not all(_advance(connection, advance) for advance in checkpoint.advances):
        return False
    if progress := checkpoint.progress:
        connection.execute(_SAVE_PROGRESS, {**progress._asdict(), "read_at": time.time_ns() // 1000})
        if checkpoint.vanished_inodes:
            vanished = bulk.among(connection, files.c.inode, checkpoint.vanished_inodes)
            connection.execute(delete(files).where(files.c.source_id == progress.source_id, vanished))
    if checkpoint.files:
        connection.execute(_SAVE_FILE, [row._asdict() for row in checkpoint.files])
    return True


def _advance(connection: Connection, advance: Advance) -> bool:
    before, after, segment = advance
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
    return True


def list_sources(connection: Connection) -> list[SourceRow]:
    """Every source, for `status`."""
    query = select(sources).order_by(sources.c.sensor, sources.c.host, sources.c.name)
    return [SourceRow(*row) for row in connection.execute(query)]


def find_source(connection: Connection, key: SourceKey) -> SourceRow | None:
    row = connection.execute(select(sources).filter_by(**key._asdict())).first()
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
    query = (
        select(files, generations)
        .join(generations, generations.c.id == files.c.generation_id)
        .where(files.c.source_id == source_id)
    )
    split = len(files.columns)
    return [(FileRow(*row[:split]), GenerationRow(*row[split:])) for row in connection.execute(query)]


def generations_with_head(connection: Connection, head: int) -> list[GenerationRow]:
    query = select(generations).where(generations.c.head == head)
    return [GenerationRow(*row) for row in connection.execute(query)]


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
