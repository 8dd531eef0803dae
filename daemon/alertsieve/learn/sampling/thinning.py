"""Fewer rows that stand for the same weighted data, so that slow methods can bound their work."""

import numpy as np

from alertsieve.learn.arrays import Array, Rows

MAX_ROWS_BY_CLASSES = 600_000


def unique_rows(X: Array, y: Array, weight: Array) -> Rows:
    """Keep the first of the rows that agree in features and class, with the weight of them all."""
    table = np.ascontiguousarray(np.column_stack([X, y.astype(X.dtype)]))
    keys = table.view(np.dtype((np.void, table.strides[0]))).ravel()
    _, first, inverse = np.unique(keys, return_index=True, return_inverse=True)
    order = np.argsort(first)
    return X[first[order]], y[first[order]], np.bincount(inverse, weight)[order]


def thin(X: Array, y: Array, weight: Array, limit: int | None, seed: int) -> Rows:
    """Give each class an equal share of `limit` rows. Small classes and heavy rows stay whole.

    This is priority sampling (Duffield, Lund and Thorup), which keeps any subset's expected weight.
    """
    classes, counts = np.unique(y, return_counts=True)
    if limit is None or counts.max() <= (share := max(limit // len(classes), 1)):
        return X, y, weight
    priority = weight / (1 - np.random.default_rng(seed).random(len(y)))
    keep = np.ones(len(y), dtype=bool)
    weight = weight.copy()
    for label in classes[counts > share]:
        rows = np.flatnonzero(y == label)
        ranked = rows[np.argsort(-priority[rows])]
        keep[ranked[share:]] = False
        weight[rows] = np.maximum(weight[rows], priority[ranked[share]])
    return X[keep], y[keep], weight[keep]


def thin_for_boosting(X: Array, codes: Array, weight: Array, seed: int) -> Rows:
    """Thin to a limit on rows times classes, since beyond two classes a round grows one tree a class."""
    classes = int(codes.max()) + 1
    if classes <= 2 or len(X) * classes <= MAX_ROWS_BY_CLASSES:
        return X, codes, weight
    return thin(X, codes, weight, MAX_ROWS_BY_CLASSES // classes, seed)
