"""Reading one file to its present end, a step at a time: locate, read, settle the remnant, finish."""

import time
from functools import cache, partial

from alertsieve.formats.base import Ending, Parsed, WrongFileError
from alertsieve.tail.batch import Problem, printable
from alertsieve.tail.discovery.survey import Choice
from alertsieve.tail.files.log_file import State
from alertsieve.tail.positions import fingerprint
from alertsieve.tail.positions.ledger import Generation
from alertsieve.tail.positions.matching import Match
from alertsieve.tail.reading import joining, sniffing, unfinished
from alertsieve.tail.reading.base import FileInSource, Outcome, Read, Step
from alertsieve.tail.reading.locating import Search, locate

CHUNK_SIZE = 8 << 20
_FEW_HOSTS = 8000
# A folder that never stops changing must not keep a new file waiting.
_MOST_RELISTINGS = 8


class FileJob:
    """Reads one file. Others are read between two steps, so each step locates its new bytes afresh."""

    def __init__(self, at: FileInSource, limit: int | None) -> None:
        """`limit` is the size beyond which the file is not to be read yet."""
        self.at, self._file, self._limit = at, at.file, limit
        # The file as it was before the last read, and whether it had been so for long enough to trust that.
        self.stamp, self._settled = at.file.stamp, False
        self._chunk_size = self._next_chunk_size(None)
        self._search: Search | None = None
        self._was_unknown = False
        # An incomplete last record that cannot be waited for, which the next step settles.
        self._remnant = b""
        self._stored = at.file.place, at.file.is_finished
        at.file.problem = None

    def step(self) -> Step:
        """Read at most one chunk, or compare one stretch."""
        self._search = self._search or self._begin_search()
        try:
            position = next(self._search)
        except StopIteration as stop:
            self._search = None
            return self._settle(stop.value) if self._remnant else self._read(stop.value)
        return Step(Outcome.SEARCHING, None, self._file.cover(self._file.content().on_disk(position)))

    def _begin_search(self) -> Search:
        file = self._file
        if not self._remnant:
            file.restat()
            self.stamp, self._settled = file.stamp, time.monotonic() >= file.settles_at
            file.read_at, file.remnant = time.monotonic(), b""
            self._was_unknown = file.state is State.UNKNOWN
        return locate(self.at)

    def _read(self, match: Match | Outcome) -> Step:
        if match is Outcome.CHANGED:
            return Step(match)
        if self._was_unknown and self._file.place and (mended := joining.join_to_known_file(self.at)):
            return self._go_on(mended)
        if isinstance(match, Outcome):
            return self._finish(None, b"")
        size = self._chunk_size
        data = self._file.content().read(match.position, self._allowed(match.position, size))
        if self._has_changed(match, data) or self._must_wait_for_listing(match, data):
            return Step(Outcome.CHANGED)
        at_end = len(data) < size
        read = self._consume(match, data, self._ending() if at_end else Ending.OPEN)
        if not at_end:
            self._chunk_size = self._next_chunk_size(read.parsed) if read else 2 * size
            return self._go_on(read)
        remnant = data[read.parsed.consumed :] if read else data
        if not remnant or (self.at.more_may_come and not self.at.is_closed):
            return self._finish(read, remnant)
        self._remnant = remnant
        return self._go_on(read)

    def _settle(self, match: Match | Outcome) -> Step:
        """Store the remnant if it is an alert, and keep it as a reject if it can never become one."""
        remnant = self._remnant
        if isinstance(match, Outcome):
            return Step(match)
        if self._file.content().read(match.position, len(remnant) + 1) != remnant:
            return Step(Outcome.DONE)
        if match.generation.has_dealt_with(remnant) or joining.goes_on_in_next_file(self.at, remnant):
            return self._finish(None, remnant)
        if self._must_wait_for_listing(match, remnant):
            return Step(Outcome.CHANGED)
        if read := self._consume(match, remnant, Ending.LAST):
            return self._finish(read, remnant[read.parsed.consumed :])
        if self.at.is_closed:
            return self._finish(self._give_up(match, remnant), remnant)
        self._note(f"the last {len(remnant)} bytes are not a whole record yet, and were left", fatal=False)
        return self._finish(None, remnant)

    def _finish(self, read: Read | None, remnant: bytes) -> Step:
        file, content = self._file, self._file.content()
        file.remnant = remnant
        file.done_at = self.stamp.digest() if self._settled else None
        if content.damage:
            self._note(f"{content.damage}; what came before that was read", fatal=True)
        elif file.place and (not remnant or self._is_done_with(file.place.generation, remnant)):
            file.state = State.FINISHED
        elif content.origin and file.place is None and not remnant and not self.at.more_may_come:
            raise WrongFileError("this file holds nothing but zero bytes")
        if read or self._is_worth_saving():
            return Step(Outcome.DONE, read or Read(Parsed.nothing(), ()), file.cover(self.stamp.size))
        file.covered = self.stamp.size
        return Step(Outcome.DONE)

    def _go_on(self, read: Read | None) -> Step:
        if read is None:
            return Step(Outcome.MORE)
        self._stored = self._file.place, self._file.is_finished
        return Step(Outcome.MORE, read, self._file.cover(self.offset))

    @property
    def offset(self) -> int:
        """How far the file has been read, on disk."""
        file = self._file
        assert file.place
        return self.stamp.size if file.is_finished else file.content().on_disk(file.place.position)

    def _allowed(self, position: int, size: int) -> int:
        if self._limit is None or self._limit >= self.stamp.size or self._file.content().compressed:
            return size
        self._settled = False
        return min(size, max(0, self._limit - self._file.content().on_disk(position)))

    def _next_chunk_size(self, last: Parsed | None) -> int:
        """Large batches are quicker, but a daemon must spare memory, and many hosts cost most."""
        if not self.at.more_may_come:
            return CHUNK_SIZE
        familiar = last and all(last.alerts[end].n_unique() <= _FEW_HOSTS for end in ("src_ip", "dst_ip"))
        return max(CHUNK_SIZE * (5 if familiar else 2) // 8, fingerprint.HEAD_SIZE)

    def _has_changed(self, match: Match, data: bytes) -> bool:
        """Whether the file was replaced. Asked after the read, so that no byte from beyond that is taken."""
        if self._file.content().edges(match.position) != match.edges:
            return True
        return bool(data) and match.position == 0 and self.at.head(data) != match.generation.row.head

    def _must_wait_for_listing(self, match: Match, data: bytes) -> bool:
        """Whether first bytes may follow a rotation or a late write that the listing has not seen yet."""
        file, found, head = self._file, self.at.found, match.generation.row.head
        if not data or match.generation.begun or not self.at.more_may_come or found.is_pipe:
            return False
        count = file.put_off[1] if file.put_off[0] == head else 0
        is_newer = count == 0 and file.settles_at > found.listed_at
        if must_wait := is_newer or (count < _MOST_RELISTINGS and found.is_out_of_date()):
            file.put_off = head, count + 1
        return must_wait

    def _ending(self) -> Ending:
        # An older file's last record must not wait, or it would be stored after the next file's first.
        is_final = not self.at.more_may_come or not self.at.is_newest
        return Ending.QUIET if self._settled or is_final else Ending.OPEN

    def _consume(self, match: Match, data: bytes, ending: Ending) -> Read | None:
        """Parse the bytes at a match, and move past their whole records. None if there are none."""
        if not data:
            return None
        if not match.generation.begun and (cut := joining.find_cut(self.at, data)):
            read = joining.join(self.at, cut, data, ending)
        else:
            read = Read(self._parse(match, data, ending), ())
        if read is None or not read.parsed.consumed:
            return None
        return self._advance(match, data[: read.parsed.consumed], read)

    def _parse(self, match: Match, data: bytes, ending: Ending) -> Parsed:
        at, generation, content = self.at, match.generation, self._file.content()
        chunk = at.chunk(data, match.position, ending)
        parse = cache(partial(unfinished.parse, at.parser, content, chunk, generation.state))
        is_unproven = not generation.begun and at.found.choice < Choice.NAMED and not at.stored.has_history
        # A short file's own alerts show what it is, which spares thousands of them a second parse.
        if is_unproven and (len(data) > sniffing.SAMPLE_SIZE or not parse().alerts.height):
            sniffing.check_is_log(at.parser, content, self.stamp.size, self._file.modified)
        if match.position < self._file.known:
            return unfinished.beyond(self._file.known, at.parser, chunk, generation.state, parse())
        return parse()

    def _advance(self, match: Match, data: bytes, read: Read) -> Read:
        generation = match.generation
        advance = self.at.ledger.extend(generation, data, read.parsed.state)
        self._file.move_to(generation, generation.length, self._file.content().extend(match.edges, data))
        return Read(read.parsed, (*read.advances, advance))

    def _give_up(self, match: Match, remnant: bytes) -> Read:
        """Keep an incomplete last record as a reject, without reading past it."""
        chunk = self.at.chunk(remnant, match.position, Ending.CLOSED)
        parsed = unfinished.parse(self.at.parser, self._file.content(), chunk, match.generation.state)
        if parsed.record_count:
            return self._advance(match, remnant, Read(parsed, ()))
        advance = self.at.ledger.pass_over(match.generation, remnant, joined=False)
        self._file.move_to(match.generation, match.position, match.edges)
        return Read(parsed, (advance,))

    def _is_done_with(self, generation: Generation, remnant: bytes) -> bool:
        """Whether a remnant is settled. Unless surely joined, it is not while the rest of it may come."""
        if not generation.has_dealt_with(remnant):
            return False
        hopeless = not self.at.more_may_come or self.at.rotation.is_closed(self._file)
        return generation.was_surely_joined or (
            hopeless and not joining.goes_on_in_next_file(self.at, remnant)
        )

    def _is_worth_saving(self) -> bool:
        """Whether storing the file's place would spare the next start from reading it."""
        file, (place, was_finished) = self._file, self._stored
        if file.place is None:
            return False
        if was_finished and place == file.place and file.content().compressed:
            # Each rotation renames every gzip file, and their edges alone show that they are done.
            return False
        if place != file.place or file.covered < self.stamp.size:
            return True
        return file.is_finished and self._settled and not self.at.is_newest

    def _note(self, message: str, *, fatal: bool) -> None:
        self._file.problem = Problem(printable(self._file.path), message, fatal)
