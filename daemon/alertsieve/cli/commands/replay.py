"""The `replay` command."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from alertsieve.cli.options import MOMENT, json_option, read_options
from alertsieve.cli.printing import percent, print_json, print_table, progress, say
from alertsieve.cli.session import Session, with_session
from alertsieve_db.queries.filters import Filter


@click.command()
@click.argument("log", required=False, type=click.Path(exists=True, dir_okay=False))
@click.option(
    "--labels",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="The truth for LOG, a line an alert: -, fp or normal if false, else the attack type.",
)
@click.option(
    "--labels-per-day",
    type=click.IntRange(0, 10**6),
    default=50,
    show_default=True,
    metavar="N",
    help="How many groups the simulated analyst labels a day.",
)
@click.option("--since", type=MOMENT, help="Replay the database from then on.")
@read_options()
@json_option
@with_session
def replay(
    session: Session,
    log: str | None,
    labels: Path | None,
    labels_per_day: int,
    since: int | None,
    as_json: bool,
    **options: Any,
) -> None:
    """Measure what would have been hidden, beside simpler methods.

    Labelled alerts run through an empty scratch database, while a simulated analyst labels what is shown.
    They come from LOG and --labels, or else from your database, which is not changed.

    \b
    Examples:
      alertsieve replay --since 30d
      alertsieve replay alerts.cef.gz --labels truth.txt --labels-per-day 20
    """
    from alertsieve.pipeline.sources import watches
    from alertsieve.replay import truth
    from alertsieve.replay.simulation import replay

    if (log is None) != (labels is None):
        raise click.UsageError("LOG and --labels go together")
    with progress("Replaying") as report:
        if log and labels:
            alerts = truth.from_log(watches(session.config, [log], **options), labels)
        else:
            alerts = truth.from_database(
                session.open(), Filter(since=since, sensor=options["sensor"] and (options["sensor"],))
            )
        result = replay(alerts, session.config, labels_per_day, report)
    if as_json:
        print_json(asdict(result))
        return
    say(
        f"Replayed {result.alerts:,} alerts over {result.days:.1f} days, "
        f"with {result.group_labels:,} group labels and {result.trainings} trainings."
    )
    rows = [
        {
            "method": card.method,
            "false removed": percent(card.false_removed, 2),
            "after day 1": percent(card.false_removed_after_first_day, 2),
            "true missed": percent(card.true_missed, 3),
            "true groups hidden": f"{card.true_groups_hidden} of {card.true_groups}",
            "attack types hidden": " ".join(
                [f"{len(card.attack_types_hidden)} of {card.attack_types}", *card.attack_types_hidden]
            ),
        }
        for card in result.scorecards
    ]
    print_table(rows, empty="")
