"""The commands that set up a deployment, and say how it is."""

import sys
from collections.abc import Iterator
from pathlib import Path

import click

from alertsieve import times
from alertsieve.admin.install import install as install_service
from alertsieve.cli.options import TEXT, dry_run_option, json_option
from alertsieve.cli.printing import percent, print_fields, print_json, print_table, say
from alertsieve.cli.session import Session, with_session
from alertsieve.errors import UserError
from alertsieve.health.checks import findings
from alertsieve.health.concerns import Concern, Level, concerns
from alertsieve.health.findings import PROBLEM, Finding
from alertsieve.health.status import Status, gather
from alertsieve.serialising.results import for_json
from alertsieve.text import counted
from alertsieve_db.errors import OldSchema, StoreError
from alertsieve_db.queries.ingest import gaps

# With more than this, sources that were only imported are left out.
_MOST_SOURCES = 20


@click.command()
@click.option("--all-sources", is_flag=True, help="List every source, however many there are.")
@click.option("--dismiss-gaps", is_flag=True, help="End the warnings about records that may have been lost.")
@json_option
@with_session
def status(session: Session, all_sources: bool, dismiss_gaps: bool, as_json: bool) -> None:
    """Show the health of sources, model, outputs and disk.

    It exits 0 if all is well, 1 with a warning, and 2 if alerts are not being stored.

    \b
    Example:
      alertsieve status --json | jq .problems
    """
    found = None
    try:
        database = session.open(upgrade=False)
        if dismiss_gaps:
            with database.write() as connection:
                gaps.remove_reported(connection)
        found = gather(database, session.config, all_sources=all_sources)
        problems = concerns(found, session.config)
    except OldSchema as error:
        # The older daemon may well be storing alerts.
        problems = [Concern(Level.WARNING, str(error))]
    except (UserError, StoreError) as error:
        problems = [Concern(Level.CRITICAL, str(error))]
    level = max((problem.level for problem in problems), default=Level.OK)
    if as_json:
        listed = [{"level": problem.level.name.lower(), "message": problem.message} for problem in problems]
        details = for_json(found) if found else {}
        print_json({"status": level.name.lower(), "problems": listed, **details})
    else:
        for line in [f"{problem.level.name}: {problem.message}" for problem in problems] or ["OK"]:
            say(line)
        if found:
            _print_status(found, all_sources=all_sources)
    sys.exit(level)


def _print_status(found: Status, *, all_sources: bool) -> None:
    say()
    print_fields(_fields(found))
    say()
    followed = [source for source in found.sources if source.followed]
    rows = [
        {
            "sensor": source.sensor,
            "host": source.host,
            "source": source.name,
            "alerts": source.alerts,
            "unreadable": source.unreadable,
            "lag (bytes)": source.lag_bytes,
            "last alert (UTC)": times.readable(source.last_alert_at),
        }
        for source in (found.sources if all_sources or found.source_count <= _MOST_SOURCES else followed)
    ]
    print_table(rows, empty="No source is followed.")
    if unlisted := found.source_count - len(rows):
        say(f"--all-sources also lists {counted(unlisted, 'other source')}.")


def _fields(found: Status) -> Iterator[tuple[str, str]]:
    def ago(moment: int) -> str:
        return f"{times.span(found.at - moment)} ago"

    yield "Database", f"{found.database}, {found.database_bytes / 2**20:,.1f} MB"
    running = [
        f"{each.host} (pid {each.pid}, started {ago(each.started_at)})"
        for each in found.daemons
        if each.alive
    ]
    yield "Daemons", ", ".join(running) or "none running"
    yield "Alerts", f"{found.alerts:,}, and {counted(found.unreadable, 'unreadable record')}"
    switch = "" if found.suppression_on else "; suppression is switched off"
    yield "Reduction", f"{percent(found.reduction)} ({found.suppressed:,} suppressed){switch}"
    yield "Inside", found.home.describe()
    if model := found.model:
        effect = "" if model.suppresses else "; it hides nothing"
        yield "Model", f"{model.id} ({model.kind}), trained {ago(model.created_at)}{effect}"
        yield "Miss rate", model.miss_estimate.describe() if model.miss_estimate else "unknown"
    else:
        yield "Model", "none yet"
    if found.memory_audit:
        yield "Memory's misses", found.memory_audit.describe()
    if found.pattern_audit:
        yield "Patterns' misses", found.pattern_audit.describe("they")
    if last := found.training:
        yield (
            "Last training",
            f"{ago(last.started_at)}, {last.outcome}{f': {last.message}' if last.message else ''}",
        )
    else:
        yield "Last training", "none yet"
    for name, waiting in found.backlog.items():
        yield f"Output {name}", f"{counted(waiting, 'alert')} to send"
    if found.free_bytes is None:
        yield "Disk", "out of sight; disk.path can name it"
    else:
        days = found.days_until_full
        outlook = "not expected to fill" if days is None or days > 3650 else f"full in {days:,.0f} days"
        yield "Disk", f"{found.free_bytes / 2**20:,.0f} MB free, {outlook}"


@click.command()
@click.argument("paths", nargs=-1, type=click.Path(readable=False))
@json_option
@with_session
def check(session: Session, paths: tuple[str, ...], as_json: bool) -> None:
    """Validate configuration, rules, database and file access.

    It says how to mend each problem, and exits 1 if there is one. PATHS stand in for the configured sources.

    \b
    Example:
      sudo alertsieve check
    """
    try:
        found = list(findings(session.config_path, session.config, session.location, paths))
    except UserError as error:
        found = [Finding(PROBLEM, "configuration", str(error))]
    if as_json:
        print_json([finding._asdict() for finding in found])
    else:
        for finding in found:
            say(f"{finding.level:8} {finding.subject}: {finding.message}")
    sys.exit(int(any(finding.level == PROBLEM for finding in found)))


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
    for step in install_service(root, sources, dry_run=dry_run):
        say(f"would {step}" if dry_run else step)
    if not dry_run:
        say()
        say("Next: name your logs in /etc/alertsieve/alertsieve.toml, unless they are there already, then")
        say("  sudo alertsieve install     # if you changed any path")
        say("  sudo alertsieve check")
        say("  sudo systemctl enable --now alertsieve")
        say("  sudo usermod -aG alertsieve ANALYST")
