"""The `review` command, apart from the rest of the desk because its screen is slow to import."""

import sys

import click

from alertsieve.cli.commands.desk import order_option
from alertsieve.cli.options import filter_options
from alertsieve.cli.session import Session, with_session
from alertsieve.desk.review.app import Review
from alertsieve_db.queries.filters import Filter


@click.command()
@order_option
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
    app = Review(session.open(), match, session.config.triage, order, session.user)
    app.run()
    sys.exit(app.return_code)
