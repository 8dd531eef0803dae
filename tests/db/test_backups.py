import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

from alertsieve.config.loading import load_config
from alertsieve.pipeline.sources import watches
from alertsieve.service.follower import Follower
from alertsieve_db.database import Database
from tests.support.running import until
from tests.support.site import Site, steady

EVERYTHING = "SELECT * FROM alerts ORDER BY id"


def test_a_backup_taken_under_load_restores_whole(sqlite_site, tmp_path):
    site, copy, done = sqlite_site, tmp_path / "copy.db", threading.Event()
    config = load_config(site.config)

    def write():
        second = 0
        while not done.wait(0.002):
            site.append(steady(20, start=(second := second + 20), every=1))

    with Database.open(site.location) as database:
        follower = Follower(database, watches(config, [str(site.log)]), config)
        threads = [threading.Thread(target=work) for work in (write, follower.run)]
        for thread in threads:
            thread.start()
        try:
            until(lambda: follower.stored.alerts > 500)
            site.run("backup", copy)
            assert "in use" in site.fails("restore", copy, "--yes")
        finally:
            done.set()
            follower.stop()
            for thread in threads:
                thread.join()
    site.run("ingest", site.log)
    whole = site.sql(EVERYTHING)
    assert copy.stat().st_mode & 0o077 == 0

    site.run("restore", copy, "--yes")
    restored = site.sql(EVERYTHING)
    assert len(restored) > 500
    assert restored == whole[: len(restored)]
    assert site.column("SELECT sum(alert_count) FROM daily_totals") == [len(restored)]
    site.run("ingest", site.log)
    assert [row[1:] for row in site.sql(EVERYTHING)] == [row[1:] for row in whole]
    (aside,) = tmp_path.glob("alerts.db.replaced-*[0-9]")
    assert Site(str(aside), tmp_path).sql(EVERYTHING) == whole


def test_a_backup_replaces_nothing_by_accident(sqlite_site, tmp_path):
    sqlite_site.ingest(steady(1))
    assert "--force" in sqlite_site.fails("backup", sqlite_site.log)
    assert "database itself" in sqlite_site.fails("backup", sqlite_site.location, "--force")
    assert "database itself" in sqlite_site.fails("restore", sqlite_site.location, "--yes")


@pytest.mark.parametrize("damage", ["cut short", "not a database", "another program's"])
def test_a_bad_backup_is_refused(sqlite_site, tmp_path, damage):
    sqlite_site.ingest(steady(3))
    sqlite_site.run("backup", copy := tmp_path / "copy.db")
    copy.write_bytes(
        {"cut short": copy.read_bytes()[:-8192], "not a database": b"text" * 99}.get(damage, b"")
    )
    if not copy.stat().st_size:
        with closing(sqlite3.connect(copy)) as other:
            other.execute("CREATE TABLE other (a)")
    assert str(copy) in sqlite_site.fails("restore", copy, "--yes")
    assert len(sqlite_site.sql(EVERYTHING)) == 3


def test_a_ruined_database_can_be_restored(sqlite_site, tmp_path):
    sqlite_site.ingest(steady(3))
    sqlite_site.run("backup", copy := tmp_path / "copy.db")
    Path(sqlite_site.location).write_bytes(b"ruin" * 999)
    sqlite_site.run("restore", copy, "--yes")
    assert len(sqlite_site.sql(EVERYTHING)) == 3
