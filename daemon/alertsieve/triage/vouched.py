"""Which subjects some false labels vouch for. Their owner is a group or a pattern."""

import numpy as np
import polars as pl

from alertsieve.features.tally import Ints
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


def floors(seen: pl.DataFrame) -> pl.DataFrame:
    """The `floor` of each `owner` and `part` that has one, from what the labels of the owner's groups saw."""
    first, last, part = pl.col("first_ordinal"), pl.col("last_ordinal"), pl.col("part")
    is_once = (last - first < ONE_OCCASION) & pl.Series(_keys(*_numbers(seen))).is_unique()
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


def _slots(owners: Ints, parts: Ints) -> Ints:
    return owners * 256 + parts


def _keys(slots: Ints, values: Ints) -> Ints:
    """One number for a value of an owner's part, since one array is quick to search."""
    return slots * np.int64(0x2545F4914F6CDD1D) + values


def _numbers(rows: pl.DataFrame, last: str = "value") -> tuple[Ints, Ints]:
    """Each row's slot, and its `last` column."""
    return _slots(rows["owner"].to_numpy(), rows["part"].to_numpy()), rows[last].to_numpy()


class Vouched:
    def __init__(self) -> None:
        # They are sorted, so that a small batch costs little however much is held.
        self._keys = self._slots = self._floors = np.array([_HIGHEST], np.int64)

    def __len__(self) -> int:
        return len(self._keys)

    def add(self, values: pl.DataFrame, floors: pl.DataFrame) -> None:
        """Both have `owner` and `part`, beside a `value` or a `floor`."""
        keys = np.sort(_keys(*_numbers(values)))
        self._keys = np.insert(self._keys, np.searchsorted(self._keys, keys), keys)
        slots, lowest = _numbers(floors.sort("owner", "part"), "floor")
        places = np.searchsorted(self._slots, slots)
        self._slots, self._floors = (
            np.insert(self._slots, places, slots),
            np.insert(self._floors, places, lowest),
        )

    def new_parts(self, found: pl.DataFrame, owners: pl.Series) -> pl.Series:
        """For each alert, the most telling Part among the `found` that is new to its owner, or null."""
        rows, parts, values = (found[name].to_numpy() for name in ("row", "part", "value"))
        owner = owners.fill_null(0).to_numpy()[rows]
        slots = _slots(owner, parts)
        at = np.searchsorted(self._slots, slots)
        rest = np.flatnonzero((owner > 0) & ((self._slots[at] != slots) | (values < self._floors[at])))
        keys = _keys(slots[rest], values[rest])
        new = rest[self._keys[np.searchsorted(self._keys, keys)] != keys]
        most_telling = np.zeros(len(owners), np.int64)
        np.maximum.at(most_telling, rows[new], parts[new])
        return pl.Series(most_telling).scatter(np.flatnonzero(most_telling == 0), None)
