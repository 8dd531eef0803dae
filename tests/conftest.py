import os

import pytest

from tests.support import postgres
from tests.support.site import Site


@pytest.fixture(scope="session")
def postgres_server():
    if postgres.find_programs() is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL's server is not installed")
    with postgres.Server() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def location(request, tmp_path):
    """Where to create a database, once for each kind."""
    if request.param == "sqlite":
        return str(tmp_path / "alerts.db")
    return request.getfixturevalue("postgres_server").create_database()


@pytest.fixture(autouse=True)
def _private_settings(monkeypatch, tmp_path):
    """Keep tests away from the configuration and database of whoever runs them."""
    monkeypatch.setenv("ALERTSIEVE_CONFIG", os.devnull)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data-home"))
    monkeypatch.delenv("ALERTSIEVE_DB", raising=False)


@pytest.fixture
def site(location, tmp_path):
    """A site on each kind of database."""
    return Site(location, tmp_path)


@pytest.fixture
def sqlite_site(tmp_path):
    """For behaviour in which the database plays no part."""
    return Site(str(tmp_path / "alerts.db"), tmp_path)
