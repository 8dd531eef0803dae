"""Context features as levels: one byte each, on a logarithmic scale, stored with the alert."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.features.catalogue import CONTEXT, keys

STEPS_PER_DOUBLING = 8

# The levels that triage itself goes by, under its names for them.
_NAMED = {
    "minute": "group_minute",
    "hour": "group_hour",
    "src_peers": "src_peers_hour",
    "dst_peers": "dst_peers_hour",
}
GROUP_MINUTE, GROUP_HOUR = map(keys(CONTEXT).index, ("group_minute", "group_hour"))


def to_levels(values: NDArray[np.float32]) -> NDArray[np.uint8]:
    """About STEPS_PER_DOUBLING * log2(1 + value), read off the float's bits so that every CPU agrees."""
    exponent_and_eighths = (values + np.float32(1)).view(np.int32) >> 20
    return np.minimum(exponent_and_eighths - 127 * STEPS_PER_DOUBLING, 255).astype(np.uint8)


def from_level(level: int) -> float:
    """The least value that has this level."""
    doublings, steps = divmod(level, STEPS_PER_DOUBLING)
    return float(2**doublings * (1 + steps / STEPS_PER_DOUBLING) - 1)


def pack(levels: NDArray[np.uint8]) -> pl.Series:
    rows = np.ascontiguousarray(levels).view(f"V{len(CONTEXT)}").ravel()
    return pl.Series("context", rows.tolist(), pl.Binary)


def unpack(context: pl.Series) -> NDArray[np.uint8]:
    return context.bin.reinterpret(dtype=pl.Array(pl.UInt8, len(CONTEXT))).to_numpy()


def named(levels: NDArray[np.uint8]) -> dict[str, pl.Series]:
    """The rate of each alert's group in a `minute` and an `hour`, and its `src_peers` and `dst_peers`."""
    rows = levels.reshape(-1, len(CONTEXT))
    return {name: pl.Series(rows[:, keys(CONTEXT).index(key)]) for name, key in _NAMED.items()}


def usual_level(peak: pl.Expr, window: int, watched: pl.Expr) -> pl.Expr:
    """The level that a rate would have peaked at, had it been watched for a whole window."""
    shortfall = (window / watched.clip(window // 60, window)).log(2) * STEPS_PER_DOUBLING
    return (peak + shortfall.cast(pl.Int64)).clip(upper_bound=255)
