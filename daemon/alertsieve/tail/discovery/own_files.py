"""The files that are never read: alertsieve's own outputs, and what Suricata extracts from traffic."""

import os
import re
from collections.abc import Collection, Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from alertsieve.formats.envelopes.own_lines import bears_a_mark
from alertsieve.tail.discovery import names
from alertsieve.tail.discovery.folders import Listing
from alertsieve.tail.files.content import open_content
from alertsieve.tail.files.stamp import Stamp

_SAMPLE_SIZE = 16 * 1024

FILESTORE = "filestore"

_BUCKET = re.compile(r"[0-9a-f]{2}")
_BY_CHECKSUM = re.compile(r"[0-9a-f]{64}(?:\.|\Z)")
# The first version's files, and the second's while they are incomplete.
_BY_NUMBER = re.compile(r"file(?:\.\d+){1,2}(?:\.meta)?(?:\.tmp|\.gz)?")


class OwnFiles:
    def __init__(self, outputs: Iterable[str]) -> None:
        self._paths = set(map(os.path.realpath, outputs))
        self._names = {Path(path).name for path in self._paths}

    def among(self, folder: str, listing: Listing) -> set[str]:
        """Those of a folder's files that are an output, a rotation of one, or a link to either."""
        if not self._paths:
            return set()
        folder = folder.rstrip("/")
        found = {name for name in listing.files if self.holds(f"{folder}/{name}")}
        found.update(name for name in listing.links if self.holds(os.path.realpath(f"{folder}/{name}")))
        for path in self._paths:
            with suppress(OSError, KeyError):
                if Path(folder, linked := listing.inodes[Path(path).stat().st_ino]).samefile(path):
                    found.add(linked)
        return found

    def holds(self, path: str) -> bool:
        """Whether the file with this real path is an output or a rotation of one."""
        folder, _, file = path.rpartition("/")
        name = names.split(file)
        if path in self._paths or f"{folder}/{name.stem}" in self._paths:
            return True
        # A number or date inside the name, or another folder, could as well mean a sensor's own log.
        unnumbered, _ = names.numbered(name.base) or (name.base, 0)
        if self._names.isdisjoint((file, name.stem, name.base, unnumbered)):
            return False
        return _begins_as_ours(path, Stamp.at(path))


@lru_cache(maxsize=1 << 14)
def _begins_as_ours(path: str, _: Stamp | None) -> bool:
    try:
        with Path(path).open("rb") as file:
            first_line = open_content(file.fileno()).read(0, _SAMPLE_SIZE).partition(b"\n")[0]
    except OSError:
        return False
    return bears_a_mark(first_line.decode(errors="replace"))


def extracted_folders(folders: Collection[str]) -> set[str]:
    """Those of a folder's folders that are a store, or the parts of one that has another name."""
    is_store = "00" in folders and "ff" in folders
    return {
        name
        for name in folders
        if name == FILESTORE or (is_store and (name == "tmp" or _BUCKET.fullmatch(name)))
    }


def extracted_files(files: Collection[str]) -> set[str]:
    """Those of a folder's files that are named as extracted ones are."""
    found = set(filter(_BY_CHECKSUM.match, files))
    # Beside a log that is called `file`, these are its rotations.
    return found if "file" in files else found.union(filter(_BY_NUMBER.fullmatch, files))
