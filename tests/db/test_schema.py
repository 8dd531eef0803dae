import hashlib
import re
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from alertsieve.config.settings import Config
from alertsieve.pipeline.pipeline import Pipeline
from alertsieve_db.admin import upgrading
from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError, Unavailable
from alertsieve_db.schema import revisions
from alertsieve_db.schema.expressions import DIALECTS
from alertsieve_db.schema.tables import metadata
from alertsieve_db.schema.views import VIEWS, definition
from tests.support.postgres import free_port
from tests.support.site import line


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_the_migrations_build_the_tables_that_the_code_uses(location):
    with Database.open(location) as database, database.read() as connection:
        assert (
            ScriptDirectory.from_config(upgrading.alembic_config(connection)).get_current_head()
            == revisions.REVISION
        )
        context = MigrationContext.configure(connection, opts={"version_table": revisions.VERSION_TABLE})
        assert compare_metadata(context, metadata) == []


def test_a_database_from_a_newer_version_is_refused(site):
    with Database.open(site.location) as database, database.write() as connection:
        connection.exec_driver_sql(f"UPDATE {revisions.VERSION_TABLE} SET version_num = '9999'")
    assert "newer alertsieve" in site.fails("models")


def test_a_writer_stops_if_the_database_is_upgraded_under_it(site):
    site.ingest([line(0)])
    with Database.open(site.location) as database, closing(Pipeline(database, Config())) as pipeline:
        with database.write() as connection:
            connection.exec_driver_sql(f"UPDATE {revisions.VERSION_TABLE} SET version_num = '9999'")
        with pytest.raises(StoreError, match="newer alertsieve"):
            pipeline.refresh()


def test_the_views_change_only_with_a_revision():
    """Existing databases get new views only when they are migrated. After adding a revision, mend this."""
    text = " ".join(definition(name, sql) for name in VIEWS for sql in DIALECTS.values())
    # SQLAlchemy's versions differ in their brackets and spaces.
    words = " ".join(re.findall(r"[^\s()]+", text))
    assert (revisions.REVISION, hashlib.sha256(words.encode()).hexdigest()[:12]) == ("0004", "e9e1483e2604")


def test_processes_that_start_together_migrate_once(location):
    code = "import sys; from alertsieve_db.database import Database; Database.open(sys.argv[1]).close()"
    starting = [subprocess.Popen([sys.executable, "-c", code, location]) for _ in range(3)]
    assert [process.wait() for process in starting] == [0, 0, 0]


def test_reading_never_creates_a_database(site):
    assert "`ingest` or `run` creates one" in site.fails("models")
    assert not list(site.folder.glob("*.db*"))


def test_a_new_sqlite_file_is_private_and_in_wal_mode(tmp_path):
    Database.open(str(tmp_path / "a.db")).close()
    assert not (tmp_path / "a.db").stat().st_mode & stat.S_IRWXO
    with closing(sqlite3.connect(tmp_path / "a.db")) as connection:
        assert connection.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_a_file_that_is_no_database_is_named_and_left_alone(tmp_path):
    (log := tmp_path / "alert").write_text(line(0) * 10)
    with pytest.raises(StoreError, match="not a database"):
        Database.open(str(log))
    assert log.read_text() == line(0) * 10


@pytest.mark.parametrize("password", ["hunter2", "hun@ter2", "hun/ter2", "hun%ter2"])
def test_errors_never_show_the_password(password):
    with pytest.raises(StoreError) as failure:
        Database.open(f"postgresql://ids:{password}@127.0.0.1:{free_port()}/alerts")
    assert "ter2" not in str(failure.value)
    assert isinstance(failure.value, Unavailable) == (password == "hunter2")


def test_a_lock_keeps_others_out_until_it_is_given_up(location):
    with Database.open(location) as first, Database.open(location) as second:
        assert (first.try_lock("a"), second.try_lock("a"), second.try_lock("b")) == (True, False, True)
        first.unlock("a")
        assert second.try_lock("a")


def test_the_alerts_view_gives_back_what_was_read(site):
    hostile = "a'b\"c\\N,\\.{}%s;--é"
    site.ingest([line(0.000007).replace("Rule 1000", hostile).replace(":1000:", ":4000000000:")])
    ((time, *rest),) = site.sql(
        "SELECT time, id, sensor, gid, sid, rev, signature, classification, priority, protocol,"
        " src_ip, src_port, dst_ip, dst_port, length,"
        " verdict, score, reason, model_id, label, extra FROM alerts"
    )
    assert str(time) in {"2026-03-14T00:00:00.000007Z", "2026-03-14 00:00:00.000007+00:00"}
    assert rest[:10] == [1, "edge", 1, 4000000000, 1, hostile, None, 2, "TCP", "10.0.0.1"]
    assert rest[10:] == [40000, "10.0.0.2", 80, None, "review", None, "no-model", None, None, None]


def test_no_statement_needs_a_newer_sqlite_than_rhel_9_has(sqlite_site, monkeypatch):
    statements, connect = [], sqlite3.dbapi2.connect

    def traced(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.set_trace_callback(statements.append)
        return connection

    # SQLAlchemy goes by this in choosing its own syntax.
    monkeypatch.setattr(sqlite3.dbapi2, "sqlite_version_info", (3, 34, 1))
    monkeypatch.setattr(sqlite3.dbapi2, "connect", traced)
    sqlite_site.ingest([line(0)])
    for command in ("label 1 --as fp", "tune --min-alerts 1", "queue", "report", "undo"):
        sqlite_site.run(*command.split())
    assert any("INSERT INTO sources" in statement for statement in statements)
    newer = r"RETURNING|MATERIALIZED|DROP COLUMN|->|unixepoch\(|(RIGHT|FULL)( OUTER)? JOIN|DISTINCT FROM"
    assert not [statement for statement in statements if re.search(newer, statement)]
