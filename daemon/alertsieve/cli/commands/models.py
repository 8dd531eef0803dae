"""The commands that train and choose models."""

import json
from collections.abc import Mapping
from typing import Any

import click

from alertsieve import times
from alertsieve.cli.options import TEXT, json_option
from alertsieve.cli.printing import percent, print_fields, print_json, print_table, progress, say
from alertsieve.cli.session import Session, with_session
from alertsieve.learn.names import MODEL_NAMES, SAMPLER_NAMES

MOST_SUSPECTS = 20
_RESUME = "`alertsieve models resume` lets it go on."
_BUDGET = click.FloatRange(0, 0.2, min_open=True)


@click.command()
@click.option(
    "--model",
    type=click.Choice([*MODEL_NAMES, "auto"], case_sensitive=False),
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
    from msgspec.structs import replace

    from alertsieve.feedback.actions import current_user
    from alertsieve.training.trainer import train

    settings = replace(session.config.training, **{name: value for name, value in options.items() if value})
    with progress("Training"):
        result = train(session.open(), settings, who=current_user(), update=update)
    suspects = [vars(suspect) for suspect in result.suspects]
    if as_json:
        print_json(vars(result) | {"suspects": suspects})
        return
    say(f"{result.summary[0].upper()}{result.summary[1:]}.")
    if result.figures:
        _print_figures(result.figures)
    if result.halted:
        say(f"It hides nothing, because {result.halted}. {_RESUME}")
    if result.outcome == "kept":
        say(f"`alertsieve models activate {result.model_id}` uses it all the same.")
    if suspects:
        say()
        say(f"Labels that look wrong ({min(len(suspects), MOST_SUSPECTS)} of {len(suspects):,}):")
        print_table(suspects[:MOST_SUSPECTS], empty="")


def _print_figures(figures: Mapping[str, Any]) -> None:
    # Counts, and no confidence bound: an attack's alerts and groups are not independent trials.
    def within(count: str, total: str, budget: str) -> str:
        part, whole = figures[count], figures[total]
        return f"{part / whole:.2%} ({part:,} of {whole:,}; budget {figures[budget]:.2%})"

    fields = [
        (
            "trained on",
            f"{figures['labelled_alerts']:,} labelled alerts in {figures['labelled_groups']:,} groups",
        )
    ]
    if figures["threshold"] is None:
        fields.append(("suppresses", f"nothing yet, and only ranks: {figures['lacking']}"))
    else:
        fields += [
            (
                "checked on",
                (
                    f"{figures['held_out']}: {figures['false_alerts']:,} false, "
                    f"{figures['true_alerts']:,} true in {figures['true_groups']:,} groups"
                ),
            ),
            ("suppresses", f"scores under {figures['threshold']:.3g}"),
            ("false removed", percent(figures["false_removed"], 2)),
            ("true missed", within("missed_alerts", "true_alerts", "miss_budget")),
            (
                "true groups hidden",
                within("hidden_groups", "true_groups", "group_miss_budget"),
            ),
        ]
    if compared := figures.get("compared"):
        fields.append(
            ("compared", ", ".join(f"{kind} removes {percent(share)}" for kind, share in compared.items()))
        )
    print_fields(fields)


@click.group(invoke_without_command=True)
@json_option
@with_session
def models(session: Session, as_json: bool) -> None:
    """List, show, activate, roll back and resume models."""
    if click.get_current_context().invoked_subcommand is None:
        _list_models(session, as_json=as_json)


@models.command("list")
@json_option
@with_session
def list_models(session: Session, as_json: bool) -> None:
    """List the stored models."""
    _list_models(session, as_json=as_json)


def _described(session: Session) -> list[dict[str, Any]]:
    from alertsieve_db.queries import control
    from alertsieve_db.queries import models as stored

    with session.open().read() as connection:
        switches, rows = control.read(connection), stored.describe_all(connection)
    return [
        {
            "id": row["id"],
            "active": (active := row["id"] == switches.active_model_id),
            "halted": switches.model_halted if active else None,
            "created_at": times.iso(row["created_at"]),
            **json.loads(row["figures"]),
        }
        for row in rows
    ]


def _list_models(session: Session, *, as_json: bool) -> None:
    described = _described(session)
    if as_json:
        print_json(described)
        return
    rows = [
        {
            "id": model["id"],
            "state": "halted" if model["halted"] else "active" if model["active"] else "",
            "trained": model["created_at"][:19].replace("T", " "),
            **{name: model[name] for name in ("kind", "sampler", "labelled_alerts", "threshold")},
            **{
                name: percent(model[name] if model["threshold"] is not None else None, 2)
                for name in ("false_removed", "true_missed")
            },
        }
        for model in described
    ]
    print_table(rows, empty="There are no models yet: label some alerts, then run `alertsieve train`.")


@models.command()
@click.argument("model_id", metavar="[ID]", required=False, type=int)
@json_option
@with_session
def show(session: Session, model_id: int | None, as_json: bool) -> None:
    """Show a model's figures; by default, the active one's."""
    model = next(
        (
            model
            for model in _described(session)
            if (model["active"] if model_id is None else model["id"] == model_id)
        ),
        None,
    )
    if model is None:
        raise click.ClickException(
            "no model is active" if model_id is None else f"there is no model {model_id}"
        )
    if as_json:
        print_json(model)
        return
    say(
        f"Model {model['id']} ({model['kind']}), "
        f"trained {model['created_at'][:19]}Z{', active' if model['active'] else ''}."
    )
    _print_figures(model)
    if model["halted"]:
        say(f"It has stopped suppressing, because {model['halted']}. {_RESUME}")


@models.command()
@click.argument("model_id", metavar="ID", type=click.IntRange(1, 2**31 - 1))
@with_session
def activate(session: Session, model_id: int) -> None:
    """Make a stored model the active one."""
    from alertsieve.feedback.actions import current_user
    from alertsieve.training import activation

    activation.activate(session.open(), model_id, current_user())
    say(f"Model {model_id} is active.")


@models.command()
@with_session
def rollback(session: Session) -> None:
    """Return to the model that was active before."""
    from alertsieve.feedback.actions import current_user
    from alertsieve.training import activation

    model_id = activation.roll_back(session.open(), current_user())
    say("No model is active." if model_id is None else f"Model {model_id} is active.")


@models.command()
@with_session
def resume(session: Session) -> None:
    """Let models suppress again after the audit has stopped them.

    The audit starts a new sample. Train first, so that the model has learnt from what was missed.
    """
    from alertsieve.feedback.actions import current_user
    from alertsieve.training import activation

    say(f"Model {activation.resume(session.open(), current_user())} may suppress again.")
