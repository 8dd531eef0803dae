"""The commands that keep a database: pruning, backing up, restoring and moving."""

import shutil
import threading
from pathlib import Path

import click

from alertsieve import times
from alertsieve.cli.options import DURATION, TEXT, dry_run_option, yes_option
from alertsieve.cli.printing import confirm, progress, say, warn
from alertsieve.cli.session import Session, with_session
from alertsieve.errors import UserError
from alertsieve.text import counted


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
    from alertsieve.admin.disk import over_limit
    from alertsieve.admin.retention import Pruner
    from alertsieve.config.settings import Retention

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
    from alertsieve_db.schema.revisions import REVISION

    with progress("Upgrading"):
        database = session.open()
    say(f"{database.name} has schema {REVISION}.")


def _sqlite_path(session: Session, instead: str) -> Path:
    from alertsieve_db.backends.locations import is_url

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
    from alertsieve.admin.disk import MB
    from alertsieve_db.admin import backups, space
    from alertsieve_db.database import Database

    path = _sqlite_path(session, "for PostgreSQL, use pg_dump")
    if str(file.resolve()) in (str(path), f"{path}-wal", f"{path}-shm"):
        raise UserError(f"{file} is the database itself")
    if file.exists() and not (force and file.is_file()):
        raise UserError(f"{file} exists: choose another name, or replace a file with --force")
    # As it is, so that a backup can come before an upgrade.
    database = click.get_current_context().with_resource(Database.open_as_it_is(str(path)))
    with database.read() as connection:
        size = space.on_disk(connection)
    if shutil.disk_usage(file.parent).free - size < session.config.disk.min_free_mb * MB:
        raise UserError(
            f"a copy of {size // MB:,} MB would leave less than disk.min_free_mb in {file.parent}"
        )
    with progress("Copying"):
        backups.back_up(database, file)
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
    from alertsieve_db.admin import backups

    path = _sqlite_path(session, "for PostgreSQL, use pg_restore, or `alertsieve --db FILE move URL`")
    if path.is_dir():
        raise UserError(f"the database {path} is a folder: name a file in it")
    if path.exists() and path.stat().st_size:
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
    from alertsieve_db.admin import moving
    from alertsieve_db.backends.locations import is_url
    from alertsieve_db.database import Database
    from alertsieve_db.queries import daemons

    _sqlite_path(session, "between PostgreSQL servers, use pg_dump")
    if not is_url(url):
        raise UserError("the target must be a postgresql:// URL; `backup` copies to a file")
    source = session.open()
    if any(daemons.listed(source).values()):
        raise UserError(f"a daemon is writing to {source.name}: stop it first")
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
    from alertsieve_db.admin import expiry
    from alertsieve_db.queries import daemons

    if not host and not output:
        raise click.UsageError("name a --host or an --output")
    if any(output == each.name for each in session.config.output):
        raise UserError(f"the configuration still has the output {output}: remove it there first")
    with session.open().write() as connection:
        if host and not daemons.remove(connection, host):
            raise UserError(f"no daemon is recorded for the host {host}")
        if output and not expiry.forget_output(connection, output):
            raise UserError(f"no position is recorded for the output {output}")
    say(f"Forgot {' and '.join(filter(None, (host, output)))}.")
