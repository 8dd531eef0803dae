"""What a search of the watches has found, and putting its files together into sources."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from enum import IntEnum
from typing import NamedTuple

from alertsieve.tail.batch import Watch
from alertsieve.tail.discovery import names
from alertsieve.tail.discovery.names import Name
from alertsieve.tail.files.stamp import Stamp

# A sensor and a path.
Key = tuple[str, str]


class Choice(IntEnum):
    """How surely the operator meant a file."""

    FOLDER = 0
    GLOB = 1
    NAMED = 2


@dataclass(eq=False)
class Found:
    watch: Watch
    # The path that the source's live file has, or would have.
    name: str
    choice: Choice
    # Oldest first.
    paths: list[str] = field(default_factory=list)
    is_pipe: bool = False
    # Where its newest file is.
    folder: str = "/"
    # The paths that only look like rotations, and may each be a live log.
    doubtful: frozenset[str] = frozenset()
    # When its folders were listed, on the monotonic clock, and their stamps just before.
    listed_at: float = 0.0
    folder_stamps: tuple[tuple[str, Stamp | None], ...] = ()

    def is_out_of_date(self) -> bool:
        return any(Stamp.at(folder) != stamp for folder, stamp in self.folder_stamps)


@dataclass
class Survey:
    sources: dict[Key, Found] = field(default_factory=dict)
    # What is wrong with a watch or a folder.
    problems: dict[Key, str] = field(default_factory=dict)
    # Why a file or folder is left unread on purpose, by path.
    passed_over: dict[str, str] = field(default_factory=dict)
    # Where a write is worth waking for, the likeliest first.
    folders: list[str] = field(default_factory=list)
    # Every key that `problems` could have had.
    searched: set[Key] = field(default_factory=set)
    # The folders below which the names of folders may hold dates.
    roots: set[str] = field(default_factory=set)

    def find(self, before: Found) -> Found:
        """The same source as it is now, which may be without files."""
        return self.sources.get((before.watch.sensor, before.name)) or replace(before, paths=[])

    def source_of(self, sensor: str, path: str) -> Found | None:
        """The source that a file would belong to by its name, whether or not it exists."""
        root = path
        while root:
            root = root.rpartition("/")[0]
            if root in self.roots and (
                found := self.sources.get((sensor, f"{root}/{names.split(path[len(root) + 1 :]).base}"))
            ):
                return found
        return None


class File(NamedTuple):
    path: str
    # Its name from below `root`, which is where its source's name starts.
    name: Name
    root: str
    # Whether it is taken only for being `eve.2.json` beside the `eve.json` that was asked for.
    implied: bool = False
    archived: bool = False

    @property
    def source(self) -> str:
        return f"{self.root}/{self.name.base}"


def file_below(root: str, path: str, *, implied: bool = False) -> File:
    if not path.startswith(f"{root}/"):
        root = path.rpartition("/")[0]
    return File(path, names.split(path[len(root) + 1 :]), root, implied)


class Grouping:
    def __init__(self, known: Container[Key]) -> None:
        """`known` are the last survey's sources, whose live file may be absent for a moment."""
        self._known = known
        self._sources: dict[Key, tuple[Found, dict[str, File]]] = {}
        self._asked_for: set[str] = set()
        self._implied: list[tuple[Watch, Choice, File]] = []
        self._named: set[Key] = set()

    def add(self, watch: Watch, choice: Choice, file: File) -> None:
        if file.implied:
            self._implied.append((watch, choice, file))
            return
        self._asked_for.add(file.source)
        if choice is Choice.NAMED:
            self._named.add((watch.sensor, file.source))
        self._put(watch, choice, file)

    def _put(self, watch: Watch, choice: Choice, file: File) -> None:
        key = watch.sensor, file.source
        if key not in self._sources:
            self._sources[key] = Found(watch, file.source, choice), {}
        found, files = self._sources[key]
        if choice > found.choice:
            found.watch, found.choice = watch, choice
        files[file.path] = file

    def sources(self) -> Iterator[Found]:
        for watch, choice, file in self._implied:
            # Another watch may have given it a sensor of its own.
            if file.source not in self._asked_for:
                self._put(watch, choice, file)
        self._fold_numbered_files()
        for found, files in self._sources.values():
            # Where names tie, the archived file is the older.
            by_path = {
                path: files[path].name for path in sorted(files, key=lambda at: not files[at].archived)
            }
            found.paths = names.oldest_first(by_path, _modified)
            found.doubtful = frozenset(
                path for path, name in by_path.items() if name.doubtful and names.uncompressed(path) == path
            )
            own = (path for path in reversed(found.paths) if not files[path].archived)
            found.folder = next(own, found.name).rpartition("/")[0] or "/"
            yield found

    def _fold_numbered_files(self) -> None:
        """Take `eve.2.json` for a rotation of `eve.json`, unless it has rotations or dates of its own."""
        for key, (found, files) in list(self._sources.items()):
            if key in self._named or any(file.name.age[0] != names.LIVE for file in files.values()):
                continue
            for file in files.values():
                if inner := names.numbered(file.name.base):
                    rotated = file._replace(name=names.as_rotated(file.name, *inner))
                    if (owner := (key[0], rotated.source)) in self._sources or owner in self._known:
                        self._sources.pop(key, None)
                        self._put(found.watch, found.choice, rotated)


def _modified(path: str) -> float:
    return stamp.modified_ns / 1e9 if (stamp := Stamp.at(path)) else 0.0
