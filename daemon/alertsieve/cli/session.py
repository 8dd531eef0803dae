"""The configuration and database that a command works with."""

import getpass
import os
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

import click

from alertsieve.cli.options import remembered_options
from alertsieve.config.loading import database_location, find_config, load_config
from alertsieve.config.settings import Config
from alertsieve_db.database import Database


class Session:
    def __init__(self) -> None:
        self.given = click.get_current_context().meta
        self._database: Database | None = None

    @cached_property
    def config_path(self) -> Path | None:
        return find_config(self.given.get("config"))

    @cached_property
    def config(self) -> Config:
        return load_config(self.config_path)

    @property
    def location(self) -> str:
        return database_location(self.given.get("db"), self.config)

    @property
    def user(self) -> str:
        return os.environ.get("SUDO_USER") or getpass.getuser()

    def open(self, *, create: bool = False, upgrade: bool = True) -> Database:
        """The database, which is closed when the command ends."""
        if self._database is None:
            self._database = click.get_current_context().with_resource(
                Database.open(self.location, create=create, upgrade=upgrade)
            )
        return self._database


def with_session(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--db` and `--config`, and the Session as its first argument."""
    return remembered_options(click.make_pass_decorator(Session, ensure=True)(command))
