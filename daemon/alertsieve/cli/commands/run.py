"""The `run` command."""

from typing import Any

import click
from msgspec.structs import replace

from alertsieve.cli.commands.ingest import read_options
from alertsieve.cli.options import DURATION
from alertsieve.cli.session import Session, with_session
from alertsieve.config.loading import database_location, load_config
from alertsieve.pipeline.sources import watches
from alertsieve.service import daemon, logs
from alertsieve.service.worker import Plan


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False, allow_dash=True))
@read_options()
@click.option("--retrain-every", type=DURATION, help="The least time between trainings on new labels.")
@with_session
def run(session: Session, paths: tuple[str, ...], retrain_every: str | None, **options: Any) -> None:
    """Follow logs, and store each alert with its verdict.

    PATHS are files, folders or globs; by default, the configuration's sources. It resumes where it stopped.
    SIGHUP reloads the configuration.

    \b
    Example:
      alertsieve run /var/log/snort/alert_fast.txt --timezone UTC
    """

    def make_plan() -> Plan:
        config = load_config(session.config_path)
        if retrain_every:
            config = replace(config, training=replace(config.training, every=retrain_every))
        return Plan(
            database_location(session.given.get("db"), config), watches(config, paths, **options), config
        )

    logs.set_up(daemon=True)
    daemon.run(make_plan)
