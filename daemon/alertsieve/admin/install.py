"""Installing the service: its unit, user, folders and a first configuration."""

import json
import os
import secrets
import shutil
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from alertsieve.admin.sandbox import needs_of
from alertsieve.admin.unit import UNIT, unit_text
from alertsieve.config.loading import SYSTEM_CONFIG, load_config
from alertsieve.errors import UserError

_TEMPLATES = Path(__file__).parent / "systemd"
_USERS, _FOLDERS = "etc/sysusers.d/alertsieve.conf", "etc/tmpfiles.d/alertsieve.conf"


@dataclass(frozen=True)
class _File:
    name: str
    text: str
    # The operator's to edit, and so never replaced. It starts private; tmpfiles opens it to the group.
    is_settings: bool = False


def install(root: Path, sources: Sequence[str], *, dry_run: bool) -> Iterator[str]:
    """Do each step under a root folder, and say what it was."""
    if not dry_run and os.geteuid() != 0:
        raise UserError("installing makes a user and writes to /etc: run it with sudo")
    commands = _commands(root)
    if not dry_run and (absent := [command[0] for command in commands if not shutil.which(command[0])]):
        raise UserError(f"{absent[0]} is not installed; without systemd, have your init run `alertsieve run`")
    absolute = [str(Path(source).absolute()) for source in sources]
    # Only root can be sure of reading the configuration.
    for file in _files(absolute, "" if dry_run else _unit(root, absolute)):
        path = root / file.name
        if file.is_settings and os.path.lexists(path):
            yield f"keep {path}" + (", so --source is not used" if sources else "")
            continue
        if not dry_run:
            _write(path, file)
        yield f"write {path}"
    for command in commands:
        if not dry_run and (done := subprocess.run(command, capture_output=True, text=True)).returncode:
            raise UserError(f"{command[0]} failed: {done.stderr.strip()}")
        yield f"run {' '.join(command)}"


def _files(sources: list[str], unit: str) -> list[_File]:
    settings = _template("alertsieve.toml").replace(
        'audit_key = ""', f'audit_key = "{secrets.token_hex(16)}"'
    )
    settings += "".join(f"\n[[source]]\npath = {json.dumps(path, ensure_ascii=False)}\n" for path in sources)
    return [
        _File(str(UNIT), unit),
        _File(_USERS, _template("sysusers.conf")),
        _File(_FOLDERS, _template("tmpfiles.conf")),
        _File(str(SYSTEM_CONFIG.relative_to("/")), settings, is_settings=True),
    ]


def _template(name: str) -> str:
    return (_TEMPLATES / name).read_text(encoding="utf-8")


def _unit(root: Path, sources: list[str]) -> str:
    settings = root / SYSTEM_CONFIG.relative_to("/")
    needs = needs_of(load_config(settings if settings.exists() else None))
    return unit_text(_template("alertsieve.service"), root, sources, needs)


def _write(path: Path, file: _File) -> None:
    # Whatever the umask, the service's user has to get through to its configuration.
    for folder in reversed(path.parents):
        if not folder.exists():
            folder.mkdir()
            folder.chmod(0o755)
    path.touch(0o600)
    path.write_text(file.text, encoding="utf-8")
    if not file.is_settings:
        path.chmod(0o644)


def _commands(root: Path) -> list[list[str]]:
    is_live = root == Path("/")
    where = [] if is_live else [f"--root={root}"]
    commands = [
        ["systemd-sysusers", *where, str(root / _USERS)],
        ["systemd-tmpfiles", *where, "--create", str(root / _FOLDERS)],
    ]
    is_booted = is_live and Path("/run/systemd/system").is_dir()
    return [*commands, ["systemctl", "daemon-reload"]] if is_booted else commands
