import json
import socket

import pytest

from alertsieve import times
from alertsieve_db.database import Database
from alertsieve_db.queries import daemons
from alertsieve_db.queries.daemons import DaemonRow
from tests.admin.test_retention import change
from tests.support.site import START, line, steady


def status_of(site):
    result = site.attempt("status", "--json")
    found = json.loads(result.stdout)
    assert result.exit_code == ["ok", "warning", "critical"].index(found["status"])
    return found


def messages(site):
    return " ".join(problem["message"] for problem in status_of(site)["problems"])


def test_it_reports_sources_reduction_and_backlog(site):
    site.ingest(steady(1))
    site.run("mute", "--signature", "7", "--reason", "ours", "--for", "1d")
    site.ingest(steady(3, start=60, sid=7))
    site.configure(more='[[output]]\nname = "siem"\nto = "out.json"\nbackfill = true')
    found = status_of(site)
    assert (found["status"], found["alerts"], found["reduction"]) == ("ok", 4, 0.75)
    assert found["backlog"] == {"siem": 1}
    assert found["sources"][0]["last_alert_at"] == "2026-03-14T00:03:00.000000Z"
    assert "75.0%" in site.run("status")


def test_a_missing_database_is_critical_and_is_not_created(site):
    assert "creates one" in messages(site)
    assert "creates one" in messages(site)
    assert status_of(site)["status"] == "critical"


def test_a_daemon_is_alive_while_it_holds_its_lock(site):
    row = DaemonRow("far", 1, times.now(), times.now(), None, "output siem is failing: refused")
    with Database.open(site.location) as database:
        with database.write() as connection:
            daemons.save(connection, row)
        assert database.try_lock(row.lock_name)
        assert status_of(site)["problems"] == [
            {"level": "warning", "message": f"on far, {row.output_trouble}"}
        ]
    assert "far died" in messages(site)
    site.run("forget", "--host", "far")
    assert status_of(site)["status"] == "ok"


def test_configured_sources_need_a_daemon(sqlite_site):
    sqlite_site.ingest(steady(1))
    sqlite_site.configure(more=f'[[source]]\npath = "{sqlite_site.log}"')
    assert "no daemon runs on this host" in messages(sqlite_site)


def test_unread_bytes_and_unreadable_records_are_warnings(sqlite_site):
    site = sqlite_site
    site.append([line(0), "rubbish\n", line(1)])
    site.run("ingest", site.log)
    assert "1 unreadable record" in messages(site)
    change(site, "UPDATE sources SET followed = true, read_at = 1")
    site.append(unread := steady(2000))
    assert status_of(site)["sources"][0]["lag_bytes"] == len("".join(unread))
    assert f"on {socket.gethostname()} has {len(''.join(unread)):,} unread bytes" in messages(site)


def test_the_days_until_full_follow_from_the_rate_and_retention(sqlite_site):
    site = sqlite_site
    site.ingest(steady(100, start=(times.now() - times.from_datetime(START)) // times.SECOND - 200, every=1))
    found = status_of(site)
    room = found["free_bytes"] - (256 << 20)
    assert found["days_until_full"] == pytest.approx(room / found["database_bytes"], rel=0.01)
    site.configure(more="[retention]\nmax_size_mb = 10")
    assert status_of(site)["days_until_full"] is None


def test_ingest_stops_at_the_floor(sqlite_site):
    sqlite_site.configure(more=f"[disk]\nmin_free_mb = {2**40}")
    sqlite_site.append(steady(1))
    assert "disk.min_free_mb" in sqlite_site.fails("ingest", sqlite_site.log)
    assert sqlite_site.column("SELECT id FROM alerts") == []
