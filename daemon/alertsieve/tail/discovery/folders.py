"""Listing folders, and telling cheaply whether any has changed since."""

import glob
import os
import time
from pathlib import Path
from typing import NamedTuple

from alertsieve.tail.files.stamp import SETTLE_SECONDS, Stamp

# With more folders than this, only the latest to change are checked every time.
_FEW_FOLDERS = 64
# Checking all the others then takes at most this share of the time.
_CHECKING_SHARE = 0.02


class Listing(NamedTuple):
    files: list[str]
    folders: list[str]
    # Those of the files that are symbolic links, and the inodes of the others.
    links: set[str]
    inodes: dict[int, str]


class Folders:
    """The folders that one survey has looked at, as they were then."""

    def __init__(self) -> None:
        self.stamps: dict[str, Stamp | None] = {}
        self._expansions: dict[str, list[str]] = {}
        self._listings: dict[str, Listing] = {}
        self._lively: set[str] = set()
        self._check_all_at = 0.0

    def note(self, folder: str) -> None:
        if folder not in self.stamps:
            self.stamps[folder] = Stamp.at(folder)

    def listing(self, folder: str) -> Listing:
        if folder not in self._listings:
            self.note(folder)
            self._listings[folder] = _list(folder)
        return self._listings[folder]

    def matching(self, pattern: str) -> list[str]:
        """The real paths of the folders that a pattern means."""
        self._expansions[pattern] = _expand(pattern)
        return list(map(os.path.realpath, self._expansions[pattern]))

    def latest_first(self) -> list[str]:
        existing = {folder: stamp.modified_ns for folder, stamp in self.stamps.items() if stamp}
        return sorted(existing, key=lambda folder: (existing[folder], folder), reverse=True)

    def finish(self) -> None:
        """Keep only what `have_changed` needs."""
        self._listings = {}
        if max([len(self.stamps), *map(len, self._expansions.values())]) > _FEW_FOLDERS:
            latest = self.latest_first()[:_FEW_FOLDERS]
            # The next dated folder appears in a parent of the present one.
            self._lively = {*latest, *(str(each) for path in latest for each in Path(path).parents[:3])}
            for folder in self._lively:
                self.note(folder)

    @property
    def settle_at(self) -> float:
        """When a further change can no longer leave a stamp as it is, on the monotonic clock."""
        return (
            max((stamp.changed_at() for stamp in self.stamps.values() if stamp), default=0) + SETTLE_SECONDS
        )

    def have_changed(self) -> bool:
        started = time.monotonic()
        if self._lively and started < self._check_all_at:
            return any(Stamp.at(folder) != self.stamps[folder] for folder in self._lively)
        changed = any(Stamp.at(folder) != stamp for folder, stamp in self.stamps.items()) or any(
            _expand(pattern) != folders for pattern, folders in self._expansions.items()
        )
        self._check_all_at = started + (time.monotonic() - started) / _CHECKING_SHARE
        return changed


def _list(folder: str) -> Listing:
    listing = Listing([], [], set(), {})
    with os.scandir(folder) as entries:
        for entry in entries:
            if entry.is_dir(follow_symlinks=False):
                listing.folders.append(entry.name)
            elif _is_file(entry):
                listing.files.append(entry.name)
                if entry.is_symlink():
                    listing.links.add(entry.name)
                else:
                    listing.inodes[entry.inode()] = entry.name
    listing.files.sort()
    listing.folders.sort()
    return listing


def _is_file(entry: os.DirEntry[str]) -> bool:
    try:
        return entry.is_file()
    except OSError:
        return False


def _expand(pattern: str) -> list[str]:
    if glob.escape(pattern) == pattern or Path(pattern).is_dir():
        return [pattern]
    return sorted(glob.glob(f"{pattern}/", recursive=True))  # noqa: PTH207
