"""Why a path cannot be read, and how to mend that."""

import errno
import os
import pwd
import shlex
from pathlib import Path


def cannot_read(path: str, error: OSError) -> str:
    cause = f"cannot be read: {error.strerror or error}"
    if error.errno == errno.EMFILE:
        return f"{cause}; raise the limit (`ulimit -n`, or LimitNOFILE= in the unit)"
    if not isinstance(error, PermissionError):
        return cause
    user = _user()
    closed = next((p for p in reversed(Path(path).parents) if not os.access(p, os.X_OK)), None)
    if closed or Path(path).is_dir():
        return (
            f"{cause}; let {user} into the folder: setfacl -m u:{user}:rx {shlex.quote(str(closed or path))}"
        )
    return (
        f"{cause}; Snort creates its files for its own user alone, so run as that user or with the"
        f" supplied systemd unit. For this one file: setfacl -m u:{user}:r {shlex.quote(path)}"
    )


def _user() -> str:
    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())
