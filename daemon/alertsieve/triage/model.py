"""A trained model, as triage uses it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.features.attributes import ATTRIBUTE_NAMES, attributes
from alertsieve.features.inputs import look_up, model_inputs
from alertsieve.features.levels import GROUP_HOUR, GROUP_MINUTE
from alertsieve.features.sides import Networks
from alertsieve.triage.memory import is_burst

# From this score an alert looks like an attack, and gets a type and a judgement of originality.
# No threshold comes near it, so a model never suppresses an original attack.
ATTACK_SCORE = 0.5
ESCALATE_SCORE = 0.95


@dataclass(frozen=True)
class Model:
    kind: str
    # A row for each signature trained on: its label statistics, and its false groups' rates and directions.
    signatures: pl.DataFrame
    input_keys: tuple[str, ...]
    scorer: Any
    attack_types: tuple[str, ...] = ()
    # Absent if there are fewer than two types to tell apart.
    typer: Any = None
    originality: Any = None
    # Scores under it are suppressed. None if the evidence is too thin to suppress.
    threshold: float | None = None
    # What was inside when it learnt those directions.
    home_networks: tuple[str, ...] = ()
    # It learnt from counterfeit attacks, so a high score says only that an alert is unusual.
    is_counterfeit: bool = False

    @cached_property
    def _home(self) -> Networks:
        return Networks(self.home_networks)

    @property
    def takes_attributes(self) -> bool:
        return self.input_keys == ATTRIBUTE_NAMES

    def inputs(
        self, alerts: pl.DataFrame, levels: NDArray[np.uint8], stats: pl.DataFrame | None = None
    ) -> NDArray[Any]:
        if self.takes_attributes:
            return attributes(alerts)
        stats = look_up(alerts, self.signatures) if stats is None else stats
        return model_inputs(alerts, levels, stats, self.input_keys)

    def assess(self, alerts: pl.DataFrame, levels: NDArray[np.uint8]) -> pl.DataFrame:
        """For each alert: `score`, `predicted_type`, `original`, and what the verdict table asks of it.

        That is whether its signature is `known`, whether it is `like_attack`s that were labelled, whether it
        has a `new_direction`, and whether that and its rate are `familiar` from false alerts.
        """
        stats = look_up(alerts, self.signatures)
        inputs = self.inputs(alerts, levels, stats)
        score = self.scorer.predict_proba(inputs)[:, 1].astype(np.float32)
        attacks = np.flatnonzero(score >= ATTACK_SCORE)
        types = pl.repeat(None, len(score), dtype=pl.String, eager=True)
        original = pl.repeat(None, len(score), dtype=pl.Boolean, eager=True)
        if attacks.size and self.attack_types:
            codes = 0 if self.typer is None else self.typer.predict(inputs[attacks])
            places = pl.repeat(None, len(score), dtype=pl.Int64, eager=True).scatter(attacks, codes)
            types = pl.Series(self.attack_types).gather(places)
        if attacks.size and self.originality is not None:
            is_original = self.originality.predict(levels[attacks].astype(np.float32))
            original = original.scatter(attacks, pl.Series(is_original))
        is_new = ((pl.col("directions") & self._home.directions(alerts)) == 0).fill_null(value=False)
        return stats.with_columns(minute=levels[:, GROUP_MINUTE], hour=levels[:, GROUP_HOUR]).select(
            score=score,
            like_attack=pl.col("true_share").is_not_null()
            & pl.Series(score >= ATTACK_SCORE)
            & (not self.is_counterfeit),
            predicted_type=types,
            original=original,
            known=pl.col("true_share").is_not_null(),
            new_direction=is_new,
            familiar=~is_burst().fill_null(value=True) & ~is_new,
        )


def may_suppress(threshold: float | pl.Expr) -> pl.Expr:
    """Whether the model may suppress an alert, from the columns that `Model.assess` gives."""
    return pl.col("familiar") & (pl.col("score") < threshold)
