"""The commands that give feedback."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from alertsieve.cli.options import (
    ID,
    SMALL_ID,
    TEXT,
    dry_run_option,
    filter_options,
    json_option,
    note_option,
    yes_option,
)
from alertsieve.cli.printing import confirm, print_json, say, warn
from alertsieve.cli.session import Session, with_session
from alertsieve.feedback import labelling, targets
from alertsieve.feedback.actions import Author
from alertsieve.feedback.files.darpa import label_alerts
from alertsieve.feedback.files.darpa_list import read_list
from alertsieve.feedback.files.label_file import read_labels
from alertsieve.feedback.files.text_files import MEANINGS
from alertsieve.feedback.labelling import Outcome
from alertsieve.feedback.targets import Coverage
from alertsieve.text import counted, in_groups
from alertsieve_db.queries.filters import Filter

_LABELS = ("true-positive", "false-positive", "tp", "fp", "true", "false")
_FILE = click.Path(dir_okay=False, allow_dash=True, path_type=Path)


@click.command()
@click.argument("ids", nargs=-1, type=ID)
@click.option(
    "--as",
    "word",
    type=click.Choice(_LABELS, case_sensitive=False),
    metavar="true-positive|false-positive",
    help="The label; tp and fp will do.",
)
@click.option("--type", "attack_type", type=TEXT, help="The kind of attack, for a true positive.")
@note_option
@click.option("--file", type=_FILE, help="Take labels from a CSV file: id,label[,attack_type].")
@click.option("--darpa", type=_FILE, help="Take labels from a DARPA tcpdump.list.")
@click.option("--timezone", metavar="ZONE", help="The zone of the list's times. By default, this host's.")
@click.option(
    "--literal-key",
    is_flag=True,
    help="Match the list in one direction and at any time, as the ANFIS paper does.",
)
@click.option("--replace-true", is_flag=True, help="Let a false label by group or filter replace true ones.")
@filter_options()
@dry_run_option
@yes_option
@json_option
@with_session
def label(
    session: Session,
    ids: tuple[int, ...],
    word: str | None,
    attack_type: str | None,
    note: str | None,
    file: Path | None,
    darpa: Path | None,
    timezone: str | None,
    literal_key: bool,
    replace_true: bool,
    match: Filter,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Mark alerts as true or false positives.

    Choose them by IDS, by group, by filters, or with a file. A label covers only alerts already stored,
    and `undo` takes it back. Suppressed alerts that are labelled true return to the queue and the outputs.
    A false label by group or filter spares the alerts that are labelled true.

    \b
    Examples:
      alertsieve label 1041 1042 --as true-positive --type port-scan
      alertsieve label --group 17 --as false-positive --note "nightly backup"
      alertsieve label --signature 1:2003068 --src 10.0.0.0/8 --as fp --dry-run
      alertsieve label --darpa tcpdump.list --timezone America/New_York
    """
    match, is_true = replace(match, ids=ids or None), bool(word and MEANINGS[word.replace("-", "")])
    if file or darpa:
        if word or attack_type or (file and (darpa or match)):
            raise click.UsageError(
                "--file and --darpa bring their own labels: use one, without --as, --type or ids"
            )
    elif not match:
        raise click.UsageError("say which alerts: give ids, --group, filters, --file or --darpa")
    elif word is None:
        raise click.UsageError("give the label: --as true-positive or --as false-positive")
    elif attack_type and not is_true:
        raise click.UsageError("--type names an attack, so it goes with --as true-positive")

    database = session.open()
    if file:
        target = targets.by_id(database, read_labels(file))
    elif darpa:
        connections = read_list(darpa, timezone or session.config.timezone)
        target = targets.of_alerts(database, label_alerts(database, connections, match, literal=literal_key))
    else:
        target = targets.by_filter(database, match).labelled(is_true=is_true, attack_type=attack_type)
        target = replace(target, overrules=target.overrules or replace_true)

    origin = "file" if file else "darpa" if darpa else "analyst"
    try:
        if dry_run or not (yes or file or darpa or _is_named(match)):
            labelling.require_some(covered := targets.preview(database, target, origin))
            if dry_run:
                print_json(_counts(covered)) if as_json else say(f"Would label {_described(covered)}.")
                return
            confirm(f"Label {_described(covered)}?", yes=False)
        outcome, covered = labelling.label(database, target, Author(session.user, origin, note))
    except labelling.AllSparedError as error:
        raise click.ClickException(f"{error}. --replace-true labels them false") from None
    _report(outcome, f"Labelled {_described(covered)}.", as_json=as_json, more=_counts(covered))


@click.command()
@click.argument("action", required=False, type=SMALL_ID)
@note_option
@json_option
@with_session
def undo(session: Session, action: int | None, note: str | None, as_json: bool) -> None:
    """Take back a label or a resolution.

    By default your latest; repeat to go further back. Alerts that a mistaken label has hidden come back.
    """
    outcome = labelling.undo(session.open(), Author(session.user, note=note), session.config.triage, action)
    _report(
        outcome,
        f"Undid an action on {in_groups(outcome.alerts, outcome.groups)}.",
        as_json=as_json,
    )


@click.command()
@note_option
@filter_options("src_port", "dst_port", "port", "verdict", "since", "until")
@dry_run_option
@yes_option
@json_option
@with_session
def resolve(
    session: Session, note: str | None, match: Filter, dry_run: bool, yes: bool, as_json: bool
) -> None:
    """Close groups, such as a true positive that is dealt with.

    They leave the queue and keep their labels, and their later alerts are no longer escalated for them.

    \b
    Example:
      alertsieve resolve --group 17 --note "host rebuilt"
    """
    if not match:
        raise click.UsageError("say which groups: give --group or filters")
    database = session.open()
    target = targets.by_filter(database, match)
    labelling.require_some(covered := targets.preview(database, target))
    if dry_run:
        counts = {"alerts": covered.alerts, "groups": covered.groups}
        print_json(counts) if as_json else say(f"Would resolve {covered.size}.")
        return
    if not _is_named(match):
        confirm(f"Resolve {covered.size}?", yes=yes)
    outcome = labelling.resolve(database, target, Author(session.user, note=note))
    _report(outcome, f"Resolved {covered.size}.", as_json=as_json)


@click.command()
@click.argument("ids", nargs=-1, type=ID)
@note_option
@filter_options("verdict")
@dry_run_option
@yes_option
@json_option
@with_session
def release(
    session: Session,
    ids: tuple[int, ...],
    note: str | None,
    match: Filter,
    dry_run: bool,
    yes: bool,
    as_json: bool,
) -> None:
    """Bring suppressed alerts back to the queue and the outputs.

    Their verdicts stay as they were, and they get no label.

    \b
    Example:
      alertsieve release --host 10.0.0.5 --since 1d
    """
    match = replace(match, ids=ids or None)
    if not match:
        raise click.UsageError("say which alerts: give ids, --group or filters")
    database = session.open()
    what = counted(count := labelling.count_suppressed(database, match), "suppressed alert")
    if dry_run or not count:
        print_json({"released": count}) if as_json else say(
            f"Would release {what}." if count else "No hidden alert matches."
        )
        return
    if not _is_named(match):
        confirm(f"Release {what}?", yes=yes)
    _report(labelling.release(database, match, Author(session.user, note=note)), "", as_json=as_json)


def _is_named(match: Filter) -> bool:
    """Whether alerts or groups are named one by one, which needs no confirmation."""
    return bool(match.ids or match.groups)


def _described(covered: Coverage) -> str:
    text = f"{covered.size}: {covered.true:,} true-positive, {covered.false:,} false-positive"
    if covered.types:
        text += f" ({', '.join(f'{name} {count:,}' for name, count in covered.types.items())})"
    if covered.replaced:
        text += f", replacing {counted(covered.replaced, 'true label')}"
    if covered.spared:
        text += f", sparing {counted(covered.spared, 'alert')} labelled true"
    return text


def _counts(covered: Coverage) -> dict[str, Any]:
    return {name: getattr(covered, name) for name in ("true", "false", "types", "spared", "replaced")}


def _report(outcome: Outcome, done: str, *, as_json: bool, more: dict[str, Any] | None = None) -> None:
    if as_json:
        print_json(vars(outcome) | (more or {}))
    else:
        released = f"Released {counted(outcome.released, 'suppressed alert')}." if outcome.released else ""
        say(" ".join(filter(None, (done, released, f"This is action {outcome.action_id}."))))
    if outcome.halted:
        warn(f"Warning: the model has stopped suppressing, because {outcome.halted}.")
