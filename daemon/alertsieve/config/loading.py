"""Finding the configuration, and the database."""

import grp
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from platformdirs import user_config_path, user_data_path

from alertsieve.config.outputs import PATH_KEYS
from alertsieve.config.sections import read_toml
from alertsieve.config.settings import Config
from alertsieve.errors import UserError
from alertsieve_db.backends.locations import is_url

SYSTEM_CONFIG = Path("/etc/alertsieve/alertsieve.toml")


def find_config(given: str | None) -> Path | None:
    if named := given or os.environ.get("ALERTSIEVE_CONFIG"):
        return Path(named).expanduser()

    usual = (user_config_path("alertsieve") / "alertsieve.toml", SYSTEM_CONFIG)
    return next((path for path in usual if os.path.lexists(path)), None)


def load_config(path: Path | None) -> Config:
    """The settings in a file, with its relative paths taken from its own folder."""
    if path is None:
        return Config()
    try:
        config = read_toml(path, Config)
    except UserError:
        _explain_permission(path)
        raise

    def beside(name: str | None) -> str | None:
        if name is None or "://" in name:
            return name
        if "\0" in name:
            raise UserError(f"{path}: the path {name!r} holds a NUL character")
        try:
            return str(path.absolute().parent / Path(name).expanduser())
        except RuntimeError:
            raise UserError(f"{path}: there is no such home folder as in {name!r}") from None

    replace = msgspec.structs.replace
    return replace(
        config,
        database=config.database if is_url(config.database or "") else beside(config.database),
        maps=beside(config.maps),
        source=tuple(
            replace(
                source, path=beside(source.path), maps=beside(source.maps), archive=beside(source.archive)
            )
            for source in config.source
        ),
        output=tuple(
            replace(output, **{key: beside(getattr(output, key)) for key in PATH_KEYS})
            for output in config.output
        ),
        triage=replace(config.triage, rules=beside(config.triage.rules)),
        disk=replace(config.disk, path=beside(config.disk.path)),
    )


def _explain_permission(path: Path) -> None:
    """Raise with advice if the file is for a group's eyes only, as the installed one is."""
    with suppress(OSError, KeyError):
        group = grp.getgrgid(path.stat().st_gid)
        if group.gr_gid and not os.access(path, os.R_OK, effective_ids=True):
            raise UserError(
                f"no permission to read {path}: join the group {group.gr_name} "
                f"(sudo usermod -aG {group.gr_name} $USER, then log in again), or name another --config"
            )


def database_location(given: str | None, config: Config) -> str:
    if location := given or os.environ.get("ALERTSIEVE_DB") or config.database:
        return location

    return str(user_data_path("alertsieve") / "alerts.db")
