"""Hosts that lately took part in a true positive."""

import polars as pl

from alertsieve.alerts import SRC_END


class WatchedHosts:
    """A host is watched for a while after its last true alert, and for as long after that was labelled."""

    def __init__(self, true_groups: pl.DataFrame, lasts: int) -> None:
        self._lasts = lasts
        self._hosts = (
            true_groups.unpivot(
                ["src_ip", "dst_ip", "src_name", "dst_name"], index=["last_true_time", "true_labelled_at"]
            )
            .drop_nulls("value")
            .group_by(src="value")
            .agg(pl.max("last_true_time", "true_labelled_at"))
        )

    def involve(self, alerts: pl.DataFrame) -> pl.Series:
        """Whether each alert comes from a watched host."""
        if self._hosts.is_empty():
            return pl.repeat(value=False, n=alerts.height, eager=True)
        known = alerts.select("time", SRC_END).join(self._hosts, on="src", how="left", maintain_order="left")
        since_label = pl.col("time") - pl.col("true_labelled_at")
        recent = (pl.col("time") <= pl.col("last_true_time") + self._lasts) | since_label.is_between(
            -self._lasts, self._lasts
        )
        return known.select(recent.fill_null(value=False)).to_series()
