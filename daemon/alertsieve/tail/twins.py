"""Logs in one folder that may hold the same alerts in different formats. The richer is read first."""

import time
from collections import defaultdict
from collections.abc import Collection, Iterator
from typing import NamedTuple

from alertsieve.tail import richness
from alertsieve.tail.batch import RicherLogs, printable
from alertsieve.tail.discovery.survey import Choice, Found
from alertsieve.tail.richness import Kind
from alertsieve.tail.source import Source

# How long after a line was written its counterpart may still arrive in the richer log.
HOLD_SECONDS = 2.0
# A folder with more logs than this is not one sensor's.
MOST_NEIGHBOURS = 256

_RETRY_SECONDS = 0.1
# A log shorter than this may be too short to show its format.
_FIRST_RECORD = 128


class _Held(NamedTuple):
    sizes: dict[int, int]
    # When the richer logs will have all that these sizes cover, on the monotonic clock.
    until: float


def neighbourhood(found: Found) -> tuple[str, str]:
    return found.watch.sensor, found.name.rpartition("/")[0]


class Twins:
    def __init__(self) -> None:
        self._neighbours: dict[Source, list[Source]] = {}
        self._kinds: dict[Source, Kind] = {}
        # The size at which a log's kind could not be told.
        self._unknown_at: dict[Source, int] = {}
        self._held: dict[Source, _Held] = {}

    def take_in(self, sources: Collection[Source]) -> None:
        folders = defaultdict(list)
        for source in sources:
            if not source.found.is_pipe:
                folders[neighbourhood(source.found)].append(source)
        self._neighbours = {
            source: near for near in folders.values() if 1 < len(near) <= MOST_NEIGHBOURS for source in near
        }
        self._kinds = {each: kind for each, kind in self._kinds.items() if each in self._neighbours}
        self._unknown_at = {each: size for each, size in self._unknown_at.items() if each in self._neighbours}

    def _kind(self, source: Source) -> Kind | None:
        if source not in self._kinds and self._unknown_at.get(source) != (size := _sample_size(source)):
            if kind := richness.kind_among([file.path for file in source.files if file.listed]):
                self._kinds[source] = kind
            else:
                self._unknown_at[source] = size
        return self._kinds.get(source)

    def _richer(self, source: Source) -> Iterator[tuple[Source, Kind | None]]:
        """The richer logs beside a source. A named file has none: it is read whole."""
        if source in self._neighbours and source.found.choice < Choice.NAMED and (own := self._kind(source)):
            for other in self._neighbours[source]:
                if kind := self._kind(other):
                    if richness.replaces(kind, other.found.watch.options, own):
                        yield other, kind
                elif (
                    own.format != "eve"
                    and _sample_size(other) < _FIRST_RECORD
                    and richness.may_turn_out_rich(other.found.name)
                ):
                    yield other, None

    def richer_logs(self, source: Source) -> RicherLogs | None:
        """Those that have been read, and so may have had the alerts of this one."""
        read = [(other, kind) for other, kind in self._richer(source) if kind and other.stored.row_id]
        if not read:
            return None
        return RicherLogs(
            {other.stored.row_id or 0: printable(other.found.name) for other, _ in read},
            richness.shift(source.found.watch.options, read[0][1]),
        )

    def in_order(self, sources: Collection[Source]) -> list[Source]:
        """Order a one-off read: richer logs first, and poorer ones only as far as they went before that."""
        poorer = {source: self._kinds[source].rank for source in sources if any(self._richer(source))}
        for source in poorer:
            source.limits = _sizes(source)
        return [each for each in sources if each not in poorer] + sorted(
            poorer, key=lambda each: -poorer[each]
        )

    def pace(self, source: Source) -> None:
        """Hold a poorer log's new bytes until the richer have caught up. A follower calls it at each look."""
        if source.limits is not None or source not in self._neighbours or not source.has_work:
            source.is_held = False
            self._held.pop(source, None)
            return
        richer = [other for other, _ in self._richer(source)]
        if richer and source not in self._held:
            written_at = max((file.settles_at for file in source.unread()), default=0.0)
            self._held[source] = _Held(_sizes(source), written_at + HOLD_SECONDS)
        held = self._held.get(source)
        source.is_held = bool(held) and any(held and other.caught_up_at < held.until for other in richer)
        if held and source.is_held:
            source.due = max(held.until, time.monotonic() + _RETRY_SECONDS)
        elif held:
            source.limits = self._held.pop(source).sizes


def _sizes(source: Source) -> dict[int, int]:
    return {file.inode: file.stamp.size for file in source.unread()}


def _sample_size(source: Source) -> int:
    return sum(min(file.stamp.size, richness.SAMPLE_SIZE) for file in source.files[-richness.SAMPLED_FILES :])
