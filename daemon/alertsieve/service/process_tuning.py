"""Keeping the libraries from taking more of the sensor's CPU and memory than the work needs."""

import atexit
import ctypes
import gc
import os
import platform
import signal

THREAD_VARIABLES = ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "POLARS_MAX_THREADS")
# From malloc.h.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8


def before_imports(command: str) -> None:
    # Batches make few cycles, and a quarter of start-up would go on scanning the libraries' objects.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    if command in ("run", "ingest"):
        # The path's own two threads are quicker without pools under them, whose idle workers spin.
        for name in THREAD_VARIABLES:
            os.environ.setdefault(name, "1")
    if command == "run":
        # While the imports take their second, there is nothing to finish or to reload.
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: os._exit(0))
        _spare_memory()


def _spare_memory() -> None:
    """Give back the memory of batches that are gone."""
    os.environ.setdefault("_RJEM_MALLOC_CONF", "narenas:1,dirty_decay_ms:100,muzzy_decay_ms:0")
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        # Otherwise each thread gets an arena that stays as large as its largest batch.
        mallopt(_M_ARENA_MAX, 1)
        # Left alone these rise, and large arrays then break up a heap that cannot shrink.
        mallopt(_M_MMAP_THRESHOLD, 1 << 20)
        mallopt(_M_TRIM_THRESHOLD, 8 << 20)


def give_back() -> None:
    """Free what a backlog has left behind. It takes tens of milliseconds."""
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
