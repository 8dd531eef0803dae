"""From paths, options and configuration to the sources to read."""

from collections.abc import Mapping, Sequence
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

import msgspec

from alertsieve.config.settings import Config, SourceSettings
from alertsieve.errors import UserError
from alertsieve.formats.base import ReadOptions
from alertsieve.tail.batch import Watch
from alertsieve.tail.discovery import names


def watches(config: Config, paths: Sequence[str], **options: Any) -> list[Watch]:
    """The paths given, or else the configured sources. Options that are not None win over the file."""
    configured = {source.path: source for source in config.source}
    sources = [
        configured.get(str(Path(path).absolute()), SourceSettings(path=path)) for path in paths
    ] or config.source
    if not sources:
        raise UserError("name a log file, folder or glob, or add a [[source]] to the configuration")
    return [_watch(config, source, options) for source in sources]


def options_for(config: Config, path: str, **options: Any) -> ReadOptions:
    """How to read a file that may belong to a configured source, perhaps as one of its rotations."""
    covering = (source for source in config.source if _covers(source, Path(path)))
    return _watch(config, next(covering, SourceSettings(path=path)), options).options


def _covers(source: SourceSettings, path: Path) -> bool:
    base = names.split(path.name).base
    homes = [path.parent, Path(source.path), Path(source.path).parent]
    is_archived = source.archive is not None and path.is_relative_to(source.archive)
    candidates = [path, *(home / base for home in homes[: None if is_archived else 1])]
    return any(fnmatchcase(str(each), f"{source.path}*") for each in candidates)


def _watch(config: Config, source: SourceSettings, given: Mapping[str, Any]) -> Watch:
    source = msgspec.structs.replace(
        source, **{name: value for name, value in given.items() if value is not None}
    )
    maps = source.maps or config.maps
    options = ReadOptions(
        format=source.format,
        timezone=source.timezone or config.timezone,
        year=source.year,
        columns=source.columns,
        maps=Path(maps) if maps else None,
    )
    outputs = tuple(output.to for output in config.output if output.scheme == "file")
    return Watch(source.path, source.sensor or config.sensor, options, source.archive, outputs)
