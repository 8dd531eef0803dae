"""The commands that hide by rule, and the switch for all hiding."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from alertsieve import times
from alertsieve.cli.options import (
    SMALL_ID,
    TEXT,
    Checked,
    dry_run_option,
    filter_options,
    json_option,
    yes_option,
)
from alertsieve.cli.printing import confirm, print_json, print_table, say
from alertsieve.cli.session import Session, with_session
from alertsieve.feedback import labelling, mutes
from alertsieve.feedback.actions import Author
from alertsieve.text import counted, in_groups
from alertsieve.triage.rule_files import list_rules
from alertsieve_db.queries import control
from alertsieve_db.queries.filters import Filter


@click.command()
@click.option("--reason", "--note", required=True, type=TEXT, help="Why these alerts are wanted no more.")
@click.option(
    "--for",
    "--expires",
    "expires",
    type=Checked("when", partial(times.moment, ahead=True)),
    default="30d",
    show_default=True,
    help="How long it lasts, or the date on which it ends.",
)
@filter_options("verdict", "since", "until")
@dry_run_option
@yes_option
@json_option
@with_session
def mute(
    session: Session, reason: str, expires: int, match: Filter, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Suppress later alerts that are real but authorised.

    A mute teaches the model nothing, and never overrides an unresolved true positive. Nor does it hide a
    host that is in an incident, unless it gives that host's own address as --src or --host.

    \b
    Example:
      alertsieve mute --src 10.0.9.5 --reason "our vulnerability scanner" --for 90d
    """
    database = session.open()
    rule = mutes.mute_rule(database, match, reason, expires)
    reach = mutes.reach(database, rule.match)
    history = (
        f"{in_groups(reach.alerts, reach.groups, 'stored alert')}, {reach.labelled_true:,} labelled true"
    )
    mute_id = None
    if not dry_run:
        if reach.labelled_true:
            confirm(f"This matches {history}. Mute all the same?", yes=yes)
        mute_id = labelling.mute(database, rule, Author(session.user))
    if as_json:
        print_json({"id": mute_id, "expires": times.iso(expires), **vars(reach)})
        return
    say(
        f"{'A mute would hide' if dry_run else f'Mute {mute_id} hides'} "
        f"{rule.describe()} until {times.readable(expires)} UTC."
    )
    say(f"It matches {history}.")


@click.command()
@click.argument("mute_id", metavar="ID", type=SMALL_ID)
@click.option("--release", is_flag=True, help="Also bring back the alerts that it hid.")
@with_session
def unmute(session: Session, mute_id: int, release: bool) -> None:
    """End a mute."""
    rule = labelling.unmute(session.open(), mute_id)
    say(f"Ended mute {mute_id}: {rule.describe()}.")
    if release:
        outcome = labelling.release_muted(session.open(), mute_id, Author(session.user))
        say(f"Released {counted(outcome.released, 'suppressed alert')}.")


@click.command()
@click.argument("path", required=False, type=click.Path(exists=True, path_type=Path))
@click.option("--dry-run", is_flag=True, help="Count what each rule matches among the stored alerts.")
@json_option
@with_session
def rules(session: Session, path: Path | None, dry_run: bool, as_json: bool) -> None:
    """List rules and mutes with their hits, or try them on history.

    With PATH, a rule file or folder, only its rules are listed, whether or not they are in force.

    \b
    Example:
      alertsieve rules new-rules.toml --dry-run
    """
    database = session.open()
    when = times.iso if as_json else times.readable
    configured = session.config.triage.rules
    rows: list[dict[str, Any]] = [
        {
            "id": listed.id,
            "origin": listed.origin,
            "action": listed.rule.action,
            "matches": listed.rule.describe(),
            "expires": listed.rule.expires_at and when(listed.rule.expires_at),
            "expired": listed.rule.is_expired(times.now()),
            "hits": listed.hits,
            "last_hit": listed.last_hit and when(listed.last_hit),
            **(vars(mutes.reach(database, listed.rule.match)) if dry_run else {}),
            "reason": listed.rule.reason,
        }
        for listed in list_rules(
            database, path or (Path(configured) if configured else None), with_mutes=path is None
        )
    ]
    print_json(rows) if as_json else print_table(rows, empty="There are no rules or mutes.")


@click.command()
@click.argument("state", required=False, type=click.Choice(["on", "off"], case_sensitive=False))
@with_session
def suppression(session: Session, state: str | None) -> None:
    """Switch all hiding off or on, for every sensor.

    While it is off every alert is shown, and records what would have been decided.
    """
    with session.open().write() as connection:
        if state:
            control.set_suppression(connection, on=state == "on")
        say(
            "Suppression is "
            f"{'on' if control.read(connection).suppression_on else 'off: every alert is shown'}."
        )
