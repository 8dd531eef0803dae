"""A table's columns as numbers, each treated by its kind."""

from enum import Enum
from typing import Self

import numpy as np
import polars as pl

from alertsieve.learn.arrays import Array

# Text is a signature above this share of the entropy that it would have if every row differed.
SIGNATURE_ENTROPY = 0.75
# Rarer values of a category share one column with those never seen.
MIN_CATEGORY_SHARE = 0.001


class AttributeKind(Enum):
    NUMERICAL = "numerical"
    CATEGORICAL = "categorical"
    # Hashes, URLs and the like, which name an alert and say nothing of the next.
    SIGNATURE = "signature"


def attribute_kind(column: pl.Series) -> AttributeKind:
    if column.dtype.is_numeric():
        return AttributeKind.NUMERICAL
    shares = column.unique_counts().to_numpy() / len(column)
    entropy = -shares @ np.log(shares)
    return (
        AttributeKind.SIGNATURE
        if entropy > SIGNATURE_ENTROPY * np.log(len(column))
        else AttributeKind.CATEGORICAL
    )


class AttributeEncoder:
    """Keeps numbers (the median where missing), encodes categories one-hot and drops signatures."""

    def fit(self, X: pl.DataFrame) -> Self:
        self.columns_: list[pl.Expr] = []
        for place, values in enumerate(X):
            column, kind = pl.nth(place), attribute_kind(values)
            if kind is AttributeKind.NUMERICAL:
                self.columns_.append(column.fill_null(values.median() or 0))
            elif kind is AttributeKind.CATEGORICAL:
                text = column.fill_null("")
                filled = X.select(text).to_series()
                is_common = filled.unique_counts() >= MIN_CATEGORY_SHARE * len(X)
                common = filled.unique(maintain_order=True).filter(is_common).sort().to_list()
                self.columns_ += [*(text == value for value in common), ~text.is_in(common)]
        return self

    def transform(self, X: pl.DataFrame) -> Array:
        numbered = (column.cast(pl.Float32).alias(str(place)) for place, column in enumerate(self.columns_))
        return X.select(numbered).to_numpy(order="c", writable=True)
