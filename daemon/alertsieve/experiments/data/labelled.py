"""Rows with their truth, and the filtering unit."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold

from alertsieve.errors import UserError
from alertsieve.experiments.encoding import AttributeEncoder
from alertsieve.experiments.options import Options
from alertsieve.feedback.files.truth_file import is_false
from alertsieve.learn.arrays import Array

NORMAL = "normal"
MIN_ROWS = 10


def type_names(labels: pl.Series, options: Options) -> Array:
    """Labels in lower case, with one name for whatever is not an attack."""
    # KDD Cup 99 ends each label with a full stop.
    labels = labels.str.normalize("NFKC").str.strip_chars().str.strip_suffix(".").str.to_lowercase()
    normal = [label.strip().removesuffix(".").lower() for label in options.normal]
    if not normal:
        normal = labels.unique().to_frame("text").filter(is_false(pl.col("text")))["text"].to_list()
    if options.normal and not labels.is_in(normal).any():
        raise UserError(f"--normal: no row has that label; some are {', '.join(labels.unique().sort()[:8])}")
    doubtful = labels.filter(labels.str.contains(r"\b(?:normal|benign)\b") & ~labels.is_in(normal))
    if len(doubtful) and not options.normal:
        raise UserError(f"is {doubtful[0]!r} an attack? Correct it, or name each normal label with --normal")
    return labels.set(labels.is_in(normal), NORMAL).to_numpy().astype(str)


@dataclass(frozen=True)
class Labelled:
    features: pl.DataFrame
    types: Array

    def __len__(self) -> int:
        return len(self.types)

    def __getitem__(self, rows: Array) -> Self:
        rows = np.arange(len(self))[rows]
        return replace(self, features=self.features[rows], types=self.types[rows])

    @property
    def is_attack(self) -> Array:
        return np.asarray(self.types != NORMAL, dtype=np.int64)

    def type_order(self) -> list[str]:
        return sorted(np.unique(self.types).tolist(), key=lambda name: name != NORMAL)

    def summary(self) -> str:
        counts = ", ".join(f"{name} {(self.types == name).sum():,}" for name in self.type_order())
        return f"{len(self):,} rows: {counts}."

    def accepting(self, attack_types: Collection[str]) -> Self:
        """Normal rows, and attacks of these types; all rows if no type is named."""
        accepted = [name.strip().lower() for name in attack_types]
        return self[np.isin(self.types, [NORMAL, *accepted])] if accepted else self

    def unique(self) -> Self:
        """The first of each set of rows that agree in their features and their type."""
        rows = pl.DataFrame({"features": self.features.to_struct(), "type": self.types})
        return self[rows.select(pl.struct(pl.all()).is_first_distinct()).to_series().to_numpy()]

    def filtered(self, options: Options) -> Self:
        for name in {name.strip().lower() for name in options.accept} - set(self.types):
            raise UserError(f"--accept {name}: no row has that type; the data has {self.summary()}")
        rows = self.accepting(options.accept)
        return rows.unique() if options.unique else rows

    def require_both_classes(self) -> None:
        attacks = int(self.is_attack.sum())
        if min(attacks, len(self) - attacks) < MIN_ROWS:
            found = ", ".join(map(repr, self.type_order()[:8]))
            raise UserError(
                f"the experiment needs {MIN_ROWS} normal rows and {MIN_ROWS} attacks, and found "
                f"{len(self) - attacks:,} and {attacks:,} (labels: {found}); --normal names the normal label"
            )

    def test_rows(self, share: float, seed: int) -> Array:
        """Marks a random share of each type. Every type keeps a row for training."""
        random = np.random.default_rng(seed)
        test = np.zeros(len(self), dtype=bool)
        for name in self.type_order():
            rows = random.permutation(np.flatnonzero(self.types == name))
            test[rows[: min(round(share * len(rows)), len(rows) - 1)]] = True
        return test

    def split(self, share: float, seed: int) -> tuple[Self, Self]:
        test = self.test_rows(share, seed)
        return self[~test], self[test]

    def folds(self, options: Options) -> Iterator[tuple[Array, Array]]:
        """The training and test row numbers of each shuffled, stratified fold."""
        if options.folds > (fewest := np.bincount(self.is_attack).min()):
            raise UserError(f"--folds {options.folds} is more than the {fewest} rows of the smaller class")
        splitter = StratifiedKFold(options.folds, shuffle=True, random_state=options.seed)
        for number, fold in enumerate(splitter.split(self.types, self.is_attack), 1):
            options.progress(f"fold {number} of {options.folds}")
            yield fold


def encoded(training: Labelled, test: Labelled) -> tuple[Array, Array]:
    """Both as numbers, by an encoder that has seen only the training rows."""
    encoder = AttributeEncoder().fit(training.features)
    if not encoder.columns_:
        raise UserError("no column holds numbers or categories; each is text that hardly ever repeats")
    return encoder.transform(training.features), encoder.transform(test.features)
