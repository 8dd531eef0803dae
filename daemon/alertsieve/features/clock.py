"""A sensor's clock: the time that its alerts agree on."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

# A leap this far ahead counts only once most of the recent alerts have made it too.
LEAP_MS = 6 * 3_600_000
WITNESSES = 15
# A clock that stays ahead of this many alerts in a row was wrong, and falls back to them.
PATIENCE = 4096


class SensorClock:
    def __init__(self) -> None:
        self.times: NDArray[np.int64] = np.empty(0, np.int64)
        self.believed: NDArray[np.int64] = np.empty(0, np.int64)

    @property
    def now(self) -> int | None:
        return int(self.believed.max()) if self.believed.size else None

    def advance(self, times_ms: NDArray[np.int64]) -> NDArray[np.int64]:
        """The clock's reading at each alert. A late or wildly future time leaves it where it was."""
        count = len(times_ms)
        times = np.concatenate([self.times, times_ms])
        agreed = pl.Series(times).rolling_quantile(0.5, "lower", WITNESSES, min_samples=1).to_numpy()[-count:]
        believed = np.where(times_ms - agreed > LEAP_MS, agreed.astype(np.int64), times_ms)
        believed = np.concatenate([self.believed, believed])
        self.times, self.believed = times[-WITNESSES:].copy(), believed[-PATIENCE:].copy()
        return pl.Series(believed).rolling_max(PATIENCE, min_samples=1).to_numpy()[-count:]
