"""The process in which the daemon trains. It gives way to the sensor for both CPU and memory."""

import os
import resource
import sys
import threading
from contextlib import suppress
from pathlib import Path

from alertsieve.service.process_tuning import THREAD_VARIABLES


def _give_way() -> None:
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, "1"))
    os.nice(19)
    if sys.platform == "linux":
        with suppress(OSError):
            Path("/proc/self/oom_score_adj").write_text("1000")
        with suppress(OSError):
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))


def _end_with_parent() -> None:
    os.read(sys.stdin.fileno(), 1)
    os._exit(1)


def main() -> None:
    # Before any library starts threads, which would keep the old priority.
    _give_way()
    if not (given := sys.stdin.buffer.readline()):
        return
    threading.Thread(target=_end_with_parent, daemon=True).start()

    import msgspec

    from alertsieve.errors import UserError
    from alertsieve.service.retraining import Order, is_due
    from alertsieve_db.database import Database
    from alertsieve_db.errors import StoreError
    from alertsieve_db.queries.models import TRAINER_LOCK

    order = msgspec.json.decode(given, type=Order)
    limit = order.settings.memory_limit_mb << 20
    with suppress(ValueError):  # The limit is lower already.
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
    try:
        with Database.open(order.location, create=False) as database:
            if database.try_lock(TRAINER_LOCK) and is_due(database, order.settings):
                from alertsieve.training.trainer import train

                print(
                    train(database, order.settings, who="schedule", home_networks=order.home_networks).summary
                )
    except MemoryError:
        sys.exit(f"it needs more than training.memory_limit_mb, which is {order.settings.memory_limit_mb}")
    except (UserError, StoreError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
