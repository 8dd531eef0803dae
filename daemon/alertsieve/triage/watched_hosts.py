"""Hosts that lately took part in a true positive."""

import polars as pl

from alertsieve.alerts import DST_END, PAIR, SRC_END


class WatchedHosts:
    """A host is watched for a while after its last true alert, and for as long after that was labelled."""

    def __init__(self, true_groups: pl.DataFrame, lasts: int) -> None:
        self._lasts = lasts
        ends = true_groups.with_columns(SRC_END, DST_END)
        latest = pl.max("last_true_time", "true_labelled_at")
        hosts = ends.unpivot(["src", "dst"], index=["last_true_time", "true_labelled_at"])
        self._hosts = hosts.filter(pl.col("value") != "").group_by(key="value").agg(latest)
        self._pairs = ends.group_by(key=PAIR).agg(latest)

    def facts(self, alerts: pl.DataFrame) -> dict[str, pl.Expr]:
        """Whether each alert's source is in an `incident`, and whether its pattern has `excused` that.

        Nothing excuses an alert between the two hosts of a true positive.
        """
        if self._hosts.is_empty():
            return dict.fromkeys(("incident", "excused"), pl.lit(value=False))
        watched = self._are_watched(alerts.select("time", key=SRC_END), self._hosts)
        excused = (watched & alerts["excused"]).fill_null(value=False)
        if (at := excused.arg_true()).len():
            excused.scatter(
                at,
                ~self._are_watched(
                    alerts.select("time", "src", "dst")[at].select("time", key=PAIR), self._pairs
                ),
            )
        return {"incident": pl.lit(watched), "excused": pl.lit(excused)}

    def _are_watched(self, alerts: pl.DataFrame, watched: pl.DataFrame) -> pl.Series:
        known = alerts.join(watched, on="key", how="left", maintain_order="left")
        since_label = pl.col("time") - pl.col("true_labelled_at")
        recent = (pl.col("time") <= pl.col("last_true_time") + self._lasts) | since_label.is_between(
            -self._lasts, self._lasts
        )
        return known.select(recent.fill_null(value=False)).to_series()
