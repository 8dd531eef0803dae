"""The commands that write for other programs: alerts, and a sensor's suppressions."""

import json
from itertools import islice

import click

from alertsieve.cli.options import SMALL_ID, filter_options, json_option
from alertsieve.cli.printing import output_file, progress, warn
from alertsieve.cli.session import Session, with_session
from alertsieve.forwarding.export import matching_alerts, write_alerts
from alertsieve.serialising.results import for_json
from alertsieve.serialising.values import write_json_array
from alertsieve.tuning import candidates, threshold_lines
from alertsieve_db.queries.filters import Filter

LEAST_LABELLED = 50
_output_option = click.option("-o", "--output", metavar="FILE", default="-", help="Write to a file.")


@click.command()
@click.option(
    "--format",
    "syntax",
    type=click.Choice(["snort2", "snort3", "suricata"], case_sensitive=False),
    default="snort2",
    show_default=True,
    help="threshold.conf, Lua, or threshold.config.",
)
@click.option(
    "--min-alerts",
    type=SMALL_ID,
    metavar="N",
    default=LEAST_LABELLED,
    show_default=True,
    help="How many alerts labelled false a suppression needs.",
)
@_output_option
@filter_options("src_port", "dst_port", "port", "verdict")
@json_option
@with_session
def tune(session: Session, syntax: str, min_alerts: int, output: str, match: Filter, as_json: bool) -> None:
    """Propose sensor suppressions for proven false positives.

    One is proposed only if every stored alert that it matches lies in a group labelled false or hidden by
    a pattern, and none is open or was blocked. Filters choose the groups to start from; the checks always
    cover all of history.

    \b
    Example:
      alertsieve tune --format suricata >> threshold.config
    """
    with session.open().read() as connection:
        found = candidates(connection, match, min_alerts)
    safe = [each for each in found if not each.objection(syntax)]
    with output_file(output, keep=session.location) as file:
        if as_json:
            write_json_array(file, (json.dumps(for_json(each)) for each in safe))
        else:
            file.writelines(f"{line}\n" for line in threshold_lines(safe, syntax))
    for each in islice((each for each in found if each.objection(syntax)), 10):
        warn(f"Not proposed: {each.gid}:{each.sid} {each.track} {each.ip}, because {each.objection(syntax)}.")
    if not found:
        warn(f"Nothing to propose: no rule and address has {min_alerts:,} alerts labelled false.")


@click.command()
@click.option(
    "--format",
    "form",
    type=click.Choice(["eve", "cef", "csv"], case_sensitive=False),
    default="eve",
    show_default=True,
    help="JSON lines in the shape of EVE, CEF lines, or CSV.",
)
@click.option("--all", "suppressed", is_flag=True, help="Also suppressed alerts.")
@click.option(
    "--payloads", is_flag=True, help="Also payloads, requests and other fields, which can hold passwords."
)
@_output_option
@filter_options()
@json_option
@with_session
def export(
    session: Session, form: str, suppressed: bool, payloads: bool, output: str, match: Filter, as_json: bool
) -> None:
    """Write alerts out, as the outputs do.

    Suppressed alerts are left out unless they were released, or --all or --verdict asks for them.
    With --json, the EVE records form one array.

    \b
    Example:
      alertsieve export --format cef --since 1d -o alerts.cef
    """
    if as_json and form != "eve":
        raise click.UsageError(f"give --json or --format {form}, not both")
    with (
        session.open().read() as connection,
        output_file(output, keep=session.location) as file,
        progress("Exporting", hidden=file.isatty()) as advance,
    ):
        alerts = matching_alerts(
            connection, match, advance, suppressed=suppressed or bool(match.verdict), payloads=payloads
        )
        write_alerts(file, alerts, "json" if as_json else form, payloads=payloads)
