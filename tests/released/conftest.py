import json
import lzma
import re
import socket
import sqlite3
import subprocess
from contextlib import closing
from pathlib import Path

import psycopg
import pytest

from tests.released.write import LOG
from tests.support import postgres
from tests.support.site import Site

SAMPLES = Path(__file__).parent / "0001"


def sample(name):
    return lzma.decompress((SAMPLES / f"{name}.xz").read_bytes())


class ReleasedSite(Site):
    """A database that a release wrote, and its log, to which the sensor has since added."""

    def __init__(self, location, folder):
        super().__init__(location, folder)
        self.kind = "postgresql" if "://" in location else "sqlite"
        self.expected = json.loads(sample("expected.json"))
        self.configure("audit_share = 0.02\npatterns = false")
        self.log.write_bytes(sample(LOG.name))
        if self.kind == "sqlite":
            Path(location).write_bytes(sample("sqlite.db"))
        else:
            # An older psql does not know these guards.
            dump = re.sub(rb"(?m)^\\(un)?restrict .*$", b"", sample("postgresql.sql"))
            psql = [postgres.find_programs() / "psql", "-Xq", "-v", "ON_ERROR_STOP=1", location]
            subprocess.run(psql, input=dump, check=True, stdout=subprocess.DEVNULL)
        self.directly(
            f"UPDATE sources SET host = '{socket.gethostname()}', name = '{self.log}', path = '{self.log}'"
        )

    def directly(self, statement):
        """Run SQL without alertsieve, which would upgrade the database."""
        connect = sqlite3.connect if self.kind == "sqlite" else psycopg.connect
        with closing(connect(self.location)) as connection, connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None


@pytest.fixture
def released(location, tmp_path):
    return ReleasedSite(location, tmp_path)


@pytest.fixture
def released_sqlite(tmp_path):
    return ReleasedSite(str(tmp_path / "alerts.db"), tmp_path)
