"""The daemon's reader: sources take turns, and it sleeps until one may have grown."""

import math
import socket
import time
from collections.abc import Iterator, Sequence

from alertsieve.tail.batch import Problem, Watch
from alertsieve.tail.crowd import Attention
from alertsieve.tail.events import FileEvents
from alertsieve.tail.gaps import Gaps
from alertsieve.tail.pipe import Pipe
from alertsieve.tail.positions.stored_source import source_key
from alertsieve.tail.reader import Reader
from alertsieve.tail.source import Source
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import positions
from alertsieve_db.queries.ingest.positions import SourceKey

# How often every file is looked at, however old and whatever its folder's stamp says.
_SWEEP_SECONDS = 60.0
# How often, during one source's backlog, the others are looked at.
_TURN_SECONDS = 0.05
_QUICK_LOOK_SECONDS = 0.03
_EXPIRY_SECONDS = 3600.0


class LiveReader(Reader):
    _follow = True
    _database: Database
    _gaps: Gaps

    def __init__(self, watches: Sequence[Watch], database: Database) -> None:
        super().__init__(watches, database)
        self._gaps = Gaps(database)
        self._attention = Attention()
        # Until every source has been looked at and prepared since the last survey or reset.
        self._is_behind_survey = True
        self._next_look_at = self._swept_at = self._expired_at = -math.inf
        # The problems that the database holds for `status`.
        self._posted: dict[SourceKey, str] | None = None
        self._known_paths: set[str] = set()
        self._events = FileEvents(lambda path: path in self._known_paths)

    def _turns(self) -> Iterator[Source]:
        self._refresh()
        while True:
            yield from (source for source in self._attention.to_read() if source.is_busy)
            needs_survey = any(source.needs_survey for source in self._attention.awake)
            is_behind = any(source.is_busy for source in self._attention.awake)
            if needs_survey or (is_behind and time.monotonic() > self._next_look_at):
                self._refresh()
            elif is_behind:
                continue
            self._post_problems()
            self._review_gaps()
            if not (needs_survey or is_behind):
                if time.monotonic() - self._expired_at > _EXPIRY_SECONDS and not self.expire_marks():
                    self._expired_at = time.monotonic()
                return

    def _refresh(self) -> None:
        started = time.monotonic()
        looked_at = self._look()
        if self._prepare(looked_at):
            self._sources_have_changed()
        else:
            self._is_behind_survey = False
            self._attention.let_sleep()
        for source in looked_at:
            self._twins.pace(source)
        # A look at thousands of files must not take most of the time.
        cost = time.monotonic() - started
        pause = _TURN_SECONDS if cost < _QUICK_LOOK_SECONDS else cost + min(4 * cost, 1)
        self._next_look_at = started + pause

    def _look(self) -> list[Source]:
        """Look at the sources that are due. Needs no database, so files are held open while it is down."""
        if sweep := time.monotonic() - self._swept_at > _SWEEP_SECONDS:
            self._swept_at = time.monotonic()
        afresh = sweep or any(source.needs_survey for source in self._attention.awake)
        if (survey := self._discovery.survey(afresh=afresh)) is not self._survey:
            self._take_in(survey)
            self._known_paths = {path for found in survey.sources.values() for path in found.paths}
            self._events.watch(survey.folders)
        hinted = self._events.take_paths()
        sources = (
            list(self._sources.values()) if self._is_behind_survey else self._attention.to_look_at(hinted)
        )
        for source in sources:
            source.look(hinted)
        return sources

    def _sources_have_changed(self) -> None:
        super()._sources_have_changed()
        self._is_behind_survey = True
        self._attention.take_in(self._sources.values())

    def _own_sources(self) -> list[Source]:
        return [source for source in self._sources.values() if not source.is_taken]

    def _review_gaps(self) -> None:
        if self._gaps.any_open:
            own = {source.stored.row_id for source in self._own_sources()}
            self._gaps.review(self._files(), own, any(each.is_identifying for each in self._attention.awake))

    def _post_problems(self) -> None:
        """Store, for `status`, the problems that have come or gone."""
        problems = {source_key(*key): message for key, message in self._survey.problems.items()}
        for source in self._attention.awake:
            if not source.is_taken and (serious := [each for each in source.problems() if each.fatal]):
                problems[source.stored.key] = str(serious[-1])
        if problems == self._posted:
            return
        with_files = {source.stored.key for source in self._own_sources()}
        if self._posted is None:
            with self._database.read() as connection:
                stored = positions.problems_on(connection, socket.gethostname())
            own = with_files.union(source_key(*key) for key in self._survey.searched)
            self._posted = {key: stored[key] for key in own if key in stored}
        if changed := sorted({key for key, _ in problems.items() ^ self._posted.items()}):
            with self._database.write() as connection:
                for key in changed:
                    positions.set_problem(connection, key, problems.get(key))
                    if key not in problems and key not in with_files:
                        positions.remove_unread_source(connection, key)
        self._posted = problems

    def wait(self, timeout: float) -> None:
        """Sleep until there may be something to read, `wake` is called, or the time is up."""
        sources, now = list(self._attention.awake), time.monotonic()
        due = [*(source.due for source in sources if source.due is not None), *self._gaps.due_times()]
        pipes = [source.descriptor for source in sources if isinstance(source, Pipe)]
        self._events.wait(
            min([timeout, *(each - now for each in due)]), [each for each in pipes if each is not None]
        )

    def wake(self) -> None:
        """End a wait. Safe in a signal handler and from any thread."""
        self._events.wake()

    def reset(self) -> None:
        with self._guard:
            super().reset()
            self._look()

    def problems(self) -> list[Problem]:
        with self._guard:
            return [*self._problems_of(self._attention.awake), *self._gaps.problems()]

    def close(self) -> None:
        with self._guard:
            super().close()
            self._events.close()
