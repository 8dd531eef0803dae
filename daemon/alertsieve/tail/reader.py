"""The way in: watches go in, and each of their records comes out once."""

import itertools
import resource
import threading
from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from functools import partial

from alertsieve.formats.parser import Parser
from alertsieve.tail import crowd
from alertsieve.tail.batch import Batch, Problem, Watch, printable
from alertsieve.tail.discovery.search import NO_LOGS, Discovery
from alertsieve.tail.discovery.survey import Choice, Found, Key, Survey
from alertsieve.tail.files.log_file import LogFile
from alertsieve.tail.files.rotation import Allowance
from alertsieve.tail.gaps import Gaps
from alertsieve.tail.pipe import Pipe
from alertsieve.tail.positions.ledger import Ledger, expire_marks
from alertsieve.tail.positions.stored_source import StoredSource, merge_former, source_key
from alertsieve.tail.source import Source
from alertsieve.tail.twins import Twins
from alertsieve_db.database import Database
from alertsieve_db.queries import control

_MOST_OPEN_FILES = 256


class Reader:
    """Reads each source to its end, once. `LiveReader` goes on following them.

    It moves on as it yields. Batches must be saved in order, and after a failure `reset` must come next.
    """

    _follow = False
    _gaps: Gaps | None = None

    def __init__(self, watches: Sequence[Watch], database: Database | None) -> None:
        self._database = database
        own_mark = partial(control.forwarding_mark, database)
        self._parsers = {
            each.options: Parser(each.options, own_mark, following=self._follow) for each in watches
        }
        self._discovery = Discovery(
            watches, follow=self._follow, own_file=database.name if database else None
        )
        self._survey = Survey()
        self._sources: dict[Key, Source] = {}
        self._ledger = Ledger(database)
        self._spare_ids = itertools.count(1)
        self._allowance = Allowance(min(_MOST_OPEN_FILES, resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 4))
        self._crowd_allowance = Allowance(self._allowance.left // 4)
        self._crowd_lock = crowd.shared_lock(watches)
        self._twins = Twins()
        self._has_new_sources = False
        self._guard = threading.RLock()

    def batches(self) -> Iterator[Batch]:
        """What is new now. Database failures pass through, and call for `reset`."""
        ledger, turns = self._ledger, self._turns()
        while True:
            with self._guard:
                if self._ledger is not ledger or (source := next(turns, None)) is None:
                    return
                batch = source.step()
                ledger.trim()
                if batch and batch.parsed.alerts.height and (richer := self._twins.richer_logs(source)):
                    batch = replace(batch, richer=richer)
            if batch:
                yield batch

    def _turns(self) -> Iterator[Source]:
        """The source that is to take each next step."""
        self._refresh()
        sources = sorted(self._sources.values(), key=lambda each: each.is_in_crowd * each.modified)
        for source in self._twins.in_order(sources):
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
            source.stored.unlock()

    def _refresh(self) -> None:
        self._take_in(self._discovery.survey(afresh=True))
        for source in (sources := list(self._sources.values())):
            source.look(())
        if self._prepare(sources):
            self._sources_have_changed()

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

    def _new_source(self, found: Found, is_in_crowd: bool) -> Source:
        key = source_key(found.watch.sensor, found.name)
        lock = self._crowd_lock if is_in_crowd else None
        allowance = self._crowd_allowance if is_in_crowd else self._allowance
        stored = StoredSource(key, self._database, self._spare_ids, lock, follow=self._follow)
        kind, parser = Pipe if found.is_pipe else Source, self._parsers[found.watch.options]
        return kind(found, stored, parser, allowance, self._gaps, follow=self._follow)

    def _prepare(self, sources: Collection[Source]) -> bool:
        """Load these sources' positions, and drop those that have gone. True if any has."""
        if self._has_new_sources and self._database:
            merge_former(self._database, self._survey)
        self._has_new_sources, count = False, len(self._sources)
        for source in sources:
            source.prepare(self._ledger)
            key = source.found.watch.sensor, source.found.name
            if source.is_gone and key not in self._survey.sources:
                # The others still need a lock that is shared.
                source.stored.locked &= not source.is_in_crowd
                self._sources.pop(key).close()
        return len(self._sources) < count

    def _sources_have_changed(self) -> None:
        self._twins.take_in(self._sources.values())

    def _files(self) -> list[LogFile]:
        return [file for source in self._sources.values() for file in source.files]

    def expire_marks(self) -> bool:
        """Drop some of what is known of files that are long gone. True if there may be more."""
        held = {file.place.generation.row.id for file in self._files() if file.place}
        return self._database is not None and expire_marks(self._database, held)

    def reset(self) -> None:
        """Forget what is not committed. Needs no database: positions and locks return with the next read."""
        with self._guard:
            self._ledger, self._twins = Ledger(self._database), Twins()
            for source in self._sources.values():
                source.reset()
            self._sources_have_changed()

    def problems(self) -> list[Problem]:
        with self._guard:
            sources = self._sources.values()
            # A folder's other files are no fault, unless they are all that it has.
            with_logs = {source.found.watch for source in sources if not source.holds_no_log}
            folders = {source.found.watch for source in sources if source.found.choice is Choice.FOLDER}
            empty = (Problem(printable(each.pattern), NO_LOGS, True) for each in folders - with_logs)
            return [*self._problems_of(sources), *empty]

    def _problems_of(self, sources: Collection[Source]) -> list[Problem]:
        found = [Problem(printable(path), text, True) for (_, path), text in self._survey.problems.items()]
        return found + [problem for source in sources for problem in source.problems()]

    def passed_over(self) -> dict[str, str]:
        """What is left unread on purpose, and why."""
        return {printable(path): why for path, why in self._survey.passed_over.items()}

    def pending_bytes(self) -> int:
        """The bytes on disk that no batch has covered yet. For a pipe, only those that have arrived."""
        with self._guard:
            if not self._sources:
                self._refresh()
            return sum(source.pending_bytes() for source in self._sources.values())

    def close(self) -> None:
        with self._guard:
            self._ledger = Ledger(self._database)
            for source in self._sources.values():
                source.close()
