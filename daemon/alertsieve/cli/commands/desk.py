"""The commands that look at the queue and at alerts."""

import sys
from collections.abc import Sequence
from dataclasses import replace

import click
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.cli import queue_layout
from alertsieve.cli.options import HOST, ID, filter_options, json_option, limit_option
from alertsieve.cli.printing import print_json, print_sections, print_table, say, warn
from alertsieve.cli.session import Session, with_session
from alertsieve.desk import details, explanation, sections
from alertsieve.desk.normalised import normalised
from alertsieve.desk.queue import ORDERS, list_queue
from alertsieve.desk.timeline import episodes, newest_alerts
from alertsieve.serialising.results import for_json
from alertsieve.text import counted
from alertsieve_db.queries.filters import Filter

QUEUE_JSON_GROUPS = 2000
TIMELINE_ALERTS = 10_000

_order_option = click.option(
    "--order",
    "--sort",
    type=click.Choice(list(ORDERS), case_sensitive=False),
    default="risk",
    help="What comes first. " + "; ".join(f"{name}: {words}" for name, words in ORDERS.items()) + ".",
)
_alert_argument = click.argument("alert_id", metavar="[ID]", type=ID, required=False)
_group_option = click.option(
    "--group",
    "group_id",
    type=ID,
    metavar="ID",
    help="A group's newest alert instead; of an open group, a shown one.",
)


@click.command()
@_order_option
@limit_option(f"a screenful, or {QUEUE_JSON_GROUPS:,} with --json")
@click.option("--all", "with_closed", is_flag=True, help="Also groups that have no open alert.")
@filter_options()
@json_option
@with_session
def queue(
    session: Session, order: str, limit: int | None, with_closed: bool, match: Filter, as_json: bool
) -> None:
    """List the groups that wait for a person, riskiest first.

    A group is one signature between two hosts. Related groups follow the first of their incident.

    \b
    Examples:
      alertsieve queue --since 2h --host 10.0.0.0/8
      alertsieve queue --order noisy --limit 50
    """
    default = QUEUE_JSON_GROUPS if as_json else queue_layout.groups_on_a_screen()
    most = default if limit is None else limit or None
    listing = list_queue(session.open(), match, order=order, limit=most, with_closed=with_closed)
    rows: Sequence[object]
    if as_json:
        print_json(rows := listing.groups[:most])
    else:
        rows = queue_layout.arranged(
            listing.incidents, abridged=limit is None and listing.group_count > default
        )[:most]
        queue_layout.print_groups(rows, empty="No open group matches." if match else "The queue is empty.")
    if len(rows) < listing.group_count:
        warn(
            f"Listed {len(rows):,} of {counted(listing.group_count, 'group')} with "
            f"{counted(listing.open_alerts, 'open alert')}; --limit lists more."
        )


@click.command()
@_order_option
@filter_options()
@with_session
def review(session: Session, order: str, match: Filter) -> None:
    """Work through the queue on one screen, a key a decision.

    t true, f false, m mute, s skip, n note, u undo. Keys 1 to 5 widen a decision from one group to a
    signature, with or without a host or network. ? lists every key.

    \b
    Example:
      alertsieve review --order common
    """
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise click.ClickException(
            "review needs a terminal (over SSH, use ssh -t); scripts use queue and label"
        )
    # The screen is slow to import, and no other command needs it.
    from alertsieve.desk.review.app import Review

    app = Review(session.open(), match, session.config.triage, order, session.user)
    app.run()
    sys.exit(app.return_code)


def _chosen_alert(connection: Connection, alert_id: int | None, group_id: int | None) -> details.Details:
    if group_id is not None and alert_id is None:
        return details.newest_of_group(connection, group_id)
    if alert_id is None or group_id is not None:
        raise click.UsageError("give either an alert's ID or --group")
    return details.find_alert(connection, alert_id)


@click.command()
@_alert_argument
@_group_option
@json_option
@with_session
def show(session: Session, alert_id: int | None, group_id: int | None, as_json: bool) -> None:
    """Print an alert with its attributes, payload and label history.

    \b
    Examples:
      alertsieve show 1041
      alertsieve show --group 17 --json
    """
    with session.open().read() as connection:
        alert = _chosen_alert(connection, alert_id, group_id)
        scaled = normalised(connection, alert)
    if as_json:
        print_json(for_json(alert) | for_json(scaled))
        return
    print_sections(sections.of_alert(alert))
    say()
    say(f"Attributes, normalised by IUR to [0.1, 0.9] over {scaled.normalised_by}")
    print_table([{"attribute": name, **vars(each)} for name, each in scaled.attributes.items()], empty="")


@click.command()
@_alert_argument
@_group_option
@json_option
@with_session
def explain(session: Session, alert_id: int | None, group_id: int | None, as_json: bool) -> None:
    """Say why an alert got its verdict.

    Gives the deciding rule in words, what moved the model most, and the nearest labelled alerts.

    \b
    Example:
      alertsieve explain 1041
    """
    with session.open().read() as connection:
        alert = _chosen_alert(connection, alert_id, group_id)
        explained = explanation.explain(connection, alert, session.config.triage)
    print_json(explained) if as_json else print_sections(sections.of_explanation(explained))


@click.command()
@click.argument("host", type=HOST)
@limit_option(f"the newest {TIMELINE_ALERTS:,} alerts")
@filter_options("host")
@json_option
@with_session
def timeline(session: Session, host: str, limit: int | None, match: Filter, as_json: bool) -> None:
    """List all that a host did or received, suppressed or not.

    HOST is an address, a network or a name. A line stands for a run of like alerts; --json gives each.

    \b
    Example:
      alertsieve timeline 10.0.0.5 --since 1d
    """
    with session.open().read() as connection:
        most = TIMELINE_ALERTS if limit is None else limit or None
        alerts, is_cut = newest_alerts(connection, replace(match, host=(host,)), most)
    if as_json:
        print_json(alerts)
    else:
        rows = [
            {
                "time": times.readable(run.first.time),
                "lasted": times.span(run.last_time - run.first.time),
                "alerts": run.count,
                "first id": run.first.id,
                "group": run.first.group_id,
                "verdict": run.first.verdict,
                "label": run.first.label,
                "flow": sections.flow(run.first),
                "signature": run.first.title,
            }
            for run in episodes(alerts)
        ]
        print_table(rows, empty=f"No stored alert involves {host}.")
    if is_cut:
        warn(f"These are the newest {len(alerts):,} alerts; --limit or --until lists earlier ones.")
