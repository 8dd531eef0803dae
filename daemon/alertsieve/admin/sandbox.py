"""What the unit's sandbox hides, and which paths it has to let through."""

import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

from alertsieve.config.settings import Config
from alertsieve_db.backends.locations import is_local, is_url

# Where a PostgreSQL server on this host is likely to keep its data.
SERVER_FOLDERS = Path("/var/lib/postgresql"), Path("/var/lib/pgsql")

# The service finds an empty file system in the place of each.
_MASKED = tuple(map(Path, ("/home", "/root", "/run/user", "/var/lib", "/var/spool")))
_HIDDEN = (*_MASKED, Path("/tmp"), Path("/var/tmp"))
_STATE = Path("/var/lib/alertsieve")
_WRITABLE = (_STATE, Path("/var/log/alertsieve"), Path("/dev"), Path("/proc"))


@dataclass(frozen=True)
class Needs:
    """The paths that a configuration uses, by what the service does with them."""

    # Files, folders or globs.
    read: tuple[str, ...]
    # Files, beside which others are made.
    written: tuple[str, ...]
    # Folders of which only the free space matters.
    measured: tuple[str, ...]


def needs_of(config: Config) -> Needs:
    database = config.database or ""
    read = [
        config.maps,
        config.triage.rules,
        *(path for source in config.source for path in (source.path, source.maps, source.archive)),
        *(path for output in config.output for path in (output.ca_file, output.cert_file, output.key_file)),
    ]
    written = [database, *(output.to for output in config.output)]
    server_folders = map(str, SERVER_FOLDERS) if is_url(database) and is_local(database) else ()
    return Needs(
        read=tuple(filter(None, read)),
        written=tuple(path for path in written if path and not is_url(path)),
        measured=(config.disk.path,) if config.disk.path else tuple(server_folders),
    )


def is_hidden(path: Path) -> bool:
    return any(map(path.is_relative_to, _HIDDEN)) and not path.is_relative_to(_STATE)


def is_inside() -> bool:
    """Return whether this process is the service. systemd sets the variable from the unit."""
    return os.environ.get("STATE_DIRECTORY") == str(_STATE)


def is_masked(path: Path) -> bool:
    """Return whether this process sees one of the sandbox's empty file systems there, not the disk."""
    real = path.resolve()
    with suppress(OSError):
        masks = (folder for folder in _MASKED if real.is_relative_to(folder))
        return is_inside() and any(folder.stat().st_dev == real.stat().st_dev for folder in masks)
    return False


def to_read(patterns: Iterable[str], root: Path) -> set[Path]:
    """Return the hidden folders in which these files, folders or globs lie."""
    found = set()
    for pattern in patterns:
        literal = Path(*takewhile(lambda part: not re.search(r"[*?\[%]", part), Path(pattern).parts))
        if _under(root, Path(pattern).parent).is_dir():
            literal = Path(pattern)
        for path in _with_target(literal, root):
            # A log is replaced when it rotates, so its folder is needed. But never a whole hidden one.
            is_whole = literal != Path(pattern) or _under(root, path).is_dir() or path.parent in _HIDDEN
            found.add(path if is_whole else path.parent)
    return {path for path in found if is_hidden(path) and path not in _HIDDEN}


def to_write(files: Iterable[str], root: Path) -> set[Path]:
    """Return the folders of these files, unless the service can write there anyway."""
    folders = {path.parent for name in files for path in _with_target(Path(name), root)}
    return {
        folder
        for folder in folders
        if not any(map(folder.is_relative_to, _WRITABLE)) and folder not in (*_HIDDEN, Path("/"))
    }


def to_measure(folders: Iterable[str], root: Path) -> dict[Path, list[Path]]:
    """Return the hidden folders whose disk is watched, each with what it holds."""
    paths = (path for name in folders for path in _with_target(Path(name), root))
    return {
        path: sorted(path / entry.name for entry in _under(root, path).glob("*") if not entry.is_symlink())
        for path in paths
        if is_hidden(path) and path not in _HIDDEN and _under(root, path).is_dir()
    }


def _with_target(path: Path, root: Path) -> Iterator[Path]:
    """Yield the path, and where its links lead."""
    yield Path(os.path.normpath(path))
    if (target := Path(os.path.realpath(_under(root, path)))).is_relative_to(root):
        yield "/" / target.relative_to(root)


def _under(root: Path, path: Path) -> Path:
    return root / path.relative_to("/")
