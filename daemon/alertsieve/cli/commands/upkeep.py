"""The commands that keep a database: pruning, upgrading, backing up, restoring, moving and granting."""

import threading
from pathlib import Path

import click

from alertsieve import times
from alertsieve.admin.disk import MB, over_limit
from alertsieve.admin.retention import Pruner
from alertsieve.cli.options import DURATION, TEXT, dry_run_option, yes_option
from alertsieve.cli.printing import confirm, progress, say, warn
from alertsieve.cli.session import Session, with_session
from alertsieve.config.settings import Retention
from alertsieve.errors import UserError
from alertsieve.text import counted
from alertsieve_db.admin import backups, moving, removing
from alertsieve_db.admin import grants as roles
from alertsieve_db.backends.locations import is_url
from alertsieve_db.database import Database
from alertsieve_db.queries import daemons
from alertsieve_db.schema.revisions import REVISION


@click.command()
@click.option("--keep", type=DURATION, help="Remove alerts older than this.")
@click.option(
    "--max-size-mb",
    type=click.IntRange(min=1),
    help="Remove the oldest that are not open, until the data fits.",
)
@dry_run_option
@yes_option
@with_session
def prune(session: Session, keep: str | None, max_size_mb: int | None, dry_run: bool, yes: bool) -> None:
    """Remove old alerts now, as [retention] does on a schedule.

    True positives, the alerts that training needs and unforwarded alerts stay, and so do the daily totals.
    No open alert is removed for size.

    \b
    Example:
      alertsieve prune --keep 180d --dry-run
    """
    given = Retention(keep=keep, max_size_mb=max_size_mb)
    settings = given if given.is_on else session.config.retention
    if not settings.is_on:
        raise UserError("say what to keep: --keep, --max-size-mb, or [retention] in the configuration")
    pruner = Pruner(session.open(), settings, threading.Event())
    if dry_run or not yes:
        aims = [f"{counted(pruner.count_old(), 'alert')} older than {settings.keep}"] if settings.keep else []
        aims += (
            [f"the oldest closed alerts beyond {settings.max_size_mb:,} MB"] if settings.max_size_mb else []
        )
        if dry_run:
            say(f"Would remove {', and '.join(aims)}.")
            return
        confirm(f"Remove {', and '.join(aims)}, for good?", yes=False)
    with progress("Pruning"):
        pruned = pruner.run()
    if pruned is None:
        raise UserError("another process is pruning this database")
    say(f"Removed {pruned}.")
    if pruned.excess:
        warn(f"Warning: {over_limit(pruned.excess)}.")


@click.command()
@with_session
def upgrade(session: Session) -> None:
    """Bring the database up to this version's schema.

    The daemon does so as it starts, and so does every command but status, check and backup.
    """
    with progress("Upgrading"):
        database = session.open()
    say(f"{database.name} has schema {REVISION}.")


def _sqlite_path(session: Session, instead: str) -> Path:
    if is_url(session.location):
        raise UserError(f"this command is for SQLite; {instead}")
    return Path(session.location).expanduser().resolve()


@click.command()
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--force", is_flag=True, help="Replace FILE if it exists.")
@with_session
def backup(session: Session, file: Path, force: bool) -> None:
    """Copy a SQLite database, while the daemon runs.

    \b
    Example:
      alertsieve backup /srv/backups/alerts-$(date +%F).db
    """
    path = _sqlite_path(session, "for PostgreSQL, use pg_dump")
    # As it is, so that a backup can come before an upgrade.
    with Database.open_as_it_is(str(path)) as database, progress("Copying"):
        size = backups.back_up(database, file, replace=force, least_free=session.config.disk.min_free_mb * MB)
    say(f"Copied {database.name} to {file} ({size / MB:,.1f} MB).")


@click.command()
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@yes_option
@with_session
def restore(session: Session, file: Path, yes: bool) -> None:
    """Put a backup in place of a SQLite database.

    Stop the daemon first. The database that was there is renamed, not deleted.

    \b
    Example:
      alertsieve restore /srv/backups/alerts-2027-01-31.db
    """
    path = _sqlite_path(session, "for PostgreSQL, use pg_restore, or `alertsieve --db FILE move URL`")
    if path.is_file() and path.stat().st_size:
        confirm(f"Replace {path} with {file}?", yes=yes)
    with progress("Restoring"):
        aside = backups.restore(file, path, times.now())
    say(f"Restored {path} from {file}.{f' The old database is now {aside}.' if aside else ''}")


@click.command()
@click.argument("url")
@with_session
def move(session: Session, url: str) -> None:
    """Copy a SQLite database, whole, into an empty PostgreSQL one.

    Stop the daemon first. Read positions move too, so no log is read again. The SQLite file is left as it is.

    \b
    Example:
      alertsieve move postgresql://owner@db.example.org/alerts
    """
    _sqlite_path(session, "between PostgreSQL servers, use pg_dump")
    if not is_url(url):
        raise UserError("the target must be a postgresql:// URL; `backup` copies to a file")
    source = session.open()
    with Database.open(url) as target, progress("Moving") as report:
        counts = moving.move(source, target, report)
    say(f"Moved {counted(counts['alert_rows'], 'alert')} and all else to {target.name}.")
    say("Now set `database` in the configuration, and start the daemon.")


@click.command()
@click.option("--host", type=TEXT, help="A host whose daemon `status` still misses.")
@click.option("--output", type=TEXT, help="An output whose unsent alerts retention still keeps.")
@with_session
def forget(session: Session, host: str | None, output: str | None) -> None:
    """Stop waiting for a retired host or output.

    No alert is removed.

    \b
    Example:
      alertsieve forget --output old-siem
    """
    if not host and not output:
        raise click.UsageError("name a --host or an --output")
    if any(output == each.name for each in session.config.output):
        raise UserError(f"the configuration still has the output {output}: remove it there first")
    with session.open().write() as connection:
        if host and not daemons.remove(connection, host):
            raise UserError(f"no daemon is recorded for the host {host}")
        if output and not removing.forget_output(connection, output):
            raise UserError(f"no position is recorded for the output {output}")
    say(f"Forgot {' and '.join(filter(None, (host, output)))}.")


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
    if not is_url(session.location):
        raise UserError("roles are for PostgreSQL; a SQLite file is shared through its group")
    with session.open(create=applies).write() as connection:
        if applies:
            roles.apply(connection)
        else:
            click.echo("".join(f"{statement};\n" for statement in roles.statements(connection)), nl=False)
    if applies:
        say(f"Granted to {roles.SENSOR}, {roles.ANALYST}, {roles.REPORTING} and {roles.UPKEEP}.")
