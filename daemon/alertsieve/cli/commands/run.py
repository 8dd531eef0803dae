"""The `run` command."""

import os
import signal
from typing import Any

import click

from alertsieve.cli.options import DURATION, read_options
from alertsieve.cli.session import Session, with_session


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
    # While the imports take their second, there is nothing to finish or to reload.
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, lambda *_: os._exit(0))

    from alertsieve.service import process_tuning

    process_tuning.spare_cpu()
    process_tuning.spare_memory()

    from msgspec.structs import replace

    from alertsieve.config.loading import database_location, load_config
    from alertsieve.pipeline.sources import watches
    from alertsieve.service import daemon, logs
    from alertsieve.service.plan import Plan

    def make_plan() -> Plan:
        config = load_config(session.config_path)
        if retrain_every:
            config = replace(config, training=replace(config.training, every=retrain_every))
        return Plan(
            database_location(session.given.get("db"), config), watches(config, paths, **options), config
        )

    logs.set_up(daemon=True)
    daemon.run(make_plan)
