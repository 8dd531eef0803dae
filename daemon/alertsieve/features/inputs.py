"""The numbers that a model sees of an alert. Addresses are left out: attackers change them at will."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.features.catalogue import ALERT, CONTEXT, LABEL_STATS, REQUEST, keys
from alertsieve.features.requests import request_features

# For a signature that the training labels do not mention.
STATS_DEFAULTS = {"true_share": 0.5, "false_alerts": 0.0, "false_alerts_per_group": 0.0}

_OF_ALERT = {
    # Ports above 1023 are mostly chosen at random, so they count as one.
    "lower_port": pl.min_horizontal("src_port", "dst_port").clip(0, 1024),
    "towards_lower_port": pl.col("dst_port") < pl.col("src_port"),
    "datagram_length": pl.col("length"),
    "priority": pl.col("priority").clip(0, 255),
}
_ALERT_COLUMNS = [_OF_ALERT[key].cast(pl.Float32).fill_null(-1).alias(key) for key in keys(ALERT)]
_STATS_COLUMNS = [pl.col(key).fill_null(STATS_DEFAULTS[key]) for key in keys(LABEL_STATS)]
_PLAIN_KEYS, _REQUEST_KEYS = keys(LABEL_STATS, ALERT, CONTEXT), keys(REQUEST)


def input_keys(*, with_requests: bool) -> tuple[str, ...]:
    """The inputs of a new model."""
    return _PLAIN_KEYS + _REQUEST_KEYS if with_requests else _PLAIN_KEYS


def label_stats(examples: pl.DataFrame) -> pl.DataFrame:
    """A row for each signature among labelled alerts: `signature_key`, and the columns of STATS_DEFAULTS."""
    false = ~pl.col("is_true")
    groups = examples.group_by("signature_key", "group_id").agg(
        true=pl.col("is_true").any(), false=false.any(), false_alerts=(pl.col("stands_for") * false).sum()
    )
    true_groups, false_groups, false_alerts = pl.sum("true"), pl.sum("false"), pl.sum("false_alerts")
    stats = groups.group_by("signature_key").agg(
        true_share=(true_groups + 0.5) / (true_groups + false_groups + 1),
        false_alerts=false_alerts,
        false_alerts_per_group=false_alerts / false_groups.clip(1),
    )
    return stats.with_columns(pl.exclude("signature_key").cast(pl.Float32))


def look_up(alerts: pl.DataFrame, by_signature: pl.DataFrame) -> pl.DataFrame:
    return alerts.select("signature_key").join(
        by_signature, on="signature_key", how="left", maintain_order="left"
    )


def model_inputs(
    alerts: pl.DataFrame, levels: NDArray[np.uint8], stats: pl.DataFrame, wanted: tuple[str, ...]
) -> NDArray[np.float32]:
    """A row of the `wanted` features for each alert. `stats` has a row for each alert too."""
    with_requests = not set(wanted).isdisjoint(_REQUEST_KEYS)
    parts = [
        stats.select(_STATS_COLUMNS).to_numpy(),
        alerts.select(_ALERT_COLUMNS).to_numpy(),
        levels,
        *([request_features(alerts["request"])] if with_requests else []),
    ]
    made = input_keys(with_requests=with_requests)
    inputs = np.concatenate(parts, axis=1, out=np.empty((alerts.height, len(made)), np.float32))
    # A model that is older than some of the features takes only its own.
    return inputs if wanted == made else inputs[:, [made.index(key) for key in wanted]]
