"""Every number that a model may see. Models record the keys, so a key never changes its meaning."""

from typing import NamedTuple

from alertsieve.features.attributes import ATTRIBUTE_NAMES
from alertsieve.features.requests import REQUEST_FEATURE_NAMES


class Feature(NamedTuple):
    key: str
    caption: str
    # 1 if more of it may only raise the score, -1 if it may only lower it.
    direction: int = 0


def _of_host(end: str, caption: str) -> tuple[Feature, ...]:
    # More variety at a host never makes an alert safer.
    return (
        Feature(f"{end}_minute", f"{caption} alerts in a minute"),
        Feature(f"{end}_hour", f"{caption} alerts in an hour"),
        Feature(f"{end}_groups_minute", f"{caption} groups in a minute", 1),
        Feature(f"{end}_groups_hour", f"{caption} groups in an hour", 1),
        Feature(f"{end}_peers_hour", f"{caption} peers in an hour"),
        Feature(f"{end}_rare_minute", f"{caption} rare alerts in a minute", 1),
        Feature(f"{end}_new_groups_hour", f"{caption} new groups in an hour", 1),
    )


# What the training labels say of the signature.
LABEL_STATS = (
    Feature("true_share", "signature's share of true groups", 1),
    Feature("false_alerts", "signature's false alerts", -1),
    Feature("false_alerts_per_group", "signature's false alerts a group", -1),
)
ALERT = (
    Feature("lower_port", "lower port"),
    Feature("towards_lower_port", "towards the lower port"),
    Feature("datagram_length", "length"),
    Feature("priority", "priority"),
)
# Each alert stores these in this order: add at the end, with a migration.
CONTEXT = (
    Feature("group_seconds", "group alerts in 5 seconds"),
    Feature("group_minute", "group alerts in a minute"),
    Feature("group_hour", "group alerts in an hour"),
    Feature("group_total", "group alerts so far"),
    Feature("group_age", "group age (ms)"),
    Feature("group_gap", "group gap (ms)"),
    Feature("pair_minute", "pair alerts in a minute"),
    Feature("pair_groups_hour", "pair groups in an hour", 1),
    *_of_host("src", "source"),
    *_of_host("dst", "destination"),
    Feature("signature_minute", "signature alerts in a minute"),
    Feature("signature_hour", "signature alerts in an hour"),
    Feature("signature_groups_hour", "signature groups in an hour"),
    Feature("signature_total", "signature alerts so far"),
    Feature("signature_gap", "signature gap (ms)"),
)
REQUEST = tuple(Feature(name, name) for name in REQUEST_FEATURE_NAMES)
ATTRIBUTES = tuple(Feature(name, name) for name in ATTRIBUTE_NAMES)

FEATURES = {feature.key: feature for feature in (*LABEL_STATS, *ALERT, *CONTEXT, *REQUEST, *ATTRIBUTES)}


# ANFIS takes at most eight inputs: its paper's, or these, which hold no address.
EIGHT_INPUTS = {
    "attributes": ATTRIBUTE_NAMES,
    "context": (
        "true_share",
        "signature_total",
        "group_total",
        "group_minute",
        "pair_groups_hour",
        "src_groups_minute",
        "src_rare_minute",
        "dst_rare_minute",
    ),
}


def keys(*tables: tuple[Feature, ...]) -> tuple[str, ...]:
    return tuple(feature.key for table in tables for feature in table)
