"""The commands that train a model, which take a second to import."""

from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace

from alertsieve.cli.commands.ingest import read_options
from alertsieve.cli.commands.learning.models import RESUME, print_figures
from alertsieve.cli.options import MOMENT, TEXT, json_option
from alertsieve.cli.printing import percent, print_json, print_table, progress, say
from alertsieve.cli.session import Session, with_session
from alertsieve.demo.run import run_demo
from alertsieve.learn.registry import MODELS, SAMPLER_NAMES
from alertsieve.pipeline.sources import watches
from alertsieve.replay import truth
from alertsieve.replay.simulation import replay as simulate
from alertsieve.text import counted
from alertsieve.training.trainer import train as train_model
from alertsieve_db.queries.filters import Filter

MOST_SUSPECTS = 20
_BUDGET = click.FloatRange(0, 0.2, min_open=True)


@click.command()
@click.option(
    "--model",
    type=click.Choice([*MODELS, "auto"], case_sensitive=False),
    help="By default, the active model's kind, or else xgboost.",
)
@click.option(
    "--sampler",
    type=click.Choice(SAMPLER_NAMES, case_sensitive=False),
    help="Resample the training rows first.",
)
@click.option(
    "--miss-budget",
    type=_BUDGET,
    metavar="SHARE",
    help="Of true alerts that may be hidden. By default, 0.005.",
)
@click.option(
    "--attack-type", "attack_types", multiple=True, type=TEXT, help="Learn to name only these types."
)
@click.option(
    "--update", is_flag=True, help="Tune the active ANFIS model on the labels given since it was trained."
)
@json_option
@with_session
def train(session: Session, update: bool, as_json: bool, **options: Any) -> None:
    """Train on the labels; use the new model if it is no worse.

    \b
    Examples:
      alertsieve train
      alertsieve train --model anfis --sampler smote
    """
    settings = replace(session.config.training, **{name: value for name, value in options.items() if value})
    with progress("Training"):
        result = train_model(
            session.open(), settings, who=session.user, home_networks=session.config.home, update=update
        )
    if as_json:
        print_json(result)
        return
    say(f"{result.summary[0].upper()}{result.summary[1:]}.")
    if result.figures:
        print_figures(result.figures)
    if result.halted:
        say(f"It hides nothing, because {result.halted}. {RESUME}")
    if result.outcome == "kept":
        say(f"`alertsieve models activate {result.model_id}` uses it all the same.")
    if suspects := [vars(suspect) for suspect in result.suspects]:
        say()
        say(f"Labels that look wrong ({min(len(suspects), MOST_SUSPECTS)} of {len(suspects):,}):")
        print_table(suspects[:MOST_SUSPECTS], empty="")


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
    if (log is None) != (labels is None):
        raise click.UsageError("LOG and --labels go together")
    with progress("Replaying") as report:
        if log and labels:
            alerts = truth.from_log(watches(session.config, [log], **options), labels)
        else:
            alerts = truth.from_database(
                session.open(), Filter(since=since, sensor=options["sensor"] and (options["sensor"],))
            )
        result = simulate(alerts, session.config, labels_per_day, report)
    if as_json:
        print_json(result)
        return
    say(
        f"Replayed {result.alerts:,} alerts over {result.days:.1f} days, "
        f"with {result.group_labels:,} group labels and {counted(result.trainings, 'training')}."
    )
    rows = [
        {
            "method": card.method,
            "work removed": percent(card.work_removed, 1),
            "visits left": card.visits_left,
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


@click.command()
def demo() -> None:
    """Show the whole loop on synthetic traffic.

    It ingests, labels, trains and follows a growing log, all in a scratch database.
    """
    run_demo(click.echo)
