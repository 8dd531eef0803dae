"""The commands that take data out: reports, queries, sensor suppressions and alerts."""

import sys
from itertools import islice

import click

from alertsieve import times
from alertsieve.cli.options import SMALL_ID, TEXT, filter_options, json_option, limit_option
from alertsieve.cli.printing import output_file, print_json, print_table, progress, warn
from alertsieve.cli.session import Session, with_session
from alertsieve_db.queries.desk.report_names import REPORT_ORDERS
from alertsieve_db.queries.filters import Filter

TABLE_ROWS, PAGE_ROWS, DATA_ROWS = 30, 15, 1000
# A table is aligned in memory. CSV and JSON are written as they are read.
MOST_QUERY_ROWS_IN_A_TABLE = 10_000
LEAST_LABELLED = 50

_format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"], case_sensitive=False),
    default="table",
    help="By default, a table.",
)
_csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")
_output_option = click.option("-o", "--output", metavar="FILE", default="-", help="Write to a file.")


def _chosen_form(form: str, *, as_json: bool, as_csv: bool) -> str:
    if as_json and as_csv:
        raise click.UsageError("give --json or --csv, not both")
    return "json" if as_json else "csv" if as_csv else form


@click.command()
@click.argument(
    "name", required=False, metavar="[NAME]", type=click.Choice(list(REPORT_ORDERS), case_sensitive=False)
)
@click.option(
    "--html",
    metavar="[FILE]",
    is_flag=False,
    flag_value="-",
    help="Write one page with every report and charts.",
)
@_format_option
@_csv_option
@json_option
@limit_option(f"{TABLE_ROWS} in a table, {DATA_ROWS:,} in CSV or JSON")
@filter_options()
@with_session
def report(
    session: Session,
    name: str | None,
    html: str | None,
    form: str,
    as_csv: bool,
    as_json: bool,
    limit: int | None,
    match: Filter,
) -> None:
    """Print a report, or write them all as a web page.

    \b
    NAME is one of:
      daily       volume and reduction by day (the default)
      verdicts    alerts by day, sensor, verdict and reason
      signatures  the noisiest signatures, with their false-positive rate
      hosts       the hosts with the most alerts
      groups      the largest groups
      suppressed  the groups with the most hidden alerts
      labels      the history of labels, notes, releases and undoing
      models      the history of models

    \b
    Examples:
      alertsieve report signatures --since 7d --csv
      alertsieve report --html report.html
    """
    from alertsieve.reports.rows import for_people, report_rows

    form = _chosen_form(form, as_json=as_json, as_csv=as_csv)
    if html is not None:
        if name or form != "table":
            raise click.UsageError("--html writes every report: give no NAME and no other format")
        from alertsieve.reports.page import render_page

        with session.open().read() as connection:
            page = render_page(connection, match, PAGE_ROWS if limit is None else limit or None)
        with output_file(html, keep=session.location) as file:
            file.write(page)
        return

    name = name or "daily"
    most = (TABLE_ROWS if form == "table" else DATA_ROWS) if limit is None else limit or None
    with session.open().read() as connection:
        rows = report_rows(connection, name, match, most and most + 1)
    if form == "csv":
        from alertsieve.serialising.spreadsheets import write_csv
        from alertsieve_db.queries.desk.reports import column_names

        write_csv(sys.stdout, column_names(name), (row.values() for row in rows[:most]))
    elif form == "json":
        print_json(rows[:most])
    else:
        print_table([for_people(row) for row in rows[:most]], empty="There is nothing to report.")
    if most and len(rows) > most:
        warn(f"Listed the first {most:,}; --limit lists more.")


@click.command()
@click.argument("query", type=TEXT)
@_format_option
@_csv_option
@json_option
@with_session
def sql(session: Session, query: str, form: str, as_csv: bool, as_json: bool) -> None:
    """Run one SELECT of your own, read-only.

    The view `alerts` has a row for each alert, and the `report_` views hold the reports. A QUERY of - is
    read from standard input.

    \b
    Example:
      alertsieve sql "SELECT verdict, count(*) FROM alerts GROUP BY verdict"
    """
    import json

    from alertsieve.serialising.spreadsheets import write_csv
    from alertsieve.serialising.values import portable, write_json_array
    from alertsieve_db.queries.desk import user_queries

    form = _chosen_form(form, as_json=as_json, as_csv=as_csv)
    text = sys.stdin.buffer.read().decode("utf-8-sig", "replace") if query == "-" else query
    with user_queries.run(session.open(), text) as (names, found):
        rows = (dict(zip(names, map(portable, row), strict=True)) for row in found)
        if form == "json":
            write_json_array(sys.stdout, (json.dumps(row, default=str) for row in rows))
            return
        flat = (
            {
                name: json.dumps(value) if isinstance(value, dict | list) else value
                for name, value in row.items()
            }
            for row in rows
        )
        if form == "csv":
            write_csv(sys.stdout, names, (row.values() for row in flat))
            return
        print_table(list(islice(flat, MOST_QUERY_ROWS_IN_A_TABLE)), empty="No rows.")
        if next(flat, None) is not None:
            warn(f"Listed the first {MOST_QUERY_ROWS_IN_A_TABLE:,}; --csv and --json give every row.")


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

    One is proposed only if every stored alert that it matches lies in a group labelled false, and none is
    open or was blocked. Filters choose the groups to start from; the checks always cover all of history.

    \b
    Example:
      alertsieve tune --format suricata >> threshold.config
    """
    import json

    from alertsieve.serialising.values import write_json_array
    from alertsieve.tuning.suppressions import candidates
    from alertsieve.tuning.syntax import threshold_lines

    with session.open().read() as connection:
        found = candidates(connection, match, min_alerts)
    safe = [each for each in found if not each.objection(syntax)]
    with output_file(output, keep=session.location) as file:
        if as_json:
            seen = ("first_seen", "last_seen")
            rows = (vars(each) | {name: times.iso(getattr(each, name)) for name in seen} for each in safe)
            write_json_array(file, map(json.dumps, rows))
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
    from alertsieve.forwarding.export import matching_alerts, write_alerts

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
