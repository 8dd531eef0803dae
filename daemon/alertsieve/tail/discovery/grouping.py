"""Putting the files that a search has found together into sources."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from alertsieve.tail.discovery import names
from alertsieve.tail.discovery.names import Name
from alertsieve.tail.discovery.survey import Choice, Found, Key
from alertsieve.tail.files.stamp import Stamp
from alertsieve.tail.piece import Watch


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
