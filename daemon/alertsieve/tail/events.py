"""Sleeping until a file may have changed."""

import os
import select
from collections.abc import Callable, Collection, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING

from watchdog.events import (
    FileCreatedEvent,
    FileDeletedEvent,
    FileModifiedEvent,
    FileMovedEvent,
    FileSystemEvent,
    FileSystemEventHandler,
)
from watchdog.observers import Observer

if TYPE_CHECKING:
    from watchdog.observers.api import ObservedWatch

# Each takes an inotify instance, of which a user has 128 by default. Any others are only polled.
_MOST_FOLDERS = 32
_MOST_PATHS = 1024
# Not opening or closing, or the reader would wake itself.
_EVENTS: list[type[FileSystemEvent]] = [FileCreatedEvent, FileDeletedEvent, FileModifiedEvent, FileMovedEvent]


class FileEvents(FileSystemEventHandler):
    """Shortens the wait when a file is written to. Events can be lost, so the reader polls as well."""

    def __init__(self, is_of_interest: Callable[[str], bool]) -> None:
        self._is_of_interest = is_of_interest
        # Writing to a pipe is the one way to end a wait that is safe in a signal handler.
        self._alarm, self._bell = os.pipe()
        os.set_blocking(self._alarm, False)
        os.set_blocking(self._bell, False)
        self._closed = False
        self._paths: set[str] = set()
        self._watched: dict[tuple[str, int], ObservedWatch] = {}
        self._observer = Observer()
        self._observer.start()

    def watch(self, folders: Collection[str]) -> None:
        """Watch these folders, the most important first, and no others."""
        wanted = []
        for folder in list(folders)[:_MOST_FOLDERS]:
            with suppress(OSError):
                # A folder that was removed and made again needs a new watch.
                wanted.append((folder, os.stat(folder).st_ino))  # noqa: PTH116
        alive = {emitter.watch for emitter in self._observer.emitters if emitter.is_alive()}
        for key, watch in list(self._watched.items()):
            if key not in wanted or watch not in alive:
                with suppress(KeyError, OSError):
                    self._observer.unschedule(self._watched.pop(key))
        for key in wanted:
            if key not in self._watched:
                with suppress(OSError):
                    self._watched[key] = self._observer.schedule(self, key[0], event_filter=_EVENTS)

    def on_any_event(self, event: FileSystemEvent) -> None:
        path = os.fsdecode(event.dest_path or event.src_path)
        if not isinstance(event, FileModifiedEvent) or self._is_of_interest(path):
            if len(self._paths) < _MOST_PATHS:
                self._paths.add(path)
            self.wake()

    def take_paths(self) -> set[str]:
        paths, self._paths = self._paths, set()
        return paths.copy()

    def wake(self) -> None:
        if not self._closed:
            with suppress(OSError):
                os.write(self._bell, b"!")

    def wait(self, timeout: float, inputs: Iterable[int]) -> None:
        poll = select.poll()
        for descriptor in (self._alarm, *inputs):
            poll.register(descriptor, select.POLLIN)
        poll.poll(1000 * max(0.0, timeout))
        with suppress(BlockingIOError):
            os.read(self._alarm, 1 << 16)

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._observer.stop()
            self._observer.join()
            os.close(self._alarm)
            os.close(self._bell)
