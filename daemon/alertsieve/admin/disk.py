"""The free-space floor, which leaves the sensor room to log."""

import logging
import shutil
from contextlib import suppress
from pathlib import Path

from alertsieve.admin import sandbox
from alertsieve.config.settings import Disk
from alertsieve_db.backends.locations import is_local, is_url
from alertsieve_db.database import Database
from alertsieve_db.errors import Unavailable

log = logging.getLogger(__name__)

MB = 1 << 20


class DiskGuard:
    def __init__(self, database: Database, settings: Disk) -> None:
        self.least = settings.min_free_mb * MB
        self.folder = Path(settings.path) if settings.path else _folder_of(database.name)
        self._has_warned = False

    def free(self) -> int | None:
        """The free bytes, or None if the database's disk is out of sight, as on another host."""
        with suppress(OSError):
            if self.folder and not sandbox.is_masked(self.folder):
                return shutil.disk_usage(self.folder).free
        return None

    def shortage(self) -> str | None:
        if (free := self.free()) is None or free >= self.least:
            return None
        return (
            f"the disk of {self.folder} has {free // MB:,} MB free, "
            f"which is under disk.min_free_mb ({self.least // MB:,})"
        )

    def require_room(self) -> None:
        if shortage := self.shortage():
            raise Unavailable(shortage)
        if self.least and self.folder and not self._has_warned and self.free() is None:
            self._has_warned = True
            log.warning(
                "disk.min_free_mb is not in force, since %s cannot be seen: let disk.path name a folder on "
                "the database's disk, and for the service run `alertsieve install` again",
                self.folder,
            )


def over_limit(excess: int) -> str:
    return (
        f"the data is {excess / MB:,.1f} MB over its size limit, and retention must keep all that is left: "
        "review the open alerts, or raise max_size_mb"
    )


def _folder_of(name: str) -> Path | None:
    if not is_url(name):
        return Path(name).parent
    if not is_local(name):
        return None
    # In the sandbox a server's folder may only seem absent, and /var may be another disk.
    otherwise = sandbox.SERVER_FOLDERS[0] if sandbox.is_inside() else Path("/var")
    return next(filter(Path.is_dir, sandbox.SERVER_FOLDERS), otherwise)
