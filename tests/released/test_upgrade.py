"""Bringing a release's database up to date."""

import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing

import psycopg
import pytest

from alertsieve_db.admin import upgrading
from alertsieve_db.backends.base import daemon_lock, stream_lock
from alertsieve_db.database import Database
from alertsieve_db.schema import revisions
from tests.support.site import Site, line, steady

REVISION = f"SELECT version_num FROM {revisions.VERSION_TABLE}"
HOUR = 3600
LATER_REVISION = """
import sqlalchemy as sa
from alembic import op
from alertsieve_db.schema import views

revision, down_revision = "9000", "{}"

def upgrade():
    if op.get_bind().dialect.name == "postgresql":
        views.drop_all(op.get_bind())
    with op.batch_alter_table("signatures") as table:
        table.alter_column("priority", type_=sa.Integer())
"""


def group(site, sid):
    (found,) = site.json("queue", "--sid", sid)
    return found


def test_old_alerts_get_the_causes_that_explain_used_to_work_out(released):
    # The sample has no alert with the other two causes, so two of the training alerts stand in.
    unknown, stopped, known = 3702, 1, 2
    for alert, decision in ((stopped, 11), (known, 12)):
        released.directly(
            f"UPDATE alert_rows SET decision = {decision}, model_id = 9, score = 0 WHERE id = {alert}"
        )
    assert "no alert of this signature" in released.run("explain", unknown)
    assert "the audit sample had stopped that model" in released.run("explain", stopped)
    assert "at such a rate" in released.run("explain", known)


def test_released_alerts_that_had_left_the_queue_unseen_come_back(released):
    assert (group(released, 3002)["open_count"], group(released, 3003)["open_count"]) == (188 + 10, 3)
    assert "released" in group(released, 3002)["why"]
    released.run("label", "--sid", 3002, "--as", "fp", "--yes")
    assert released.json("queue", "--sid", 3002) == []


def test_a_burst_that_one_label_had_made_usual_is_no_longer(released):
    released.run("ingest", released.log)
    verdicts = released.ingest(steady(200, start=40 * HOUR, every=0.1, sid=3002))
    assert 0 < verdicts.count(("suppress", "label")) < 25


def test_alerts_that_retention_had_removed_stay_closed_and_uncounted(released):
    assert group(released, 3001)["open_count"] == 1
    assert released.json("label", "--sid", 3001, "--as", "tp", "--yes")["true"] == 1
    released.run("undo")
    assert group(released, 3001)["open_count"] == 1
    assert released.sql("SELECT sid, removed_count FROM signatures WHERE removed_count > 0") == [(3001, 5)]


def test_old_models_state_no_confidence_bound(released_sqlite):
    assert not [name for name in released_sqlite.json("models", "show") if "bound" in name]
    assert "0.00% (0 of " in released_sqlite.run("models", "show")


@pytest.mark.parametrize(
    ("lock", "writer"), [(daemon_lock("sensor1", 7), "on sensor1"), (stream_lock(1), "ingest")]
)
def test_nothing_upgrades_under_an_older_writer(released, lock, writer):
    released.directly("INSERT INTO daemons (host, pid, started_at, seen_at) VALUES ('sensor1', 7, 0, 0)")
    with Database.open_as_it_is(released.location) as older:
        assert older.try_lock(lock)
        assert writer in released.fails("queue")
        assert released.directly(REVISION) == [("0001",)]
    assert revisions.REVISION in released.run("upgrade")
    assert released.directly(REVISION) == [(revisions.REVISION,)]


@pytest.mark.parametrize("command", ["status", "check"])
def test_looking_upgrades_nothing(released, command):
    assert "has schema 0001" in released.attempt(command).stdout
    assert released.directly(REVISION) == [("0001",)]


def test_a_user_who_may_not_upgrade_is_told_who_can(released):
    if released.kind == "sqlite":
        pytest.skip("SQLite has no users")
    name = f"reader_{released.location.rpartition('_')[2]}"
    with psycopg.connect(released.location) as connection:
        connection.execute(f"CREATE USER {name}; GRANT SELECT ON ALL TABLES IN SCHEMA public TO {name}")
    reader = Site(released.location.replace("postgres@", f"{name}@"), released.folder)
    assert "grants --apply" in reader.fails("queue")


def test_a_backup_can_come_before_the_upgrade_and_be_restored_after_it(released_sqlite, tmp_path):
    site = released_sqlite
    site.run("backup", copy := tmp_path / "copy.db")
    with closing(sqlite3.connect(copy)) as connection:
        assert connection.execute(REVISION).fetchall() == site.directly(REVISION) == [("0001",)]
    count = site.json("ingest", site.log)["stored"]
    (last,) = site.column("SELECT max(id) FROM alerts")
    site.run("restore", copy, "--yes")
    assert site.json("ingest", site.log)["stored"] == count
    assert site.column(f"SELECT count(*) FROM alerts WHERE id > {last}") == [count]


def test_a_revision_can_rebuild_a_table_that_views_rest_on(site, monkeypatch):
    site.ingest([line(0)])
    kinds = {"sqlite": 'CREATE VIEW "my own" AS SELECT sid FROM alerts', "postgresql": "SELECT 1"}
    with Database.open(site.location) as database, database.write() as connection:
        connection.exec_driver_sql(kinds[kind := connection.dialect.name])
    folder = shutil.copytree(upgrading.MIGRATIONS, site.folder / "migrations")
    (folder / "versions/9000.py").write_text(LATER_REVISION.format(revisions.REVISION))
    monkeypatch.setattr(upgrading, "MIGRATIONS", folder)
    monkeypatch.setattr(revisions, "REVISION", "9000")
    assert site.sql("SELECT sid, priority FROM alerts") == [(1000, 2)]
    assert kind != "sqlite" or site.column('SELECT * FROM "my own"') == [1000]


def test_a_revision_can_be_drafted_from_the_tables(tmp_path):
    folder = shutil.copytree(upgrading.MIGRATIONS, tmp_path / "migrations")
    code = f"""
import pathlib, runpy, sqlalchemy, sys
from alertsieve_db.admin import upgrading
from alertsieve_db.schema import tables
upgrading.MIGRATIONS, sys.argv[1:] = pathlib.Path({str(folder)!r}), ["Name the owner"]
tables.sensors.append_column(sqlalchemy.Column("owner", sqlalchemy.Text))
runpy.run_path(str(upgrading.MIGRATIONS / "new.py"), run_name="__main__")"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
    (draft,) = folder.glob("versions/*name_the_owner.py")
    assert draft.read_text().count("_op.") == draft.read_text().count("add_column(sa.Column('owner'") == 1


def test_the_labels_of_a_release_teach_patterns(released):
    released.configure()
    released.run("ingest", released.log)
    assert released.column("SELECT count(*) FROM alerts WHERE reason = 'pattern'")[0] > 10
    assert released.column("""
        SELECT count(*) FROM group_labels
        WHERE family IS NULL OR (true_count > 0) <> (true_action IS NOT NULL)
            OR (false_count > 0) <> (false_action IS NOT NULL)""") == [0]
