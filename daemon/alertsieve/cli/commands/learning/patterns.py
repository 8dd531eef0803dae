"""The commands that show and drop what has been learnt from false labels."""

from collections.abc import Callable
from typing import Any

import click

from alertsieve import times
from alertsieve.cli.options import SMALL_ID, TEXT, json_option
from alertsieve.cli.printing import print_fields, print_json, print_table, say, warn
from alertsieve.cli.session import Session, with_session
from alertsieve.desk.patterns import list_patterns, pattern_details
from alertsieve.feedback import labelling
from alertsieve.feedback.actions import Author
from alertsieve.text import counted, in_groups

_all_option = click.option("--all", "every_state", is_flag=True, help="Also those that hide nothing now.")
_id_argument: Callable[[Any], Any] = click.argument("pattern_id", metavar="ID", type=SMALL_ID)


@click.group(invoke_without_command=True)
@_all_option
@json_option
@with_session
def patterns(session: Session, every_state: bool, as_json: bool) -> None:
    """List, show and drop what false labels have taught.

    A pattern is what the false labels of one signature have in common. It is learnt as they are given.

    \b
    Example:
      alertsieve patterns show 3
    """
    if click.get_current_context().invoked_subcommand is None:
        _print_list(session, every_state=every_state, as_json=as_json)


@patterns.command("list")
@_all_option
@json_option
@with_session
def list_them(session: Session, every_state: bool, as_json: bool) -> None:
    """List the active patterns, with their evidence and hits."""
    _print_list(session, every_state=every_state, as_json=as_json)


def _print_list(session: Session, *, every_state: bool, as_json: bool) -> None:
    with session.open().read() as connection:
        found = list_patterns(connection, session.config.triage, every_state=every_state)
    if not session.config.triage.patterns:
        warn("`triage.patterns` is off in this configuration, so no pattern hides what is stored with it.")
    if as_json:
        print_json(found)
        return
    for each in found:
        say(f"{each.sentence} {counted(each.hits, 'hit')}.")
    if not found:
        warn("No pattern is active. One is learnt once two groups of a signature are labelled false.")


@patterns.command()
@_id_argument
@json_option
@with_session
def show(session: Session, pattern_id: int, as_json: bool) -> None:
    """Show a pattern, with the groups that it was learnt from."""
    with session.open().read() as connection:
        found = pattern_details(connection, pattern_id, session.config.triage)
    if as_json:
        print_json(found)
        return
    say(found.sentence)
    say()
    last_hit = f", the last at {times.readable(found.last_hit)} UTC" if found.last_hit else ""
    print_fields(
        [
            ("state", found.state),
            ("hits", f"{found.hits:,}{last_hit}"),
            ("labelled by", ", ".join(found.authors) or None),
            (
                "expires",
                found.expires and f"{times.readable(found.expires)} UTC, unless a new false label renews it",
            ),
        ]
    )
    say()
    rows = [
        {
            "group": each.group_id,
            "src": each.src or None,
            "dst": each.dst or None,
            "false alerts": each.false_alerts,
        }
        | {"last (UTC)": times.readable(each.last_false)}
        for each in found.groups
    ]
    print_table(rows, empty="No false label counts towards it.")
    if older := found.false_groups - len(rows):
        say(f"And {counted(older, 'older group')}.")


@patterns.command()
@_id_argument
@click.option("--note", type=TEXT, help="Why it is dropped.")
@json_option
@with_session
def drop(session: Session, pattern_id: int, note: str | None, as_json: bool) -> None:
    """End a pattern, and release all that it hid.

    The labels stay, but only later ones count towards learning it again.
    """
    outcome = labelling.drop_pattern(session.open(), pattern_id, Author(session.user, note=note))
    if as_json:
        print_json({"id": pattern_id, "action_id": outcome.action_id, "released": outcome.released})
    else:
        say(f"Dropped pattern {pattern_id}, and released {in_groups(outcome.released, outcome.groups)}.")
