import json
from datetime import datetime

import numpy as np
import pytest
from sqlalchemy import inspect

from alertsieve_db.admin import moving
from alertsieve_db.database import Database
from alertsieve_db.schema.revisions import VERSION_TABLE
from alertsieve_db.schema.tables import metadata
from tests.support.site import Site, line, next_day, steady


def alerts(site):
    """The view, without the differences in how the two databases spell a value."""
    with Database.open(site.location) as database, database.read() as connection:
        rows = [
            dict(row) for row in connection.exec_driver_sql("SELECT * FROM alerts ORDER BY id").mappings()
        ]
    for row in rows:
        row["time"] = datetime.fromisoformat(str(row["time"]))
        row["extra"] = json.loads(row["extra"]) if isinstance(row["extra"], str) else row["extra"]
        row["score"] = row["score"] and np.float32(row["score"])
    return rows


@pytest.fixture
def target(postgres_server, tmp_path):
    return Site(postgres_server.create_database(), tmp_path)


def test_a_moved_database_is_the_same_and_goes_on(sqlite_site, target, monkeypatch):
    monkeypatch.setattr(moving, "_ROWS_AT_A_TIME", 100)
    old = sqlite_site
    old.learn()
    old.run("mute", "--signature", "7", "--reason", 'a "quoted"\\ reason', "--for", "1d")
    old.ingest(next_day()[:400])
    old.run("release", old.column("SELECT min(id) FROM alerts WHERE verdict = 'suppress'")[0], "--yes")

    old.run("move", target.location)
    moved = alerts(target)
    assert moved == alerts(old)
    assert target.json("ingest", target.log)["stored"] == 0
    verdicts = old.ingest(next_day()[400:600])
    assert target.json("ingest", target.log)["stored"] == 200
    assert target.sql(f"SELECT verdict, reason FROM alerts WHERE id > {len(moved)} ORDER BY id") == verdicts
    target.run("label", 1, "--as", "true-positive")
    assert "already holds data" in old.fails("move", target.location)


def test_the_ids_of_removed_alerts_are_not_given_again(sqlite_site, target):
    sqlite_site.ingest(steady(5))
    sqlite_site.run("prune", "--keep", "1s", "--yes")
    sqlite_site.run("move", target.location)
    target.ingest([line(999)])
    assert target.sql("SELECT id, group_id FROM alerts") == [(6, 2)]


def test_every_table_is_known_to_moving_and_grants(tmp_path):
    with Database.open(str(tmp_path / "a.db")) as database, database.read() as connection:
        assert set(inspect(connection).get_table_names()) == {VERSION_TABLE, *metadata.tables}
