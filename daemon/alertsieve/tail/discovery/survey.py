"""What a search of the watches has found."""

from dataclasses import dataclass, field, replace
from enum import IntEnum

from alertsieve.tail.discovery import names
from alertsieve.tail.files.stamp import Stamp
from alertsieve.tail.piece import Watch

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
