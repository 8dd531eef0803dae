import uuid

import psycopg
import pytest

from alertsieve_db.errors import StoreError
from alertsieve_db.schema.views import VIEWS
from tests.support.noise import DAY, knock, newest, released
from tests.support.running import Daemon, stored, until
from tests.support.site import Site, history, next_day, steady


@pytest.fixture
def as_role(postgres_server, tmp_path):
    url = postgres_server.create_database()
    owner = Site(url, tmp_path)
    owner.run("grants", "--apply")

    def site_for(*roles):
        user = f"user_{uuid.uuid4().hex}"
        with psycopg.connect(url) as connection:
            connection.execute(owner.run("grants"))
            connection.execute(
                f"CREATE USER {user} IN ROLE {', '.join(f'alertsieve_{role}' for role in roles)}"
            )
        return Site(url.replace("postgres@", f"{user}@"), tmp_path)

    return site_for


def refused(site, *statements):
    for statement in statements:
        with pytest.raises(StoreError, match="permission denied"):
            site.sql(statement)


def test_each_role_can_do_its_work(as_role):
    sensor, analyst, reporting = map(as_role, ("sensor", "analyst", "reporting"))
    sensor.ingest(history())
    analyst.label_newest([alert.attack_type for alert in history()])
    assert sensor.json("train")["outcome"] == "promoted"
    analyst.run("mute", "--signature", "1000003", "--reason", "ours", "--for", "1d")

    sensor.configure(more='[[output]]\nname = "siem"\nto = "sent.json"')
    with Daemon(sensor.arguments("run", sensor.log)) as daemon:
        sensor.append(next_day())
        until(lambda: stored(sensor) == len(history()) + len(next_day()))
        until(lambda: (found := sensor.json("status"))["daemons"] and found["backlog"] == {"siem": 0})
        daemon.stop()
        assert "denied" not in daemon.log
    sensor.run("check", sensor.log)

    # The sensor releases in hindsight, and learns the patterns again when what is inside changes.
    sensor.config.write_text(f'home_networks = "10.0.0.0/8"\n{sensor.config.read_text()}')
    sensor.ingest([knock(3 * DAY + host, host) for host in range(3)])
    analyst.label_newest([None] * 3)
    sensor.ingest([knock(4 * DAY, 50), knock(4 * DAY, 50, sid=666)])
    assert released(sensor)[-1] == newest(sensor) - 1
    analyst.run("patterns", "drop", 1)

    analyst.run("release", "--signature", "1000003", "--yes")
    analyst.run("label", 1, "--as", "true-positive")
    for command in (("undo",), ("unmute", 1), ("suppression", "off"), ("models", "rollback"), ("status",)):
        analyst.run(*command)
    assert "Removed 0 alerts" not in as_role("sensor", "upkeep").run("prune", "--keep", "1s", "--yes")

    for view in VIEWS:
        assert reporting.column(f"SELECT count(*) FROM {view}")[0]
    assert reporting.sql("SELECT id, signature, src_ip, verdict, label FROM alerts")


def test_no_role_can_do_more(as_role):
    sensor, analyst, reporting = map(as_role, ("sensor", "analyst", "reporting"))
    sensor.ingest(steady(2))
    assert "permission denied" in sensor.fails("label", 1, "--as", "false-positive")
    assert "needs alertsieve_sensor" in analyst.attempt("check").stdout
    for site in (sensor, analyst, reporting):
        refused(site, "DELETE FROM alert_rows", "UPDATE alert_rows SET decision = 40", "DELETE FROM actions")
    refused(reporting, "SELECT extra FROM alerts", "SELECT * FROM attachments", "SELECT * FROM rejects")
    refused(reporting, "SELECT request FROM alert_rows", "SELECT extra FROM alert_rows")
