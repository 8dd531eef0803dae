"""The way in: watches go in, and each of their records comes out once."""

import itertools
import math
import resource
import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial

from alertsieve.formats.parser import Parser
from alertsieve.tail.discovery import NO_LOGS, Choice, Discovery, Found, Survey
from alertsieve.tail.hints import Hints
from alertsieve.tail.ledger import Ledger
from alertsieve.tail.piece import Conflict, Piece, Problem, Watch, printable
from alertsieve.tail.pipe import Pipe
from alertsieve.tail.problem_board import ProblemBoard
from alertsieve.tail.rotation import Allowance
from alertsieve.tail.source import Source
from alertsieve.tail.source_record import SourceRecord, source_key
from alertsieve_db import deployment
from alertsieve_db.database import Database

__all__ = ["Conflict", "Piece", "Problem", "Reader", "Watch"]

# How often every file is looked at, however old and whatever its folder's stamp says.
_SWEEP_SECONDS = 60.0
# How often, during one source's backlog, the others are looked at.
_TURN_SECONDS = 0.05
_MOST_OPEN_FILES = 256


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
        self._board = ProblemBoard(database) if database and follow else None
        self._looked_at = self._swept_at = -math.inf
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
            if piece:
                yield piece

    def _in_turns(self) -> Iterator[Source]:
        self._refresh()
        while True:
            yield from (source for source in list(self._sources.values()) if source.is_busy)
            needs_survey = any(source.needs_survey for source in self._sources.values())
            is_behind = any(source.is_busy for source in self._sources.values())
            if needs_survey or (is_behind and time.monotonic() - self._looked_at > _TURN_SECONDS):
                self._refresh()
            elif is_behind:
                continue
            self._post_problems()
            if not (needs_survey or is_behind):
                return

    def _one_by_one(self) -> Iterator[Source]:
        self._refresh()
        for source in list(self._sources.values()):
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
        self._look()
        for key, source in list(self._sources.items()):
            source.prepare(self._ledger)
            if source.is_gone and key not in self._survey.sources:
                self._sources.pop(key).close()

    def _look(self) -> None:
        """Needs no database, so that files are held open even while it is down."""
        self._looked_at = now = time.monotonic()
        sweep = not self._follow or now - self._swept_at > _SWEEP_SECONDS
        if sweep:
            self._swept_at = now
        afresh = sweep or any(source.needs_survey for source in self._sources.values())
        survey = self._discovery.survey(afresh=afresh)
        if survey is not self._survey:
            self._take_in(survey)
        hinted = self._hints.take_paths() if self._hints else ()
        for source in self._sources.values():
            source.look(hinted)

    def _take_in(self, survey: Survey) -> None:
        self._survey = survey
        for source in self._sources.values():
            source.found = survey.find(source.found)
        for key, found in survey.sources.items():
            if key not in self._sources:
                self._sources[key] = self._new_source(found)
        if self._hints:
            self._known_paths = {path for found in survey.sources.values() for path in found.paths}
            with_logs = {found.folder for found in survey.sources.values()}
            self._hints.watch(sorted(survey.folders, key=lambda folder: (folder not in with_logs, folder)))

    def _new_source(self, found: Found) -> Source:
        key = source_key(found.watch.sensor, found.name)
        record = SourceRecord(key, self._database, self._spare_ids, follow=self._follow)
        kind = Pipe if found.is_pipe else Source
        return kind(found, record, self._parsers[found.watch.options], self._allowance, follow=self._follow)

    def _post_problems(self) -> None:
        if self._board is None:
            return
        problems = {source_key(*key): message for key, message in self._survey.problems.items()}
        ours = {source.record.key: source for source in self._sources.values() if not source.is_taken}
        for key, source in ours.items():
            if serious := [problem for problem in source.problems() if problem.fatal]:
                problems[key] = str(serious[-1])
        self._board.post(
            problems, ours, lambda: {*ours, *(source_key(*key) for key in self._survey.searched)}
        )

    def wait(self, timeout: float) -> None:
        """Sleep until there may be something to read, `wake` is called, or the time is up."""
        assert self._hints, "only a follower waits"
        sources = list(self._sources.values())
        now = time.monotonic()
        timeout = min([timeout, *(source.due - now for source in sources if source.due is not None)])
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
            if self._follow:
                self._look()

    def problems(self) -> list[Problem]:
        sources = list(self._sources.values())
        found = [Problem(printable(path), text, True) for (_, path), text in self._survey.problems.items()]
        found += [problem for source in sources for problem in source.problems()]
        if not self._follow:
            # A folder's other files are no fault, unless they are all that it has.
            with_logs = {source.found.watch for source in sources if not source.holds_no_log}
            without = {source.found.watch for source in sources if source.found.choice is Choice.FOLDER}
            found += [Problem(printable(each.pattern), NO_LOGS, True) for each in without - with_logs]
        return found

    def pending_bytes(self) -> int:
        """The bytes on disk that no piece has covered yet. For a pipe, only those that have arrived."""
        if self._looked_at == -math.inf:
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
