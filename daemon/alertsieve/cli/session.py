"""The configuration and database that a command works with."""

from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from alertsieve.config.settings import Config
    from alertsieve_db.database import Database

Command = TypeVar("Command", bound=Callable[..., Any])


class Session:
    def __init__(self) -> None:
        self.given: dict[str, str] = {}
        self._database: Database | None = None

    @cached_property
    def config_path(self) -> Path | None:
        from alertsieve.config.loading import find_config

        return find_config(self.given.get("config"))

    @cached_property
    def config(self) -> "Config":
        from alertsieve.config.loading import load_config

        return load_config(self.config_path)

    @property
    def location(self) -> str:
        from alertsieve.config.loading import database_location

        return database_location(self.given.get("db"), self.config)

    def open(self, *, create: bool = False, upgrade: bool = True) -> "Database":
        """The database, which is closed when the command ends."""
        from alertsieve_db.database import Database

        if self._database is None:
            self._database = click.get_current_context().with_resource(
                Database.open(self.location, create=create, upgrade=upgrade)
            )
        return self._database


def _remember(ctx: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None and parameter.name:
        ctx.ensure_object(Session).given[parameter.name] = value


def remembered_options(command: Command) -> Command:
    """`--db` and `--config`, which may stand before or after a command's name."""
    for name, metavar, text in (
        ("--config", "FILE", "The configuration file. [env: ALERTSIEVE_CONFIG]"),
        ("--db", "FILE|URL", "A SQLite file or a postgresql:// URL. [env: ALERTSIEVE_DB]"),
    ):
        command = click.option(name, metavar=metavar, help=text, expose_value=False, callback=_remember)(
            command
        )
    return command


def with_session(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--db` and `--config`, and the Session as its first argument."""
    return remembered_options(click.make_pass_decorator(Session, ensure=True)(command))
