"""Fitting a model to labelled alerts."""

import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.features.catalogue import EIGHT_INPUTS, FEATURES
from alertsieve.features.inputs import input_keys, label_stats, look_up
from alertsieve.features.levels import GROUP_HOUR, GROUP_MINUTE, unpack
from alertsieve.features.sides import PRIVATE, Networks
from alertsieve.learn.originality import OriginalityDetector
from alertsieve.learn.registry import MODELS, make_model
from alertsieve.training.counterfeits import counterfeits
from alertsieve.triage.memory import usual_rates
from alertsieve.triage.model import Model

STATS_FOLDS = 5
BUSY_ALERTS = 30
MOST_TYPES = 16
# The fewest true alerts from which to judge what an unusual attack is.
MIN_FOR_ORIGINALITY = 50
# Telling neighbouring sids apart needs steep rules, but on context those overshoot at another site.
SMOOTH_ANFIS = {"ridge": 0.3, "epochs": 4}


@dataclass(frozen=True)
class Recipe:
    kind: str
    sampler: str | None = None
    # A name in EIGHT_INPUTS, for a kind that takes no more.
    inputs: str | None = None
    # A model to go on from, rather than start afresh.
    start_from: Model | None = None
    started_at: int = 0
    home_networks: tuple[str, ...] = PRIVATE
    # Whether counterfeit attacks stand in for real ones.
    counterfeit: bool = False

    @property
    def name(self) -> str:
        return f"{self.kind} on {self.inputs}" if self.inputs else self.kind


def fit_scorer(examples: pl.DataFrame, recipe: Recipe) -> Model:
    """A model that scores, and does no more. `examples` must hold both labels, unless it is counterfeit."""
    kind, levels = MODELS[recipe.kind], unpack(examples["context"])
    with_requests = examples["request"].null_count() < examples.height
    wanted = EIGHT_INPUTS[recipe.inputs] if recipe.inputs else input_keys(with_requests=with_requests)
    signatures = _signatures(examples, levels, Networks(recipe.home_networks))
    model = Model(recipe.kind, signatures, wanted, scorer=None, home_networks=recipe.home_networks)
    inputs = model.inputs(examples, levels, _stats_from_other_groups(examples))
    truth, weights = examples["is_true"].cast(pl.Int64).to_numpy(), _weights(examples)
    if recipe.counterfeit:
        false = truth == 0
        made = counterfeits(inputs[false], weights[false], wanted)
        inputs, truth = np.vstack([inputs, made]), np.append(truth, np.ones(len(made), np.int64))
        weights = np.append(weights, np.full(len(made), weights[false].sum() / len(made)))
        model = replace(model, is_counterfeit=True)
    if recipe.start_from is not None:
        scorer = copy.deepcopy(recipe.start_from.scorer)
        if (new := (examples["labelled_at"] > recipe.started_at).to_numpy()).any():
            scorer.partial_fit(inputs[new], truth[new], sample_weight=weights[new])
        return replace(model, scorer=scorer)
    scorer = make_model(recipe.kind, recipe.sampler).set_params(**kind.as_scorer)
    if recipe.inputs == "context":
        scorer.set_params(**SMOOTH_ANFIS)
    if kind.is_monotone:
        scorer.set_params(monotone_constraints=[FEATURES[key].direction for key in wanted])
    return replace(model, scorer=scorer.fit(inputs, truth, sample_weight=weights))


def fit_trial(examples: pl.DataFrame, recipe: Recipe) -> Model:
    """A scorer made as `fit_scorer` makes it, but which has seen nothing except these examples."""
    if recipe.start_from is None:
        return fit_scorer(examples, recipe)
    # The model to go on from has seen the held-out alerts, so a stand-in for it is fitted without them.
    afresh = replace(recipe, start_from=None)
    earlier = examples.filter(pl.col("labelled_at") <= recipe.started_at)
    if earlier["is_true"].n_unique() < 2:
        return fit_scorer(examples, afresh)
    return fit_scorer(examples, replace(recipe, start_from=fit_scorer(earlier, afresh)))


def add_attack_models(model: Model, examples: pl.DataFrame, accepted_types: tuple[str, ...]) -> Model:
    """Teach a model to name attacks, and to tell the original ones."""
    attacks, attack_type = examples.filter("is_true"), pl.col("attack_type")
    originality = typer = None
    if attacks.height >= MIN_FOR_ORIGINALITY:
        families = attacks["attack_type"].fill_null("").rank("dense").to_numpy()
        originality = OriginalityDetector().fit(unpack(attacks["context"]).astype(np.float32), families)

    typed = attacks.filter(attack_type.is_in(accepted_types) if accepted_types else attack_type.is_not_null())
    by_type = typed.group_by(attack_type).agg(groups=pl.n_unique("group_id"))
    names = tuple(by_type.sort("groups", attack_type, descending=True)["attack_type"].head(MOST_TYPES))
    if len(names) > 1:
        typed = typed.filter(attack_type.is_in(names))
        codes = typed["attack_type"].replace_strict(names, range(len(names))).to_numpy()
        weights = 1 / np.sqrt(np.bincount(codes))[codes]
        typer = make_model(model.kind).set_params(**MODELS[model.kind].as_typer)
        typer.fit(model.inputs(typed, unpack(typed["context"])), codes, weights / weights.mean())
    return replace(model, attack_types=names, typer=typer, originality=originality)


def _weights(examples: pl.DataFrame) -> NDArray[Any]:
    """Return each example's weight. True groups weigh the same, so that a flood cannot drown a rare step.

    A false group weighs the root of its size, and the two labels weigh the same in all.
    """
    kind = ("group_id", "is_true")
    of_group = pl.when("is_true").then(1.0).otherwise(pl.col("stands_for").sum().over(kind).sqrt())
    weight = pl.col("weight")
    weighed = examples.select("is_true", weight=of_group / pl.len().over(kind))
    # Small sums make XGBoost's regularisation bite; tiny ones would leave it unable to split at all.
    total = max(examples.height / 20, min(examples.height, 200) / 2)
    return weighed.select(weight / weight.sum().over("is_true") * total).to_series().to_numpy()


def _stats_from_other_groups(examples: pl.DataFrame) -> pl.DataFrame:
    """Each example's label statistics, made without its own group, as they would be for a new group."""
    numbered = examples.select("signature_key", "group_id", "is_true", "stands_for").with_row_index()
    fold = pl.col("group_id").rank("dense").over("signature_key") % STATS_FOLDS
    parts = []
    for left_out in range(STATS_FOLDS):
        own, others = numbered.filter(fold == left_out), numbered.filter(fold != left_out)
        parts.append(look_up(own, label_stats(others)).with_columns(own["index"]))
    return pl.concat(parts).sort("index")


def _signatures(examples: pl.DataFrame, levels: NDArray[np.uint8], home: Networks) -> pl.DataFrame:
    groups = (
        examples.with_columns(
            home.directions(examples), minute=levels[:, GROUP_MINUTE], hour=levels[:, GROUP_HOUR]
        )
        .group_by("signature_key", "group_id", "is_true")
        .agg(
            pl.first("direction"),
            peak_minute=pl.max("minute").cast(pl.Int64),
            peak_hour=pl.max("hour").cast(pl.Int64),
            watched=pl.max("time") - pl.min("time"),
            busy=pl.sum("stands_for") >= BUSY_ALERTS,
        )
    )
    # Where a signature's busy groups are true as often as false, being busy does not count as usual.
    busy_true, busy_false = (
        (pl.col("busy") & (pl.col("is_true") == label)).sum().over("signature_key") for label in (True, False)
    )
    usual = (
        groups.filter(~pl.col("is_true"), ~pl.col("busy") | (busy_false > busy_true))
        .group_by("signature_key")
        .agg(**{name: level.max() for name, level in usual_rates(pl.col("watched")).items()})
    )
    false = groups.filter(~pl.col("is_true"))
    directions = false.group_by("signature_key").agg(directions=pl.col("direction").bitwise_or())
    return pl.concat([label_stats(examples), usual, directions], how="align_left").sort("signature_key")
