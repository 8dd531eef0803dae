"""Keeping locks, descriptors and work bounded when the watches mean a great many sources."""

import heapq
import socket
import time
from collections import deque
from collections.abc import Collection, Iterable, Sequence

from alertsieve.tail.batch import Watch
from alertsieve.tail.discovery.survey import Choice, Survey
from alertsieve.tail.positions.fingerprint import digest
from alertsieve.tail.source import Source

# Up to this many sources each have a lock, and keep their newest file open.
FEW_SOURCES = 64
# How many idle sources are looked at in one go, besides those that a file event names.
_LOOKED_AT = 256
# How many of the sources that wait longest, and of those just written to, are read in one round.
_IN_A_ROUND = 24


def shared_lock(watches: Sequence[Watch]) -> str:
    """The one lock for all the sources in a crowd, which another process with the same watches wants too."""
    described = repr(sorted({(watch.sensor, watch.pattern) for watch in watches}))
    return f"sources {socket.gethostname()} {digest(described.encode(errors='backslashreplace'))}"


def crowded_choices(survey: Survey) -> Collection[Choice]:
    """The kinds of source that there are too many of. A few that were named are never in the crowd."""
    if len(survey.sources) <= FEW_SOURCES:
        return ()
    named = sum(found.choice is Choice.NAMED for found in survey.sources.values())
    return tuple(Choice) if named > FEW_SOURCES else (Choice.FOLDER, Choice.GLOB)


class Attention:
    """Which sources to look at, and which to read, when there are too many to do all."""

    def __init__(self) -> None:
        self._started = time.time()
        self._own: list[Source] = []
        self._crowd: deque[Source] = deque()
        self._by_path: dict[str, Source] = {}
        # Those that may have work, a time at which they are due, an open file or a problem.
        self.awake: dict[Source, None] = {}

    def take_in(self, sources: Collection[Source]) -> None:
        self._own = [source for source in sources if not source.is_in_crowd]
        self._crowd = deque(source for source in sources if source.is_in_crowd)
        self._by_path = {path: source for source in self._crowd for path in source.found.paths}
        self.awake = dict.fromkeys(sources)

    def to_look_at(self, hinted: Iterable[str]) -> list[Source]:
        turn = [self._crowd[place] for place in range(min(_LOOKED_AT, len(self._crowd)))]
        self._crowd.rotate(-len(turn))
        written = (self._by_path[path] for path in hinted if path in self._by_path)
        lively = (each for each in self.awake if not each.is_busy and each.is_lively)
        chosen = dict.fromkeys([*self._own, *lively, *written, *turn])
        self.awake |= chosen
        return list(chosen)

    def let_sleep(self) -> None:
        self.awake = {
            each: None
            for each in self.awake
            if each.is_busy or not each.is_in_crowd or each.is_lively or each.problems()
        }

    def to_read(self) -> list[Source]:
        """The sources to read in this round. A backlog goes oldest first, so that clocks move forwards."""
        busy = [source for source in self.awake if source.is_busy]
        crowd = [source for source in busy if source.is_in_crowd]
        oldest = heapq.nsmallest(_IN_A_ROUND, crowd, key=lambda source: source.modified)
        written = (source for source in crowd if source.modified > self._started)
        newest = heapq.nlargest(_IN_A_ROUND, written, key=lambda source: source.modified)
        return list(dict.fromkeys([*(source for source in busy if not source.is_in_crowd), *oldest, *newest]))
