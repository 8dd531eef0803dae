"""The way in: watches go in, and each of their records comes out once."""

import itertools
import math
import resource
import threading
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from alertsieve.formats.parser import Parser
from alertsieve.tail import crowd
from alertsieve.tail.discovery.search import NO_LOGS, Discovery
from alertsieve.tail.discovery.survey import Choice, Found, Survey
from alertsieve.tail.events import Hints
from alertsieve.tail.files.log_file import LogFile
from alertsieve.tail.files.rotation import Allowance
from alertsieve.tail.gaps import Gaps
from alertsieve.tail.piece import Conflict, Piece, Problem, Watch, printable
from alertsieve.tail.pipe import Pipe
from alertsieve.tail.positions import expiry, former_sources
from alertsieve.tail.positions.ledger import Ledger
from alertsieve.tail.positions.source_record import SourceRecord, source_key
from alertsieve.tail.source import Source
from alertsieve.tail.source_errors import SourceErrors
from alertsieve.tail.twins import Twins
from alertsieve_db.database import Database
from alertsieve_db.queries import deployment
from alertsieve_db.queries.ingest.positions import SourceKey

__all__ = ["Conflict", "Piece", "Problem", "Reader", "Watch"]

# How often every file is looked at, however old and whatever its folder's stamp says.
_SWEEP_SECONDS = 60.0
# How often, during one source's backlog, the others are looked at.
_TURN_SECONDS = 0.05
_QUICK_LOOK_SECONDS = 0.03
_MOST_OPEN_FILES = 256
_EXPIRY_SECONDS = 3600.0


class Reader:
    """Moves on as it yields. Pieces must be saved in order, and after a failure `reset` must come next."""

    def __init__(self, watches: Sequence[Watch], database: Database | None, *, follow: bool) -> None:
        self._database = database
        self._follow = follow
        own_mark = partial(deployment.mark, database)
        self._parsers = {
            watch.options: Parser(watch.options, own_mark, following=follow) for watch in watches
        }
        self._discovery = Discovery(watches, follow=follow, own_file=database.name if database else None)
        self._survey = Survey()
        self._sources: dict[tuple[str, str], Source] = {}
        self._ledger = self._new_ledger()
        self._spare_ids = itertools.count(1)
        self._allowance = Allowance(min(_MOST_OPEN_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4))
        self._crowd_allowance = Allowance(self._allowance.left // 4)
        self._crowd_lock = crowd.shared_lock(watches)
        self._attention = crowd.Attention()
        self._twins = Twins()
        self._gaps = Gaps(database) if database and follow else None
        self._has_new_sources = False
        # Until every source has been looked at and prepared since the last survey or reset.
        self._is_behind_survey = True
        self._board = SourceErrors(database) if database and follow else None
        self._next_look_at = self._swept_at = self._expired_at = -math.inf
        self._known_paths: set[str] = set()
        self._guard = threading.RLock()
        self._hints = Hints(lambda path: path in self._known_paths) if follow else None

    def _new_ledger(self) -> Ledger:
        return Ledger(self._database, finds_copies=self._follow or self._database is not None)

    def pieces(self) -> Iterator[Piece]:
        """What is new now. Database failures pass through, and call for `reset`."""
        ledger = self._ledger
        steps = self._in_turns() if self._follow else self._one_by_one()
        while True:
            with self._guard:
                if self._ledger is not ledger or (source := next(steps, None)) is None:
                    return
                piece = source.step()
                ledger.trim()
                if piece and piece.parsed.alerts.height and (richer := self._twins.richer_logs(source)):
                    piece = replace(piece, richer=richer)
            if piece:
                yield piece

    def _in_turns(self) -> Iterator[Source]:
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
                self._expire_marks_now_and_then()
                return

    def _one_by_one(self) -> Iterator[Source]:
        self._refresh()
        sources = list(self._sources.values())
        for source in self._twins.in_order(
            sorted(sources, key=lambda each: each.is_in_crowd * each.modified)
        ):
            while True:
                if source.needs_survey:
                    source.found = self._discovery.survey(afresh=True).find(source.found)
                    source.look(())
                elif isinstance(source, Pipe) and not source.ended and not source.is_busy:
                    source.prepare(self._ledger)
                    source.look(())
                elif source.is_busy and source.claim(self._ledger) and source.is_busy:
                    yield source
                else:
                    break
            # A folder of thousands of logs would otherwise run out of locks.
            source.record.unlock()

    def _refresh(self) -> None:
        started = time.monotonic()
        looked_at = self._look()
        if self._has_new_sources and self._database:
            former_sources.merge(self._database, self._survey)
        self._has_new_sources = False
        gone = False
        for source in looked_at:
            source.prepare(self._ledger)
            if (
                source.is_gone
                and (key := (source.found.watch.sensor, source.found.name)) not in self._survey.sources
            ):
                gone = True
                # The others still need a lock that is shared.
                source.record.locked &= not source.is_in_crowd
                self._sources.pop(key).close()
        self._is_behind_survey = False
        if gone:
            self._sources_have_changed()
        elif self._follow:
            self._attention.let_sleep()
        if self._follow:
            for source in looked_at:
                self._twins.pace(source)
        # A look at thousands of files must not take most of the time.
        cost = time.monotonic() - started
        self._next_look_at = started + (
            _TURN_SECONDS if cost < _QUICK_LOOK_SECONDS else cost + min(4 * cost, 1)
        )

    def _look(self) -> list[Source]:
        """Needs no database, so that files are held open even while it is down."""
        now = time.monotonic()
        sweep = not self._follow or now - self._swept_at > _SWEEP_SECONDS
        if sweep:
            self._swept_at = now
        afresh = sweep or any(source.needs_survey for source in self._attention.awake)
        survey = self._discovery.survey(afresh=afresh)
        if survey is not self._survey:
            self._take_in(survey)
        hinted = self._hints.take_paths() if self._hints else ()
        if self._is_behind_survey:
            sources = list(self._sources.values())
        else:
            sources = self._attention.to_look_at(hinted)
        for source in sources:
            source.look(hinted)
        return sources

    def _take_in(self, survey: Survey) -> None:
        self._survey = survey
        for source in self._sources.values():
            source.found = survey.find(source.found)
        crowded = crowd.crowded_choices(survey)
        for key, found in survey.sources.items():
            if key not in self._sources:
                self._sources[key] = self._new_source(found, found.choice in crowded and not found.is_pipe)
                self._has_new_sources = True
        self._sources_have_changed()
        if self._hints:
            self._known_paths = {path for found in survey.sources.values() for path in found.paths}
            self._hints.watch(survey.folders)

    def _sources_have_changed(self) -> None:
        self._is_behind_survey = True
        self._attention.take_in(self._sources.values())
        self._twins.take_in(self._sources.values())

    def _new_source(self, found: Found, is_in_crowd: bool) -> Source:
        key = source_key(found.watch.sensor, found.name)
        lock, allowance = (
            (self._crowd_lock, self._crowd_allowance) if is_in_crowd else (None, self._allowance)
        )
        record = SourceRecord(key, self._database, self._spare_ids, lock, follow=self._follow)
        kind = Pipe if found.is_pipe else Source
        return kind(
            found, record, self._parsers[found.watch.options], allowance, self._gaps, follow=self._follow
        )

    def _files(self) -> list[LogFile]:
        return [file for source in self._sources.values() for file in source.files]

    def _review_gaps(self) -> None:
        if self._gaps and self._gaps.any_open:
            own = {source.record.stored_id for source in self._sources.values() if not source.is_taken}
            self._gaps.review(self._files(), own, any(each.is_identifying for each in self._attention.awake))

    def _expire_marks_now_and_then(self) -> None:
        if time.monotonic() - self._expired_at > _EXPIRY_SECONDS and not self.expire_marks():
            self._expired_at = time.monotonic()

    def expire_marks(self) -> bool:
        """Drop some of what is known of files that are long gone. True if there may be more."""
        return self._database is not None and expiry.expire_marks(self._database, self._files())

    def _post_problems(self) -> None:
        if self._board is None:
            return
        problems = {source_key(*key): message for key, message in self._survey.problems.items()}
        for source in self._attention.awake:
            if not source.is_taken and (serious := [each for each in source.problems() if each.fatal]):
                problems[source.record.key] = str(serious[-1])

        def ours() -> set[SourceKey]:
            return {source.record.key for source in self._sources.values() if not source.is_taken}

        self._board.post(
            problems, ours, lambda: {*ours(), *(source_key(*key) for key in self._survey.searched)}
        )

    def wait(self, timeout: float) -> None:
        """Sleep until there may be something to read, `wake` is called, or the time is up."""
        assert self._hints, "only a follower waits"
        sources = list(self._attention.awake)
        now = time.monotonic()
        due = [source.due for source in sources if source.due is not None]
        due += self._gaps.due_times() if self._gaps else ()
        timeout = min([timeout, *(each - now for each in due)])
        pipes = [source.descriptor for source in sources if isinstance(source, Pipe)]
        self._hints.wait(timeout, [descriptor for descriptor in pipes if descriptor is not None])

    def wake(self) -> None:
        """Safe in a signal handler and from any thread."""
        if self._hints:
            self._hints.wake()

    def reset(self) -> None:
        """Forget what is not committed. Needs no database: positions and locks return with the next read."""
        with self._guard:
            self._ledger = self._new_ledger()
            for source in self._sources.values():
                source.reset()
            self._twins = Twins()
            self._sources_have_changed()
            if self._follow:
                self._look()

    def problems(self) -> list[Problem]:
        with self._guard:
            return self._problems()

    def _problems(self) -> list[Problem]:
        sources = list(self._attention.awake)
        found = [Problem(printable(path), text, True) for (_, path), text in self._survey.problems.items()]
        found += [problem for source in sources for problem in source.problems()]
        found += self._gaps.problems() if self._gaps else ()
        if not self._follow:
            # A folder's other files are no fault, unless they are all that it has.
            with_logs = {source.found.watch for source in sources if not source.holds_no_log}
            without = {source.found.watch for source in sources if source.found.choice is Choice.FOLDER}
            found += [Problem(printable(each.pattern), NO_LOGS, True) for each in without - with_logs]
        return found

    def passed_over(self) -> dict[str, str]:
        """What is left unread on purpose, and why."""
        return {printable(path): why for path, why in self._survey.passed_over.items()}

    def pending_bytes(self) -> int:
        """The bytes on disk that no piece has covered yet. For a pipe, only those that have arrived."""
        if self._next_look_at == -math.inf:
            with self._guard:
                self._refresh()
        return sum(source.pending_bytes() for source in list(self._sources.values()))

    def close(self) -> None:
        with self._guard:
            self._ledger = self._new_ledger()
            for source in self._sources.values():
                source.close()
            if self._hints:
                self._hints.close()
