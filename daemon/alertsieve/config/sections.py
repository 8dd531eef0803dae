"""TOML files as validated structs."""

import tomllib
from pathlib import Path
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from alertsieve import times
from alertsieve.errors import UserError
from alertsieve.files import open_text

MAX_FILE_SIZE = 16 << 20

Name = Annotated[str, Meta(min_length=1)]
Shape = TypeVar("Shape")


class Section(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    def check_durations(self, *names: str) -> None:
        for name in names:
            try:
                if (text := getattr(self, name)) is not None:
                    times.duration(text)
            except ValueError as error:
                raise ValueError(f"`{name}`: {error}") from None

    def check_choice(self, name: str, choices: tuple[str, ...]) -> None:
        if getattr(self, name) not in (None, *choices):
            raise ValueError(f"`{name}` must be one of {', '.join(choices)}, not {getattr(self, name)!r}")


def read_toml(path: Path, shape: type[Shape]) -> Shape:
    """A TOML file as a struct, with errors that name the file and the line or key."""
    try:
        with open_text(path, newline="") as file:
            text = file.read(MAX_FILE_SIZE + 1)
        if len(text) > MAX_FILE_SIZE:
            raise UserError(f"{path} is larger than {MAX_FILE_SIZE >> 20} MiB")
        return msgspec.convert(tomllib.loads(text), shape)
    except RecursionError:
        raise UserError(f"{path} is nested too deeply") from None
    except (tomllib.TOMLDecodeError, msgspec.ValidationError) as error:
        raise UserError(f"{path}: {str(error).replace('`$.', '`')}") from None
