"""The commands that list and choose models."""

import json
from collections.abc import Mapping
from typing import Any

import click

from alertsieve import times
from alertsieve.cli.options import json_option
from alertsieve.cli.printing import percent, print_fields, print_json, print_table, say
from alertsieve.cli.session import Session, with_session
from alertsieve.training import activation
from alertsieve_db.queries import control
from alertsieve_db.queries import models as stored

RESUME = "`alertsieve models resume` lets it go on."


def print_figures(figures: Mapping[str, Any]) -> None:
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
    if figures.get("counterfeit"):
        fields.append(
            ("attacks", "counterfeit ones, made from the false alerts, since real ones are too few")
        )
    if inputs := figures.get("inputs"):
        fields.append(("inputs", inputs))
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
    print_figures(model)
    if model["halted"]:
        say(f"It has stopped suppressing, because {model['halted']}. {RESUME}")


@models.command()
@click.argument("model_id", metavar="ID", type=click.IntRange(1, 2**31 - 1))
@with_session
def activate(session: Session, model_id: int) -> None:
    """Make a stored model the active one."""
    activation.activate(session.open(), model_id, session.user)
    say(f"Model {model_id} is active.")


@models.command()
@with_session
def rollback(session: Session) -> None:
    """Return to the model that was active before."""
    model_id = activation.roll_back(session.open(), session.user)
    say("No model is active." if model_id is None else f"Model {model_id} is active.")


@models.command()
@with_session
def resume(session: Session) -> None:
    """Let models suppress again after the audit has stopped them.

    The audit starts a new sample. Train first, so that the model has learnt from what was missed.
    """
    say(f"Model {activation.resume(session.open(), session.user)} may suppress again.")
