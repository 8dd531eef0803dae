"""Running a forwarder beside a site."""

import json
import time
from contextlib import contextmanager

from alertsieve.config.outputs import Output
from alertsieve.forwarding.forwarder import Forwarder, backlog
from alertsieve_db.database import Database


def eventually(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)


class Running(Forwarder):
    def waiting(self):
        with self._database.read() as connection:
            return backlog(connection, self.output)

    def drain(self):
        self.wake()
        eventually(lambda: self.waiting() == 0)


@contextmanager
def forwarding(site, to, **settings):
    with Database.open(site.location) as database:
        forwarder = Running(database, Output(name="siem", to=str(to), **settings))
        forwarder.start()
        try:
            yield forwarder
        finally:
            forwarder.stop()
            forwarder.join(60)


def triaged(path):
    """What the whole lines of an EVE file say under `alertsieve`."""
    lines = path.read_text().split("\n")[:-1] if path.exists() else []
    return [json.loads(text)["alertsieve"] for text in lines]


def ids(path):
    return [event["id"] for event in triaged(path)]
