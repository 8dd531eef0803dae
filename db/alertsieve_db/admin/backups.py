"""Copying a SQLite database while it is in use, and putting a copy back."""

import os
import shutil
import sqlite3
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from alertsieve_db.admin import restores, space
from alertsieve_db.backends.base import driver_cursor
from alertsieve_db.database import Database
from alertsieve_db.errors import NoDatabase, StoreError
from alertsieve_db.schema.revisions import REVISION, VERSION_TABLE, revision_of

_SUFFIXES = ("", "-wal", "-shm")


def back_up(database: Database, target: Path, *, replace: bool, least_free: int) -> int:
    """Copy the database as it is at one moment, whole or not at all, and return its size."""
    if str(target.resolve()) in (f"{database.name}{suffix}" for suffix in _SUFFIXES):
        raise StoreError(f"{target} is the database itself")
    if target.exists() and not (replace and target.is_file()):
        raise StoreError(f"{target} exists: choose another name, or replace a file with --force")
    with database.read() as connection:
        if revision_of(connection) is None:
            raise NoDatabase(f"{database.name} holds no alertsieve database")
        if shutil.disk_usage(target.parent).free - (size := space.on_disk(connection)) < least_free:
            raise StoreError(
                f"a copy of {size >> 20:,} MB would leave less than disk.min_free_mb in {target.parent}"
            )
        with _draft_of(target) as draft:
            _copy(driver_cursor(connection).connection, draft)
    return size


def restore(backup: Path, target: Path, now: int) -> Path | None:
    """Put a backup in place of a database that nothing has open. Returns where the old one now is."""
    if target.is_dir():
        raise StoreError(f"the database {target} is a folder: name a file in it")
    if target.exists() and target.samefile(backup):
        raise StoreError(f"{backup} is the database itself")
    with closing(_open_sound(backup)) as source:
        _require_unused(target)
        target.parent.mkdir(parents=True, exist_ok=True)
        with _draft_of(target) as draft:
            _copy(source, draft)
            _take_access(draft, target)
            _require_unused(target)
            last_ids = _last_ids(target)
            aside = _set_aside(target)
    with Database.open(str(target)) as database, database.write() as connection:
        restores.continue_after(connection, last_ids, now)
    return aside


def _last_ids(path: Path) -> dict[str, int]:
    """Each table's last id, or nothing if the database is absent or too damaged to say."""
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", uri=True)) as connection,
    ):
        return dict(connection.execute("SELECT name, last_id FROM counters"))
    return {}


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    descriptor, name = tempfile.mkstemp(prefix=f".{target.name}-", dir=target.parent)
    try:
        yield Path(name)
        os.fsync(descriptor)
        Path(name).replace(target)
        folder = os.open(target.parent, os.O_RDONLY)
        os.fsync(folder)
        os.close(folder)
    finally:
        os.close(descriptor)
        Path(name).unlink(missing_ok=True)


def _copy(source: sqlite3.Connection, draft: Path) -> None:
    try:
        with closing(sqlite3.connect(draft)) as copy:
            # In one step: a copy made in several starts again whenever another process writes.
            source.backup(copy)
            copy.execute("PRAGMA journal_mode = DELETE")
            if copy.execute("SELECT 1 FROM pragma_table_info('control') WHERE name = 'origin'").fetchone():
                copy.execute("UPDATE control SET origin = ?", (restores.BACKUP,))
                copy.commit()
    except sqlite3.Error as error:
        raise StoreError(f"cannot write the copy in {draft.parent}: {error}") from error


def _open_sound(backup: Path) -> sqlite3.Connection:
    try:
        source = sqlite3.connect(f"{backup.absolute().as_uri()}?mode=ro", uri=True)
        (revision,) = source.execute(f"SELECT max(version_num) FROM {VERSION_TABLE}").fetchone()
        (finding,) = source.execute("PRAGMA quick_check(1)").fetchone()
    except sqlite3.Error as error:
        raise StoreError(f"{backup} is not a whole alertsieve backup ({error})") from error
    if finding != "ok":
        raise StoreError(f"{backup} is damaged ({finding})")
    if (revision or "") > REVISION:
        raise StoreError(f"{backup} was written by a newer alertsieve: upgrade alertsieve")
    return source


def _require_unused(path: Path) -> None:
    if not path.exists():
        return
    try:
        # In WAL mode every open connection holds a shared lock on the file, even when idle.
        with closing(sqlite3.connect(path, timeout=0.5, isolation_level=None)) as connection:
            connection.execute("PRAGMA locking_mode = EXCLUSIVE")
            connection.execute("BEGIN EXCLUSIVE")
    except sqlite3.Error as error:
        # A database too damaged to open is just what a restore is for.
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise StoreError(f"{path} is in use: stop the daemon and any other command first") from error


def _take_access(draft: Path, target: Path) -> None:
    """The owner and mode of the database that it replaces, or else what its folder suggests."""
    like = (target if target.exists() else target.parent).stat()
    draft.chmod(like.st_mode & (0o666 if target.exists() else 0o660))
    with suppress(PermissionError):
        shutil.chown(draft, group=like.st_gid)
        os.chown(draft, like.st_uid, -1)


def _set_aside(path: Path) -> Path | None:
    if not path.exists() or not path.stat().st_size:
        # A log left by a deleted database would be replayed onto the restored one.
        for suffix in _SUFFIXES:
            Path(f"{path}{suffix}").unlink(missing_ok=True)
        return None
    aside = Path(f"{path}.replaced-{time.time_ns() // 1_000_000}")
    for suffix in _SUFFIXES:
        with suppress(FileNotFoundError):
            Path(f"{path}{suffix}").rename(f"{aside}{suffix}")
    return aside
