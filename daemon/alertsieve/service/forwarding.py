"""The running outputs, kept in step with the configuration."""

import time
from collections.abc import Sequence

from alertsieve.config.outputs import Output
from alertsieve.forwarding.forwarder import Forwarder
from alertsieve_db.database import Database

FINISH_SECONDS = 0.7


class Forwarding:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._running: list[Forwarder] = []

    def reconfigure(self, outputs: Sequence[Output]) -> None:
        """Stop those that have gone or changed, and start the new. After a failure, call it again."""
        for forwarder in list(self._running):
            if forwarder.output not in outputs:
                forwarder.stop()
                self._running.remove(forwarder)
        for output in outputs:
            if all(output != forwarder.output for forwarder in self._running):
                forwarder = Forwarder(self._database, output)
                forwarder.start()
                self._running.append(forwarder)

    def wake(self) -> None:
        for forwarder in self._running:
            forwarder.wake()

    def trouble(self) -> str | None:
        failing = [each for each in list(self._running) if each.problem]
        return "; ".join(f"output {each.output.name} is failing: {each.problem}" for each in failing) or None

    def close(self) -> None:
        running, deadline = list(self._running), time.monotonic() + FINISH_SECONDS
        self.reconfigure(())
        for forwarder in running:
            forwarder.join(max(deadline - time.monotonic(), 0))
