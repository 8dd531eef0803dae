"""The commands that install, watch and maintain a deployment."""

from pathlib import Path

import click

from alertsieve.cli.commands import status, upkeep
from alertsieve.cli.options import TEXT, dry_run_option
from alertsieve.cli.printing import say
from alertsieve.cli.session import Session, with_session
from alertsieve.errors import UserError


@click.command()
@click.option("--source", "sources", multiple=True, type=TEXT, metavar="PATH", help="A log to follow.")
@click.option(
    "--root",
    type=click.Path(file_okay=False, resolve_path=True, path_type=Path),
    default="/",
    help="Install under this folder, as for an image.",
)
@dry_run_option
def install(sources: tuple[str, ...], root: Path, dry_run: bool) -> None:
    """Install the systemd unit, its user and a configuration.

    An existing configuration is kept, and the paths that it names are let through the sandbox. So run it
    again after an upgrade, or after naming a new folder.

    \b
    Example:
      sudo alertsieve install --source /var/log/suricata/eve.json
    """
    from alertsieve.admin.install import install as install_service

    for step in install_service(root, sources, dry_run=dry_run):
        say(f"would {step}" if dry_run else step)
    if not dry_run:
        say()
        say("Next: name your logs in /etc/alertsieve/alertsieve.toml, unless they are there already, then")
        say("  sudo alertsieve install     # if you changed any path")
        say("  sudo alertsieve check")
        say("  sudo systemctl enable --now alertsieve")
        say("  sudo usermod -aG alertsieve ANALYST")


@click.command()
@click.option("--apply", "applies", is_flag=True, help="Run the statements, rather than print them.")
@with_session
def grants(session: Session, applies: bool) -> None:
    """Make PostgreSQL roles for sensors, analysts and reports.

    Connect as the tables' owner. With --apply, the tables are created first if need be.

    \b
    Example:
      alertsieve grants --db postgresql:///alerts --apply
    """
    from alertsieve_db.admin import grants as roles
    from alertsieve_db.backends.locations import is_url

    if not is_url(session.location):
        raise UserError("roles are for PostgreSQL; a SQLite file is shared through its group")
    with session.open(create=applies).write() as connection:
        if applies:
            roles.apply(connection)
        else:
            click.echo("".join(f"{statement};\n" for statement in roles.statements(connection)), nl=False)
    if applies:
        say(f"Granted to {roles.SENSOR}, {roles.ANALYST}, {roles.REPORTING} and {roles.UPKEEP}.")


COMMANDS: list[click.Command] = [
    *(status.status, status.check, install, upkeep.upgrade, grants),
    *(upkeep.prune, upkeep.backup, upkeep.restore, upkeep.move, upkeep.forget),
]
