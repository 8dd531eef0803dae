"""The commands that read logs."""

import re
import sys
from collections.abc import Callable, Mapping
from contextlib import closing
from dataclasses import replace
from typing import Any

import click
import polars as pl

from alertsieve import times
from alertsieve.admin.disk import DiskGuard
from alertsieve.cli.options import TEXT, Checked, Decorator, json_option
from alertsieve.cli.printing import print_json, print_table, progress, say, warn
from alertsieve.cli.session import Session, with_session
from alertsieve.formats.base import FORMAT_NAMES
from alertsieve.pipeline.commit import Stored
from alertsieve.pipeline.ingest import ingest as store_logs
from alertsieve.pipeline.retry import retry as read_again
from alertsieve.pipeline.sources import watches
from alertsieve.serialising.json_lines import json_lines
from alertsieve.service import logs
from alertsieve.tail.reader import Reader
from alertsieve.text import counted
from alertsieve_db.queries.ingest import rejects as stored_rejects

PARSED_FIELDS = (
    *("sensor", "time", "gid", "sid", "rev", "signature", "classification", "priority", "protocol"),
    *("src_ip", "src_port", "dst_ip", "dst_port", "length", "rule", "src_name", "dst_name", "extra"),
)
_PATH = click.Path(readable=False, allow_dash=True)


def _columns(text: str) -> tuple[str, ...]:
    return tuple(re.findall(r"[^\s,]+", text))


def read_options(*without: str) -> Decorator:
    """How to read a log. Each reaches the command under its own name, as None if it was not given."""
    options: dict[str, dict[str, Any]] = {
        "format": {
            "type": click.Choice(FORMAT_NAMES, case_sensitive=False),
            "help": "By default, detected from the content.",
        },
        "sensor": {
            "type": TEXT,
            "metavar": "NAME",
            "help": "The vantage point. By default, this host's name.",
        },
        "timezone": {
            "metavar": "ZONE",
            "help": "Of times that name none, such as UTC. By default, this host's.",
        },
        "year": {"type": int, "metavar": "YEAR", "help": "Of the first alert, if the log has no years."},
        "columns": {
            "type": Checked("names", _columns),
            "help": "The CSV columns, as the sensor's configuration lists them.",
        },
        "maps": {"metavar": "DIR", "help": "A folder of sid-msg.map and its like, or of rule files."},
    }

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for name in reversed([name for name in options if name not in without]):
            command = click.option(f"--{name}", **options[name])(command)
        return command

    return decorate


@click.command()
@click.argument("paths", nargs=-1, required=True, type=_PATH)
@read_options()
@json_option
@with_session
def ingest(session: Session, paths: tuple[str, ...], as_json: bool, **options: Any) -> None:
    """Store the alerts in existing logs, then exit.

    What is stored already is not stored again. Files may be gzipped, and - is standard input.

    \b
    Example:
      alertsieve ingest /var/log/snort/snort.u2.* --maps /etc/snort
    """

    logs.set_up(daemon=False)
    sources = watches(session.config, paths, **options)
    database = session.open(create=True)
    disk = DiskGuard(database, session.config.disk)
    disk.require_room()
    with progress("Ingesting") as report:

        def after_batch(done: int, total: int) -> None:
            report(done, total)
            disk.require_room()

        result = store_logs(database, sources, session.config, after_batch)
    _print_stored(result.stored, as_json=as_json, duplicates=result.duplicates)
    for note in result.notes:
        warn(f"Note: {note}")
    for warning in result.warnings:
        warn(f"Warning: {warning}")
    for error in result.errors:
        warn(f"Error: {error}")
    if result.errors:
        sys.exit(1)


def _print_stored(
    stored: Stored, *, as_json: bool, duplicates: Mapping[tuple[str, str], int] | None = None
) -> None:
    verdicts = {verdict: stored.count(verdict) for verdict in ("escalate", "review", "suppress")}
    if as_json:
        counts = {
            "stored": stored.alerts,
            **verdicts,
            "unreadable": stored.rejected,
            "skipped": stored.skipped,
        }
        counts |= {"released": stored.released} if stored.released else {}
        print_json(counts | ({"duplicates": sum(duplicates.values())} if duplicates else {}))
        return
    shares = ", ".join(f"{count:,} {verdict}" for verdict, count in verdicts.items() if count)
    say(f"Stored {counted(stored.alerts, 'alert')}{f': {shares}' if shares else ''}.")
    if stored.released:
        say(f"Released {counted(stored.released, 'suppressed alert')} in hindsight.")
    for (path, richer), count in (duplicates or {}).items():
        say(f"Passed over {counted(count, 'alert')} in {path} that {richer} holds with more detail.")
    if stored.skipped:
        say(f"Passed over {counted(stored.skipped, 'record')} of other kinds.")
    if stored.rejected:
        say(f"Kept {counted(stored.rejected, 'unreadable record')}; `alertsieve rejects` lists them.")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=_PATH)
@read_options()
@click.option("--json", is_flag=True, hidden=True, expose_value=False)
@with_session
def parse(session: Session, paths: tuple[str, ...], **options: Any) -> None:
    """Print a log's alerts as JSON lines, without a database.

    \b
    Example:
      alertsieve parse alert_fast.txt --year 2026 | head -1
    """
    has_alerts: dict[str, bool] = {}
    # Nothing is stored, so an output's file can come to no harm.
    sources = [replace(watch, outputs=()) for watch in watches(session.config, paths, **options)]
    with closing(Reader(sources, None)) as reader:
        for batch in reader.batches():
            parsed = batch.parsed
            alerts = parsed.alerts.with_columns(sensor=pl.lit(batch.sensor), rule="signature_key")
            sys.stdout.buffer.write(json_lines(alerts.select(PARSED_FIELDS)))
            for reject in parsed.rejects:
                warn(f"Warning: {batch.path}, byte {reject.offset}: {reject.cause}")
            if parsed.record_count or parsed.rejects or parsed.skipped:
                has_alerts[batch.path] = has_alerts.get(batch.path, False) or parsed.alerts.height > 0
        problems = [(problem.fatal, problem.path, problem.message) for problem in reader.problems()]
    sys.stdout.buffer.flush()
    problems += [
        (True, path, "records but no readable alert") for path, found in has_alerts.items() if not found
    ]
    for fatal, path, message in problems:
        warn(f"{'Error' if fatal else 'Warning'}: {path}: {message}")
    if any(fatal for fatal, _, _ in problems):
        sys.exit(1)


@click.command()
@click.option("--retry", is_flag=True, help="Read them again, and store those that are now readable.")
@read_options("sensor")
@click.option(
    "--limit", type=click.IntRange(1, 10**7), default=100, show_default=True, help="How many to list."
)
@json_option
@with_session
def rejects(session: Session, retry: bool, limit: int, as_json: bool, **options: Any) -> None:
    """List the records that could not be read, or retry them.

    \b
    Example:
      alertsieve rejects --retry --columns "timestamp proto src_ap dst_ap rule"
    """
    database = session.open()
    if retry:
        _print_stored(read_again(database, session.config, options), as_json=as_json)
        return
    with database.read() as connection:
        total, page = stored_rejects.count(connection), stored_rejects.page(connection, limit=limit)
    rows = [
        {
            **{name: row[name] for name in ("id", "sensor", "path")},
            "offset": row["byte_offset"],
            "read_at": (times.iso if as_json else times.readable)(row["at"]),
            "cause": row["cause"],
            "record": row["data"][: None if as_json else 100].decode(errors="backslashreplace"),
        }
        for row in page.iter_rows(named=True)
    ]
    if as_json:
        print_json(rows)
    else:
        print_table(rows, empty="Every record has been read.")
    if total > limit:
        warn(f"Listed {limit:,} of {total:,}; --limit lists more.")
