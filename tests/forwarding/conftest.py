import logging

import pytest

from alertsieve.forwarding import forwarder
from alertsieve.forwarding.sinks import syslog


@pytest.fixture(autouse=True)
def _brisk_forwarding(monkeypatch):
    monkeypatch.setattr(forwarder, "POLL_SECONDS", 0.1)
    monkeypatch.setattr(forwarder, "LONGEST_RETRY_SECONDS", 0.25)
    monkeypatch.setattr(syslog._Syslog, "lingers", 0.1)


@pytest.fixture
def logged(caplog, monkeypatch):
    """The forwarder's log, wherever a command has pointed logging."""
    monkeypatch.setattr(forwarder.log, "handlers", [caplog.handler])
    monkeypatch.setattr(forwarder.log, "propagate", False)
    caplog.set_level(logging.INFO, forwarder.log.name)
    return caplog
