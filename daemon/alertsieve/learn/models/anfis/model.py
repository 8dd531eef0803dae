"""ANFIS as a classifier, trained by Jang's hybrid rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import softmax

from alertsieve.learn.arrays import Array
from alertsieve.learn.base import Classifier, checked_rows
from alertsieve.learn.iur import IURScaler
from alertsieve.learn.models.anfis import least_squares, network
from alertsieve.learn.sampling.thinning import thin, unique_rows

MAX_INPUTS = 8
MAX_ROWS = 120_000
# Bounds on a bell's width and steepness, inside which memberships are smooth and never underflow.
MIN_WIDTH, MIN_STEEPNESS, MAX_STEEPNESS = 0.01, 0.6, 20.0
SHARPNESS_CHOICES = np.geomspace(1, 12, 12)


def adapt_step(step: float, errors: Sequence[float]) -> float:
    """Jang's rule: grow after four falls in the error, shrink after it has twice risen and fallen."""
    moves = np.sign(np.diff(errors[-5:])).tolist()
    if moves == [-1, -1, -1, -1]:
        return step * 1.1
    if moves == [1, -1, 1, -1]:
        return step * 0.9
    return step


@dataclass(kw_only=True, eq=False)
class ANFIS(Classifier):
    """Classifies by up to eight raw attributes, NaN where missing, which it scales by IUR.

    There is one output a class. With `rounded` there is a single output, rounded to a class number,
    as in the paper; results then depend on the order of the classes.
    """

    epochs: int = 10
    step: float = 0.2
    ridge: float = 1e-5
    rounded: bool = False

    def _fit_inputs(self, X: Array) -> Array:
        if X.shape[1] > MAX_INPUTS:
            raise ValueError(f"ANFIS doubles its rules with each input, and takes at most {MAX_INPUTS}")
        self.scaler_ = IURScaler().fit(X)
        return self.scaler_.transform(X)

    def _fit(self, X: Array, codes: Array, weight: Array) -> None:
        X, codes, weight = thin(*unique_rows(X, codes, weight), MAX_ROWS, self.seed)
        inputs, targets = np.ascontiguousarray(X.T), self._targets(codes)
        premises, step = network.initial_premises(len(inputs)), self.step
        self.errors_: list[float] = []
        for _ in range(self.epochs):
            moments, right_side = least_squares.sums(premises, inputs, targets, weight)
            consequents = least_squares.solve(moments, right_side, self.ridge)
            error, gradient = network.error_and_gradient(premises, consequents, inputs, targets, weight)
            if error < min(self.errors_, default=np.inf):
                self.premises_, self.consequents_ = premises, consequents
                self.moments_, self.right_side_ = moments, right_side
            self.errors_.append(error)
            if not gradient.any():
                break
            step = adapt_step(step, self.errors_)
            a, b, c = premises - step * gradient / np.linalg.norm(gradient)
            premises = np.stack([np.maximum(a, MIN_WIDTH), np.clip(b, MIN_STEEPNESS, MAX_STEEPNESS), c])
        self._fit_sharpness(inputs, codes, weight)

    def _fit_sharpness(self, inputs: Array, codes: Array, weight: Array) -> None:
        """Choose the softmax that makes probabilities of the outputs, which overshoot 0 and 1."""
        scores = self._scores(network.outputs(self.premises_, self.consequents_, inputs))
        losses = [
            -weight @ np.log(softmax(sharpness * scores, axis=0)[codes, np.arange(len(codes))] + 1e-12)
            for sharpness in SHARPNESS_CHOICES
        ]
        self.sharpness_ = float(SHARPNESS_CHOICES[np.argmin(losses)])

    def partial_fit(self, X: Array, y: Array, sample_weight: Array | None = None) -> Self:
        """Learn from new rows, which may bring new classes.

        The scaling and the bells stay. The consequents become the least-squares fit to every row so far.
        """
        if not hasattr(self, "moments_"):
            return self.fit(X, y, sample_weight)
        X, y, weight = checked_rows(X, y, sample_weight)
        self._admit(np.union1d(self.classes_, y))
        targets = self._targets(np.searchsorted(self.classes_, y))
        moments, right_side = least_squares.sums(self.premises_, self._inputs(X), targets, weight)
        self.moments_ = self.moments_ + moments
        self.right_side_ = self.right_side_ + right_side
        self.consequents_ = least_squares.solve(self.moments_, self.right_side_, self.ridge)
        return self

    def _admit(self, classes: Array) -> None:
        if len(classes) == len(self.classes_):
            return
        if self.rounded:
            raise ValueError("a new class would renumber the rounded output; fit again instead")
        # Every earlier row had a target of zero for a class that was not yet known.
        right_side = np.zeros((*self.right_side_.shape[:2], len(classes)))
        right_side[..., np.searchsorted(classes, self.classes_)] = self.right_side_
        self.classes_, self.right_side_ = classes, right_side

    def _inputs(self, X: Array) -> Array:
        return np.ascontiguousarray(self.scaler_.transform(X).T)

    def _targets(self, codes: Array) -> Array:
        return codes[None].astype(np.float64) if self.rounded else np.eye(len(self.classes_))[:, codes]

    def _outputs(self, X: Array) -> Array:
        return network.outputs(self.premises_, self.consequents_, self._inputs(X))

    def _scores(self, outputs: Array) -> Array:
        return -np.abs(outputs - np.arange(len(self.classes_))[:, None]) if self.rounded else outputs

    def _probabilities(self, X: Array) -> Array:
        probabilities: Array = softmax(self.sharpness_ * self._scores(self._outputs(X)), axis=0)
        return probabilities.T

    def rms_error(self, X: Array, y: Array) -> float:
        """The root mean squared error of the outputs, for rows of known classes."""
        return float(np.sqrt(np.mean((self._outputs(X) - self._targets(self.classes_.searchsorted(y))) ** 2)))

    def rule_text(self, rule: int, names: Sequence[str]) -> str:
        """A rule in words, with its consequent for the last class. Inputs are on the IUR scale."""
        *slopes, bias = self.consequents_[rule, :, -1]
        linear = " ".join(f"{slope:+.3g}*{name}" for slope, name in zip(slopes, names, strict=True))
        return f"IF {self._condition(rule, names)} THEN output = {bias:.3g} {linear}"

    def _condition(self, rule: int, names: Sequence[str]) -> str:
        bits = network.rule_bits(len(names))[rule]
        return " AND ".join(
            f"{name} is {'high' if bit else 'low'}" for name, bit in zip(names, bits, strict=True)
        )

    def firing_rules(self, row: Array, names: Sequence[str], top: int) -> list[tuple[str, float]]:
        """The rules that fire most, each with its output for the last class (attack) and its strength."""
        inputs = self._inputs(row[None])
        strength = network.products(network.shares(self.premises_, inputs))[:, 0]
        output = self.consequents_[..., -1] @ network.with_bias(inputs)[:, 0]
        return [
            (f"IF {self._condition(rule, names)} THEN output = {output[rule]:.2f}", float(strength[rule]))
            for rule in np.argsort(-strength)[:top]
        ]
