"""Rows that this process has just written, so that a backlog need not read them back for every batch."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

import polars as pl

MOST_ROWS = 40_000
# Reading back this few costs less than keeping them.
FEW_ROWS = 200


@dataclass(frozen=True)
class RecentRows:
    """Rows by `digest`, newest first."""

    rows: pl.DataFrame | None = None

    def look_up(self, wanted: pl.DataFrame, read: Callable[[pl.DataFrame], pl.DataFrame]) -> pl.DataFrame:
        """A row for each one wanted, in order: from here, else from `read`, else with only its digest."""
        digests = wanted.select("digest")
        if self.rows is None:
            found = read(wanted)
        else:
            fresh = read(wanted.join(self.rows, on="digest", how="anti"))
            found = pl.concat([self.rows, fresh.select(self.rows.columns)])
        return digests.join(found, on="digest", how="left", maintain_order="left")

    def after(self, written: pl.DataFrame) -> "RecentRows":
        if written.height < FEW_ROWS:
            return RecentRows()
        if self.rows is None:
            return RecentRows(written)
        older = self.rows.join(written, on="digest", how="anti", maintain_order="left")
        return RecentRows(pl.concat([written, older.head(max(MOST_ROWS - written.height, 0))], rechunk=True))


@dataclass(frozen=True)
class Recent:
    """A sensor's recent rows. They hold until anyone else locks the sensor, which moves its revision on."""

    sensor_id: int = 0
    revision: int = 0
    signatures: RecentRows = field(default_factory=RecentRows)
    groups: RecentRows = field(default_factory=RecentRows)

    def without_groups(self, group_ids: pl.Series) -> "Recent":
        """The same at the next revision, which changed only these groups."""
        rows = self.groups.rows
        rest = RecentRows(None if rows is None else rows.filter(~pl.col("id").is_in(group_ids.implode())))
        return replace(self, revision=self.revision + 1, groups=rest)
