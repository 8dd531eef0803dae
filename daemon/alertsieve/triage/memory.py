"""Analyst memory: a routine group that was labelled false stays hidden while it behaves."""

import polars as pl

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.features.levels import STEPS_PER_DOUBLING, usual_level
from alertsieve_db.schema.decisions import Lapse, Part

# A burst is a rate above four times the usual peak, and above about a dozen alerts.
BURST_STEPS = 2 * STEPS_PER_DOUBLING
QUIET_LEVEL = 29
# About 40 alerts.
STEADY_LEVEL = 42

PART_WORDS = {
    Part.PORT: "this port",
    Part.HIGH_PORT: "this port",
    Part.PATH: "this path",
    Part.QUERY: "a query of this shape",
    Part.HOST: "this HTTP host",
    Part.DNS_NAME: "this DNS name",
    Part.TLS_NAME: "this TLS name",
    Part.FILE: "this file",
    Part.PRIORITY: "so high a severity",
    Part.BLOCKED: "an alert that was not blocked",
    Part.SYNTAX: "the words or signs of an attack that this request has",
}
LAPSE_WORDS: dict[int, str] = {
    Lapse.TRUE: "the group has also held a true positive",
    Lapse.RARE: "the group is too rare to be remembered",
    Lapse.EXPIRED: "the label has expired",
    Lapse.BURST: "the group is bursting",
    **{part: f"no false label of the group saw {words}" for part, words in PART_WORDS.items()},
}


def usual_rates(watched: pl.Expr) -> dict[str, pl.Expr]:
    """What is usual for a group, from its `peak_minute` and `peak_hour` over the time it was `watched`."""
    # A handful of alerts close together is no evidence of a steady rate.
    watched = pl.when(pl.col("peak_hour") >= STEADY_LEVEL).then(watched).otherwise(times.HOUR)
    return {
        "usual_minute": usual_level(pl.col("peak_minute"), times.MINUTE, watched),
        "usual_hour": usual_level(pl.col("peak_hour"), times.HOUR, watched),
    }


def is_burst(usual: str = "usual") -> pl.Expr:
    """Whether the levels `minute` and `hour` are far above those whose names start with `usual`."""
    minute, hour = (
        pl.col(name) > (pl.col(f"{usual}_{name}") + BURST_STEPS).clip(QUIET_LEVEL)
        for name in ("minute", "hour")
    )
    return minute | hour


def is_expired(labelled: pl.Expr, lasts: int) -> pl.Expr:
    """Whether an alert is too far from the time of the newest one labelled false."""
    # A clock that is set back must not revive a label.
    return (pl.max_horizontal("time", "latest") > labelled + lasts) | (pl.col("time") < labelled - lasts)


def lapse(settings: Triage) -> pl.Expr:
    """Why a false label does not hide an alert; null if it does, or there is none.

    It needs the alert's `time`, `ordinal`, `new_part` and levels, its group's labels, and the `latest` time
    that the sensor or the group has reached.
    """
    labelled = pl.col("last_false_time")
    causes = {
        Lapse.TRUE: pl.col("true_count") > 0,
        Lapse.RARE: pl.col("ordinal") < settings.memory_min_alerts,
        Lapse.EXPIRED: is_expired(labelled, times.duration(settings.memory_lasts)),
        Lapse.BURST: is_burst(),
    }
    first = pl.coalesce("new_part", *(pl.when(applies).then(int(cause)) for cause, applies in causes.items()))
    return pl.when(labelled.is_not_null()).then(first).alias("lapse")


def remembered(lapsed: pl.Expr) -> pl.Expr:
    """Whether memory hides an alert, given its lapse."""
    return pl.col("last_false_time").is_not_null() & lapsed.is_null()
