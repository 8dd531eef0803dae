"""Recognising the files that Suricata extracts from traffic. Attackers choose what is in them."""

import re
from collections.abc import Collection

NAME = "filestore"

_BUCKET = re.compile(r"[0-9a-f]{2}")
_BY_CHECKSUM = re.compile(r"[0-9a-f]{64}(?:\.|\Z)")
# The first version's files, and the second's while they are incomplete.
_BY_NUMBER = re.compile(r"file(?:\.\d+){1,2}(?:\.meta)?(?:\.tmp|\.gz)?")


def folders_among(folders: Collection[str]) -> set[str]:
    """Those of a folder's folders that are a store, or the parts of one that has another name."""
    is_store = "00" in folders and "ff" in folders
    return {
        name for name in folders if name == NAME or (is_store and (name == "tmp" or _BUCKET.fullmatch(name)))
    }


def files_among(files: Collection[str]) -> set[str]:
    """Those of a folder's files that are named as extracted ones are."""
    found = set(filter(_BY_CHECKSUM.match, files))
    # Beside a log that is called `file`, these are its rotations.
    return found if "file" in files else found.union(filter(_BY_NUMBER.fullmatch, files))
