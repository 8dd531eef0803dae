"""Counts over sliding windows for each of many keys, in bounded memory.

All state is whole numbers and changes row by row, so where batches are cut makes no difference.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Ints = NDArray[np.int64]
Marks = NDArray[np.bool_]
# How much each row counts: a mark, a number, or for None one.
Weights = Marks | Ints | None

# Rows are sorted by a 16-bit code, which NumPy does in linear time.
MAX_ROWS = 16384
NEVER_MS = 1 << 32
_FULLEST = np.iinfo(np.int32).max


class Tallied(NamedTuple):
    """What a tally knows at each row, that row included."""

    total: Ints
    age_ms: Ints
    gap_ms: Ints
    # One row for each counter: its count over the window that ends now.
    counts: NDArray[np.float32]


class Tally:
    """Counters by key. A key is forgotten after between `capacity` and twice as many other keys."""

    STATE = ("keys", "recent", "history", "buckets")

    def __init__(self, windows_ms: Sequence[int], capacity: int) -> None:
        self.windows_ms = windows_ms
        self.capacity = capacity
        self.keys: Ints = np.empty(0, np.int64)
        self.recent: Marks = np.empty(0, np.bool_)
        # First time, last time and total.
        self.history: Ints = np.empty((3, 0), np.int64)
        # For each counter, its count in the current bucket of time and in the one before.
        self.buckets: NDArray[np.int32] = np.empty((len(windows_ms), 2, 0), np.int32)

    def add(self, keys: Ints, clock_ms: Ints, marks: Sequence[Weights]) -> Tallied:
        """Count up to MAX_ROWS rows. `marks` holds each counter's weights."""
        distinct, codes = np.unique(keys, return_inverse=True)
        order = np.argsort(codes.astype(np.uint16), kind="stable")
        sizes = np.bincount(codes)
        starts = np.cumsum(sizes) - sizes
        slots = np.searchsorted(self.keys, distinct)
        known = slots < len(self.keys)
        known[known] = self.keys[slots[known]] == distinct[known]

        entering = ~known
        entering[known] = ~self.recent[slots[known]]
        room = self.capacity - np.count_nonzero(self.recent)
        if np.count_nonzero(entering) > room:
            cut = int(np.partition(order[starts[entering]], room)[room])
            return self._add_around_forgetting(cut, keys, clock_ms, marks)

        if not known.all():
            self._insert(slots[~known], distinct[~known], clock_ms[order[starts[~known]]])
            slots = np.searchsorted(self.keys, distinct)
        self.recent[slots] = True
        ranks = np.empty_like(order)
        ranks[order] = np.arange(len(order))
        by_key = self._count(slots, starts, sizes, clock_ms[order], _of_rows(marks, order))
        return Tallied._make(np.take(values, ranks, axis=-1) for values in by_key)

    def _add_around_forgetting(
        self, cut: int, keys: Ints, clock_ms: Ints, marks: Sequence[Weights]
    ) -> Tallied:
        def add(rows: slice) -> Tallied:
            return self.add(keys[rows], clock_ms[rows], _of_rows(marks, rows))

        parts = [add(slice(cut))] if cut else []
        self.history, self.buckets = self.history[:, self.recent], self.buckets[..., self.recent]
        self.keys = self.keys[self.recent]
        self.recent = np.zeros(len(self.keys), np.bool_)
        parts.append(add(slice(cut, None)))
        return Tallied._make(np.concatenate(values, axis=-1) for values in zip(*parts, strict=True))

    def _insert(self, places: Ints, keys: Ints, first_ms: Ints) -> None:
        history = np.stack([first_ms, first_ms - NEVER_MS, np.zeros_like(first_ms)])
        # Moving all the arrays with one index is several times quicker than np.insert on each.
        size = len(self.keys)
        source = np.insert(np.arange(size), places, np.arange(size, size + len(keys)))
        blank = np.zeros((*self.buckets.shape[:2], len(keys)), np.int32)
        added = (keys, np.zeros(len(keys), np.bool_), history, blank)
        for name, new in zip(self.STATE, added, strict=True):
            appended = np.concatenate([getattr(self, name), new], axis=-1)
            setattr(self, name, np.take(appended, source, axis=-1))

    def _count(
        self, slots: Ints, starts: Ints, sizes: Ints, clock: Ints, marks: Sequence[Weights]
    ) -> Tallied:
        """Count rows that are sorted by key, and bring the state up to date."""
        first, last, total = self.history[:, slots]
        ends = starts + sizes - 1
        place = np.arange(1, len(clock) + 1)
        previous = np.roll(clock, 1)
        previous[starts] = last
        counts = np.empty((len(marks), len(clock)), np.float32)

        for window in set(self.windows_ms):
            bucket = clock // window
            step = bucket - previous // window
            # A run is one key's rows in one bucket.
            begins = step != 0
            begins[starts] = True
            run_starts = np.flatnonzero(begins)
            run_sizes = np.diff(run_starts, append=len(clock))
            run_ends = run_starts + run_sizes - 1
            key_first = np.searchsorted(run_starts, starts)
            key_last = np.append(key_first[1:], len(run_starts)) - 1
            resumed = step[starts] == 0
            follows = step[run_starts] == 1
            # The share of the previous bucket that the window still covers.
            overlap = ((bucket + 1) * window - clock).astype(np.float32) / np.float32(window)

            for counter, mark in enumerate(marks):
                if self.windows_ms[counter] != window:
                    continue
                current, before = self.buckets[counter][:, slots]
                running: Ints = place if mark is None else np.cumsum(mark)
                offset = (1 if mark is None else mark[run_starts]) - running[run_starts]
                offset[key_first] += current * resumed
                run_totals = running[run_ends] + offset
                earlier = np.roll(run_totals, 1)
                earlier[key_first] = current
                earlier *= follows
                earlier[key_first] += before * resumed
                counts[counter] = running + np.repeat(offset, run_sizes)
                counts[counter] += np.repeat(earlier.astype(np.float32), run_sizes) * overlap
                self.buckets[counter][:, slots] = np.minimum(
                    [run_totals[key_last], earlier[key_last]], _FULLEST
                )

        self.history[1:, slots] = clock[ends], total + sizes
        return Tallied(
            total=place + np.repeat(total - starts, sizes),
            age_ms=np.maximum(clock - np.repeat(first, sizes), 0),
            gap_ms=np.maximum(clock - previous, 0),
            counts=counts,
        )


def _of_rows(marks: Sequence[Weights], rows: Ints | slice) -> list[Weights]:
    return [None if mark is None else mark[rows] for mark in marks]
