"""An id that may have been forwarded never goes to another alert or group."""

import shutil
import subprocess
from pathlib import Path

import pytest

from tests.support import postgres
from tests.support.site import Site, steady

IDS = "SELECT id, group_id FROM alerts WHERE sid = {}"


def lose_some(site):
    """Store alerts that the backup lacks and whose log is gone, and give their ids."""
    site.ingest(steady(3, start=600, sid=2))
    site.log.unlink()
    return site.sql(IDS.format(2))


def assert_ids_go_on(site, lost):
    site.ingest(steady(3, start=1200, sid=3))
    new = site.sql(IDS.format(3))
    assert all(min(row[place] for row in new) > max(row[place] for row in lost) for place in (0, 1))
    assert site.json("label", "--sid", 1, "--sid", 3, "--dst-port", 80, "--as", "fp", "--yes")["alerts"] == 6
    site.ingest(steady(1, start=1800, sid=3))
    assert max(site.sql(IDS.format(3)))[0] == max(new)[0] + 1
    return new


@pytest.mark.parametrize("fate", ["whole", "ruined", "deleted", "started afresh", "copied over"])
def test_after_a_sqlite_backup_is_put_back(sqlite_site, tmp_path, fate):
    site, database = sqlite_site, Path(sqlite_site.location)
    site.ingest(steady(3, sid=1))
    site.run("backup", copy := tmp_path / "copy.db")
    lost = lose_some(site)
    if fate != "whole":
        database.unlink()
    if fate == "ruined":
        database.write_bytes(b"ruin" * 999)
    if fate == "started afresh":
        site.ingest(steady(1, sid=9))
        site.log.unlink()
    if fate == "copied over":
        shutil.copy(copy, database)
    else:
        site.run("restore", copy, "--yes")
    new = assert_ids_go_on(site, lost)
    assert (new[0] == (7, 3)) == (fate == "whole")


def test_after_a_postgresql_dump_is_loaded(postgres_server, tmp_path):
    site, programs = Site(postgres_server.create_database(), tmp_path), postgres.find_programs()
    site.ingest(steady(3, sid=1))
    dump = subprocess.check_output([programs / "pg_dump", "-Fc", site.location])
    lost = lose_some(site)
    assert lost[0] == (4, 2)
    subprocess.run([programs / "pg_restore", "--clean", "-d", site.location], input=dump, check=True)
    assert_ids_go_on(site, lost)


@pytest.mark.parametrize("is_backup", [False, True])
def test_a_move_leaves_out_ids_only_if_it_starts_from_a_backup(sqlite_site, postgres_server, is_backup):
    sqlite_site.ingest(steady(3, sid=1))
    sqlite_site.run("backup", copy := sqlite_site.folder / "copy.db")
    moved = Site(postgres_server.create_database(), sqlite_site.folder)
    (Site(str(copy), sqlite_site.folder) if is_backup else sqlite_site).run("move", moved.location)
    moved.ingest(steady(1, start=600, sid=2))
    assert (moved.sql(IDS.format(2)) == [(4, 2)]) != is_backup
