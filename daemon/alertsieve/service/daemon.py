"""The daemon's main thread: signals, reloading and systemd's watchdog.

The work runs in another thread, so that a call stuck in the database can delay none of these.
"""

import logging
import os
import queue
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace

from alertsieve.errors import UserError
from alertsieve.service import notify
from alertsieve.service.monitoring import Monitoring
from alertsieve.service.worker import Plan, Worker

log = logging.getLogger(__name__)

STOP_SECONDS = 1.5


def run(make_plan: Callable[[], Plan]) -> None:
    """Follow until SIGTERM or SIGINT, which end the process. SIGHUP makes the plan again."""
    # Unlike the other queues and events, this one is safe in a signal handler.
    signals: queue.SimpleQueue[int] = queue.SimpleQueue()
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        signal.signal(number, lambda received, _: signals.put(received))
    worker = Worker(make_plan())
    monitoring = Monitoring(worker)
    monitoring.reconfigure(worker.plan.config.metrics)
    working = ThreadPoolExecutor(1, "follow").submit(worker.run)
    working.add_done_callback(lambda _: signals.put(signal.SIGTERM))

    while _next_signal(signals, worker) == signal.SIGHUP:
        _reload(make_plan, worker, monitoring)

    notify.send(stopping=1)
    if not working.done():
        worker.stop()
    if wait([working], STOP_SECONDS).done:
        working.result()
        log.info("stopped after storing %d alerts", worker.stored.alerts)
    else:
        log.info("stopping in the middle of a batch, which will be read again")
    # Python would wait for every thread that is still inside a call to the database.
    os._exit(0)


def _next_signal(signals: "queue.SimpleQueue[int]", worker: Worker) -> int:
    """Wait for one, and meanwhile tell systemd of the worker's signs of life."""
    limit = notify.watchdog_seconds()
    while True:
        if worker.is_stuck:
            log.error("no step has finished for a long time")
        elif limit:
            notify.send(watchdog=1)
        # Never for long: a signal that another thread receives is handled only when this one wakes.
        with suppress(queue.Empty):
            return signals.get(timeout=min((limit or 4) / 4, 1))


def _reload(make_plan: Callable[[], Plan], worker: Worker, monitoring: Monitoring) -> None:
    notify.reloading()
    try:
        plan = make_plan()
        monitoring.reconfigure(plan.config.metrics)
    except (UserError, OSError) as error:
        log.error("keeping the previous configuration: %s", error)
    else:
        if plan.location != worker.plan.location:
            log.warning("the database changes only with a restart")
            plan = replace(plan, location=worker.plan.location)
        worker.reconfigure(plan)
        log.info("reloaded the configuration")
    notify.send(ready=1)
