"""Which subjects some false labels vouch for. Their owner is a group or a pattern."""

import numpy as np
import polars as pl

from alertsieve_db.schema.decisions import Part

# One connection or lookup often raises a few alerts, so a value within so many counts as seen once.
ONE_OCCASION = 10
# A part varies freely if this many of its values were seen just once, and they are this share of the alerts.
FREE_VALUES, FREE_SHARE = 10, 0.1
# Any value of a part from its floor up is vouched for, so this one frees the part.
FREE = -(2**63)

# A higher number is milder, so the lowest that was labelled vouches for those above it.
ORDERED = [int(Part.PRIORITY), int(Part.BLOCKED)]
_HIGHEST = 2**63 - 1
# One number for a part of an owner, and one for a value of it: one column is quick to search.
_SLOT = (pl.col("owner") * 256 + pl.col("part")).alias("slot")
_KEY = _SLOT * 0x2545F4914F6CDD1D + pl.col("value")


def floors(seen: pl.DataFrame) -> pl.DataFrame:
    """The `floor` of each `owner` and `part` that has one, from what the labels of the owner's groups saw."""
    first, last, part = pl.col("first_ordinal"), pl.col("last_ordinal"), pl.col("part")
    is_once = (last - first < ONE_OCCASION) & _KEY.is_unique()
    in_groups = (
        seen.with_columns(once=is_once)
        .group_by("owner", "part", "group_id")
        .agg(pl.min("value", "first_ordinal"), pl.max("last_ordinal"), pl.sum("once"))
    )
    # The share of values seen once estimates the chance that the next is new (Good and Turing).
    # Every group weighs the same, as it does in an analyst's work.
    parts = (
        in_groups.with_columns(share=pl.col("once") / (last - first + 1))
        .group_by("owner", "part")
        .agg(pl.min("value"), pl.sum("once"), pl.mean("share"))
    )
    is_free = (pl.col("once") >= FREE_VALUES) & (pl.col("share") >= FREE_SHARE) & (part != int(Part.SYNTAX))
    floor = pl.when(part.is_in(ORDERED)).then("value").when(is_free).then(pl.lit(FREE, pl.Int64))
    return parts.select("owner", "part", floor=floor).drop_nulls()


class Vouched:
    def __init__(self) -> None:
        # Both are sorted, so that a small batch costs little however much is held.
        self._values = pl.Series([_HIGHEST])
        self._floors = pl.DataFrame({"slot": [_HIGHEST], "floor": [_HIGHEST]})

    def __len__(self) -> int:
        return len(self._values)

    def add(self, values: pl.DataFrame, floors: pl.DataFrame) -> None:
        """Both have `owner` and `part`, beside a `value` or a `floor`."""
        self._values = pl.concat([self._values, values.select(_KEY).to_series()]).sort()
        self._floors = pl.concat([self._floors, floors.select(_SLOT, "floor")]).sort("slot")

    def new_parts(self, found: pl.DataFrame, owners: pl.Series) -> pl.Series:
        """For each alert, the most telling Part among the `found` that is new to its owner, or null."""
        found = (
            found.with_columns(owner=owners.gather(found["row"]))
            .drop_nulls("owner")
            .with_columns(_SLOT, key=_KEY)
        )
        floors = self._floors[self._floors["slot"].search_sorted(found["slot"], "left")]
        rest = found.filter((floors["slot"] != found["slot"]) | (found["value"] < floors["floor"]))
        new = rest.filter(self._values.gather(self._values.search_sorted(rest["key"], "left")) != rest["key"])
        parts = np.zeros(len(owners), np.int64)
        np.maximum.at(parts, new["row"].to_numpy(), new["part"].to_numpy())
        return pl.Series(parts).scatter(np.flatnonzero(parts == 0), None)
