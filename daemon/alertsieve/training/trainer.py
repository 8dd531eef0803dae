"""One training: from the labels in the database to a stored, and perhaps active, model."""

import json
import time
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from alertsieve import times
from alertsieve.config.settings import Training
from alertsieve.errors import UserError
from alertsieve.features.catalogue import EIGHT_INPUTS
from alertsieve.features.sides import find_home
from alertsieve.learn.registry import DEFAULT_MODEL, MODELS
from alertsieve.training import counterfeits, promotion, suspects
from alertsieve.training.calibration import MIN_TRUE_GROUPS, Calibration, calibrate
from alertsieve.training.examples import load_examples
from alertsieve.training.fitting import Recipe, add_attack_models, fit_scorer
from alertsieve.training.promotion import Incumbent
from alertsieve.training.suspects import Suspect
from alertsieve.triage import model_archive
from alertsieve_db.database import Database
from alertsieve_db.queries import control, models
from alertsieve_db.queries.models import TRAINER_LOCK

AUTO_CHOICES = ("xgboost", "emsm", "xm-rf", "logistic")
_FIGURES_IN_COLUMNS = ("kind", "sampler", "labelled_alerts", "threshold", "false_removed", "true_missed")


@dataclass(frozen=True)
class TrainingResult:
    # "promoted", "kept" (the active model stays) or "no-labels".
    outcome: str
    message: str
    model_id: int | None = None
    figures: dict[str, Any] = field(default_factory=dict)
    suspects: tuple[Suspect, ...] = ()
    # Why the audit keeps every model from suppressing, if it does.
    halted: str | None = None

    @property
    def summary(self) -> str:
        if self.model_id is None:
            return f"no model was trained: {self.message}"
        fate = "is now active" if self.outcome == "promoted" else "was stored, but the active model stays"
        return f"model {self.model_id} ({self.figures['kind']}) {fate}: {self.message}"


def train(
    database: Database,
    settings: Training,
    *,
    who: str,
    home_networks: tuple[str, ...] | None,
    update: bool = False,
    clock: Callable[[], int] = times.now,
) -> TrainingResult:
    """Train, once any other process has finished. With `update`, go on from the active model instead."""
    while not database.try_lock(TRAINER_LOCK):
        time.sleep(0.2)
    try:
        with database.write() as connection:
            started_at, label_revision = clock(), control.read(connection).label_revision
            training_id = models.start_training(connection, label_revision, started_at)
        result = TrainingResult("failed", "the training was interrupted")
        try:
            result = _train(database, settings, who, home_networks, started_at, update=update)
        except Exception as error:
            result = TrainingResult("failed", str(error) or type(error).__name__)
            raise
        finally:
            with database.write() as connection:
                ending = {"outcome": result.outcome, "message": result.message, "model_id": result.model_id}
                models.finish_training(connection, training_id, finished_at=clock(), **ending)
        return result
    finally:
        database.unlock(TRAINER_LOCK)


def _train(
    database: Database,
    settings: Training,
    who: str,
    home_networks: tuple[str, ...] | None,
    started_at: int,
    *,
    update: bool,
) -> TrainingResult:
    with database.read() as connection:
        examples, home = load_examples(connection), find_home(connection, home_networks)
    active = _incumbent(database)
    recipes = [
        replace(each, home_networks=home.networks) for each in _recipes(settings, active, update=update)
    ]
    doubted = suspects.outvoted(examples)
    examples = examples.filter(~pl.col("group_id").is_in([suspect.group_id for suspect in doubted]))
    if _needs_counterfeits(examples, recipes, active):
        recipes = [Recipe(DEFAULT_MODEL, home_networks=home.networks, counterfeit=True)]
    elif examples["is_true"].n_unique() < 2:
        absent = " or ".join(
            name for label, name in ((True, "true"), (False, "false")) if label not in examples["is_true"]
        )
        message = (
            f"there are no {absent}-positive labels to learn from; "
            "groups labelled false are hidden all the same"
        )
        return TrainingResult("no-labels", message, suspects=tuple(doubted))

    tried = [(recipe, calibrate(examples, recipe, settings)) for recipe in recipes]
    recipe, calibration = max(tried, key=lambda pair: pair[1].performance.removed_alerts)
    model = add_attack_models(fit_scorer(examples, recipe), examples, settings.attack_types)
    model = replace(model, threshold=calibration.threshold)
    promoted, why = promotion.judge(calibration, active, examples, settings)
    figures = _figures(examples, calibration, settings)
    figures |= {"kind": recipe.kind, "sampler": recipe.sampler, "inputs": recipe.inputs, "promotion": why}
    figures["counterfeit"] = recipe.counterfeit
    if len(tried) > 1:
        figures["compared"] = {recipe.name: found.performance.false_removed for recipe, found in tried}

    data = model_archive.dump(model)
    with database.write() as connection:
        stored = {name: figures[name] for name in _FIGURES_IN_COLUMNS}
        model_id = models.save(
            connection, created_at=started_at, figures=json.dumps(figures), data=data, **stored
        )
        switches = control.read(connection)
        if promoted:
            previous = switches.active_model_id
            models.activate(connection, model_id, previous=previous, who=who, cause=why, now=times.now())
    doubted += suspects.contradicted(calibration)
    outcome = "promoted" if promoted else "kept"
    return TrainingResult(outcome, why, model_id, figures, tuple(doubted), switches.model_halted)


def _needs_counterfeits(examples: pl.DataFrame, recipes: list[Recipe], active: Incumbent | None) -> bool:
    """Whether real attacks are too few to rank by. A kind that was asked for makes do with any."""
    true, false = (examples.filter(is_true=label)["group_id"].n_unique() for label in (True, False))
    if (
        false < counterfeits.FEWEST_GROUPS
        or true >= MIN_TRUE_GROUPS
        or (active and active.model.threshold is not None)
    ):
        return False
    return not true or [(each.kind, each.sampler) for each in recipes] == [(DEFAULT_MODEL, None)]


def _incumbent(database: Database) -> Incumbent | None:
    with database.read() as connection:
        switches = control.read(connection)
        model_id = switches.active_model_id
        if model_id is None or (row := models.describe(connection, model_id)) is None:
            return None
        data = models.data(connection, model_id)
    if (model := model_archive.usable(data)) is None:
        return None  # Triage cannot load it either, so any model is better.
    return Incumbent(model_id, model, row["sampler"], row["created_at"], switches.model_halted is not None)


def _recipes(settings: Training, active: Incumbent | None, *, update: bool) -> list[Recipe]:
    if update:
        if active is None or not MODELS[active.model.kind].can_update:
            raise UserError("--update needs an active ANFIS model: run `train --model anfis` first")
        inputs = "attributes" if active.model.takes_attributes else "context"
        return [Recipe(active.model.kind, active.sampler, inputs, active.model, active.created_at)]
    if settings.model == "auto":
        return [Recipe(kind, settings.sampler) for kind in AUTO_CHOICES]
    kind, sampler = settings.model or DEFAULT_MODEL, settings.sampler
    if settings.model is None and active is not None:
        kind, sampler = active.model.kind, sampler or active.sampler
    if not MODELS[kind].takes_eight:
        return [Recipe(kind, sampler)]
    return [Recipe(kind, sampler, name) for name in EIGHT_INPUTS]


def _figures(examples: pl.DataFrame, calibration: Calibration, settings: Training) -> dict[str, Any]:
    return {
        "labelled_alerts": int(examples["stands_for"].sum()),
        "labelled_groups": examples["group_id"].n_unique(),
        "miss_budget": settings.miss_budget,
        "group_miss_budget": settings.group_miss_budget,
        "held_out": calibration.method,
        "threshold": calibration.threshold,
        "lacking": calibration.lacking,
        **calibration.performance.figures(),
    }
