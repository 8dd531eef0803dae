"""The commands that print reports and queries. They get by without polars."""

import json
import sys
from itertools import islice

import click

from alertsieve.cli.options import TEXT, filter_options, json_option, limit_option
from alertsieve.cli.printing import output_file, print_json, print_table, warn
from alertsieve.cli.session import Session, with_session
from alertsieve.reports.page import render_page
from alertsieve.reports.rows import for_people, report_rows
from alertsieve.serialising.values import portable, write_csv, write_json_array
from alertsieve_db.queries.desk import user_queries
from alertsieve_db.queries.desk.reports import REPORT_ORDERS, column_names
from alertsieve_db.queries.filters import Filter

TABLE_ROWS, PAGE_ROWS, DATA_ROWS = 30, 15, 1000
# A table is aligned in memory. CSV and JSON are written as they are read.
MOST_QUERY_ROWS_IN_A_TABLE = 10_000


_format_option = click.option(
    "--format",
    "form",
    type=click.Choice(["table", "csv", "json"], case_sensitive=False),
    default="table",
    help="By default, a table.",
)
_csv_option = click.option("--csv", "as_csv", is_flag=True, help="Print CSV.")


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
    form = _chosen_form(form, as_json=as_json, as_csv=as_csv)
    if html is not None:
        if name or form != "table":
            raise click.UsageError("--html writes every report: give no NAME and no other format")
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
