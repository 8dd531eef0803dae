"""What surrounds each alert: rates, fan-out and novelty, from the alerts before it on its sensor."""

import io
import zipfile
from typing import NamedTuple, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from xxhash import xxh3_64_intdigest

from alertsieve.alerts import DST_END, SRC_END
from alertsieve.features.catalogue import CONTEXT
from alertsieve.features.levels import to_levels
from alertsieve.features.tally import MAX_ROWS, Ints, Tally

# A leap this far ahead counts only once most of the recent alerts have made it too.
LEAP_MS = 6 * 3_600_000
WITNESSES = 15
# A clock that stays ahead of this many alerts in a row was wrong, and falls back to them.
PATIENCE = 4096

FIVE_SECONDS_MS, MINUTE_MS, HOUR_MS = 5_000, 60_000, 3_600_000
# A group is rare until it has had this many alerts.
RARE = 10
SNAPSHOT_FORMAT = 1

_HOST_WINDOWS = (MINUTE_MS, HOUR_MS, MINUTE_MS, HOUR_MS, HOUR_MS, MINUTE_MS, HOUR_MS)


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


class Surroundings(NamedTuple):
    # A row of CONTEXT levels for each alert.
    levels: NDArray[np.uint8]
    # The sensor's clock at each alert, in microseconds.
    clock: Ints
    # How long ago the destination first was one, in microseconds.
    dst_age: Ints


class SnapshotError(Exception):
    """The bytes are not a context that this version can resume."""


class Context:
    """The features of one stream of alerts. Its memory is bounded, whatever the number of hosts."""

    def __init__(self) -> None:
        self.clock = SensorClock()
        self._tallies = {
            "group": Tally((FIVE_SECONDS_MS, MINUTE_MS, HOUR_MS), capacity=65536),
            "pair": Tally((MINUTE_MS, HOUR_MS), capacity=32768),
            "source": Tally(_HOST_WINDOWS, capacity=16384),
            "destination": Tally(_HOST_WINDOWS, capacity=16384),
            # Signatures, under the name that snapshots have for them.
            "rule": Tally((MINUTE_MS, HOUR_MS, HOUR_MS), capacity=16384),
        }

    def advance(self, alerts: pl.DataFrame) -> Surroundings:
        """Take in the next alerts. One that a logger has folded counts as all its repeats in the rates."""
        times = alerts["time"].to_numpy() // 1000
        ends = alerts.select("signature_key", SRC_END, DST_END)
        signature, source, destination = (_keys(column) for column in ends)
        levels = np.empty((alerts.height, len(CONTEXT)), np.uint8)
        clock, dst_age = np.empty((2, alerts.height), np.int64)
        repeats = alerts["repeats"].fill_null(1).to_numpy() if alerts["repeats"].count() else None
        for start in range(0, alerts.height, MAX_ROWS):
            rows = slice(start, start + MAX_ROWS)
            clock[rows] = self.clock.advance(times[rows])
            weights = None if repeats is None else repeats[rows]
            values, dst_age[rows] = self._measure(
                clock[rows], signature[rows], source[rows], destination[rows], weights
            )
            levels[rows] = to_levels(values).T
        return Surroundings(levels, clock * 1000, dst_age * 1000)

    def _measure(
        self, clock: Ints, signatures: Ints, sources: Ints, destinations: Ints, alerts: Ints | None
    ) -> tuple[NDArray[np.float32], Ints]:
        pairs = _combine(sources, destinations)
        group = self._tallies["group"].add(_combine(pairs, signatures), clock, (alerts, alerts, alerts))
        # Counting only a group's first alert in each bucket of time counts groups rather than alerts.
        group_in_minute, group_in_hour = group.gap_ms > clock % MINUTE_MS, group.gap_ms > clock % HOUR_MS
        pair = self._tallies["pair"].add(pairs, clock, (alerts, group_in_hour))
        peer_in_hour = pair.gap_ms > clock % HOUR_MS
        host_marks = (
            alerts,
            alerts,
            group_in_minute,
            group_in_hour,
            peer_in_hour,
            group.total <= RARE,
            group.total == 1,
        )
        source = self._tallies["source"].add(sources, clock, host_marks)
        destination = self._tallies["destination"].add(destinations, clock, host_marks)
        signature = self._tallies["rule"].add(signatures, clock, (alerts, alerts, group_in_hour))
        values = np.vstack(
            [
                *(group.counts, group.total, group.age_ms, group.gap_ms),
                *(pair.counts, source.counts, destination.counts),
                *(signature.counts, signature.total, signature.gap_ms),
            ],
            dtype=np.float32,
        )
        return values, destination.age_ms

    def dump(self) -> bytes:
        buffer = io.BytesIO()
        # What np.savez_compressed writes, in a quarter of its time.
        with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            arrays = {key: getattr(owner, name) for key, (owner, name) in self._state().items()}
            for key, array in (arrays | {"format": np.array(SNAPSHOT_FORMAT)}).items():
                with archive.open(f"{key}.npy", "w") as member:
                    np.save(member, array)
        return buffer.getvalue()

    @classmethod
    def load(cls, data: bytes) -> Self:
        context = cls()
        try:
            with np.load(io.BytesIO(data), allow_pickle=False) as arrays:
                # The first snapshots bear no number.
                if (found := arrays.get("format", 1)) != SNAPSHOT_FORMAT:
                    raise ValueError(f"it is in format {found}")
                for key, (owner, name) in context._state().items():
                    blank, array = getattr(owner, name), arrays[key]
                    if (array.dtype, array.shape[:-1]) != (blank.dtype, blank.shape[:-1]):
                        raise ValueError(f"{key} has another shape")
                    setattr(owner, name, array)
        except MemoryError:
            raise
        # Damaged bytes can make zipfile, zlib and NumPy raise anything.
        except Exception as error:
            raise SnapshotError(str(error)[:200] or type(error).__name__) from error
        return context

    def _state(self) -> dict[str, tuple[object, str]]:
        places: dict[str, tuple[object, str]] = {
            f"clock.{name}": (self.clock, name) for name in ("times", "believed")
        }
        for kind, tally in self._tallies.items():
            places |= {f"{kind}.{name}": (tally, name) for name in Tally.STATE}
        return places


def _keys(texts: pl.Series) -> Ints:
    """A hash of each text that, unlike the one built into polars, is the same in every release."""
    distinct = texts.unique()
    hashes = np.fromiter(map(xxh3_64_intdigest, distinct.cast(pl.Binary).to_list()), np.uint64, len(distinct))
    return texts.replace_strict(distinct, pl.Series(hashes.view(np.int64))).to_numpy()


def _combine(left: Ints, right: Ints) -> Ints:
    return left * np.int64(0x2545F4914F6CDD1D) + right
