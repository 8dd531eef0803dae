"""A folder with the same alerts in two formats."""

import json
import time
from datetime import timedelta, timezone

import pytest

from alertsieve.pipeline.commit import Committer
from alertsieve.tail.reading import job
from tests.support.running import Daemon, stored, until
from tests.support.site import START, line
from tests.tail.harness import append


def eve(second, hours=0):
    moment = (START + timedelta(seconds=second)).replace(tzinfo=timezone(timedelta(hours=hours)))
    record = {
        "timestamp": f"{moment:%Y-%m-%dT%H:%M:%S.%f%z}",
        "event_type": "alert",
        "src_ip": "10.0.0.1",
        "src_port": 40000,
        "dest_ip": "10.0.0.2",
        "dest_port": 80,
        "proto": "TCP",
        "alert": {"gid": 1, "signature_id": 1000, "rev": 1, "signature": "Rule 1000", "severity": 2},
        "flow_id": 5,
    }
    return json.dumps(record) + "\n"


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    return folder


def write(logs, rich=(), poor=(), name="eve.json"):
    append(logs / "fast.log", "".join(map(line, poor)).encode())
    append(logs / name, "".join(map(eve, rich)).encode())


def by_log(site):
    """The seconds of the alerts stored from the richer log, and of those from the poorer."""
    rows = site.sql("SELECT time / 1000000 - 1773446400, extra FROM alert_rows ORDER BY time")
    return [second for second, extra in rows if extra], [second for second, extra in rows if not extra]


@pytest.mark.parametrize("name", ["eve.json", "suricata.json"])
def test_the_richer_log_is_read_and_that_is_said(site, logs, name):
    write(logs, range(5), range(5), name)
    assert f"Passed over 5 alerts in {logs}/fast.log that {logs}/{name} holds" in site.run("ingest", logs)
    assert by_log(site) == ([0, 1, 2, 3, 4], [])
    (finding,) = (each for each in site.json("check", logs) if "same alerts" in each["message"])
    assert finding["level"] == "ok"


@pytest.mark.parametrize("chunk", [400, 1 << 20])
@pytest.mark.parametrize(
    ("rich", "only_poor"),
    [
        (range(20, 40), range(20)),
        (range(20), range(20, 40)),
        (range(0, 40, 2), range(1, 40, 2)),
        (range(100, 120), range(40)),
        ((), range(40)),
    ],
)
def test_what_only_the_poorer_log_holds_is_stored(sqlite_site, logs, monkeypatch, chunk, rich, only_poor):
    monkeypatch.setattr(job, "CHUNK_SIZE", chunk)
    write(logs, rich, range(40))
    sqlite_site.run("ingest", logs)
    assert by_log(sqlite_site) == (list(rich), list(only_poor))


def test_the_richer_logs_last_batch_is_committed_before_the_comparison(sqlite_site, logs, monkeypatch):
    commit = Committer.commit
    monkeypatch.setattr(Committer, "commit", lambda *arguments: time.sleep(0.3) or commit(*arguments))
    write(logs, range(3), range(3))
    assert sqlite_site.json("ingest", logs)["stored"] == 3


def test_each_richer_alert_answers_for_only_one(sqlite_site, logs):
    write(logs, [7, 7], [7, 7, 7])
    assert sqlite_site.json("ingest", logs)["duplicates"] == 2
    write(logs, [], [7])
    sqlite_site.run("ingest", logs)
    assert by_log(sqlite_site) == ([7, 7], [7, 7])


def test_another_sensors_log_is_stored_and_check_warns(sqlite_site, logs):
    write(logs, range(3))
    append(logs / "fast.log", "".join(line(second, src="10.9.9.9") for second in range(3)).encode())
    assert sqlite_site.json("ingest", logs)["stored"] == 6
    assert f"warning  source: {logs}/fast.log may hold the same alerts" in sqlite_site.run("check", logs)


def test_logs_that_are_named_are_read_whole_and_check_warns(sqlite_site, logs):
    write(logs, range(3), range(3))
    assert sqlite_site.json("ingest", *logs.iterdir())["stored"] == 6
    assert "stored twice" in sqlite_site.run("check", *logs.iterdir())


def test_the_richer_log_shows_the_zone_if_none_is_given(sqlite_site, logs):
    sqlite_site.config.write_text("")
    write(logs, poor=range(3))
    append(logs / "eve.json", "".join(eve(second, hours=-9.25) for second in range(3)).encode())
    assert sqlite_site.json("ingest", logs)["stored"] == 3
    assert "set its `timezone`" in sqlite_site.run("check", logs)


def test_the_daemon_with_both_empty_at_first(site, logs):
    write(logs)
    with Daemon(site.arguments("run", logs)) as daemon:
        for second in range(200):
            write(logs, [second], [second])
        write(logs, poor=[500])
        until(lambda: by_log(site)[1])
        daemon.stop()
        assert "repeats alerts of" in daemon.log
    write(logs, [600], [600, 700])
    with Daemon(site.arguments("run", logs)):
        until(lambda: stored(site) >= 203)
    assert by_log(site) == ([*range(200), 600], [500, 700])
