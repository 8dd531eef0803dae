"""What `status`, `check` and the daemon say and do about their sources."""

import json
from datetime import timedelta

import pytest

from alertsieve import times
from alertsieve.pipeline import streams
from alertsieve.tail import gaps
from alertsieve.tail.discovery import names
from alertsieve.tail.discovery.names import Name
from tests.admin.test_retention import change
from tests.health.test_status import messages, status_of
from tests.support.running import Daemon, stored, until
from tests.support.site import START, line, steady
from tests.tail.harness import compress


@pytest.fixture
def logs(tmp_path):
    (folder := tmp_path / "logs").mkdir()
    return folder


def test_dated_files_that_were_each_a_source_are_merged(site, logs, monkeypatch):
    paths = [logs / f"eve-{START + timedelta(hours=hour):%Y-%m-%d-%H:%M}.json" for hour in range(30)]
    for hour, path in enumerate(paths):
        path.write_text(line(hour * 3600))
    with monkeypatch.context() as patch:
        patch.setattr(names, "split", lambda name: Name(name, name, (names.LIVE, (), 1, False)))
        site.run("ingest", logs)
    change(site, "UPDATE sources SET followed = true, read_at = id, problem = 'too many open files'")
    assert status_of(site)["source_count"] == 30
    paths[0].unlink()
    compress(paths[1])
    paths[-1].write_text(paths[-1].read_text() + "".join(steady(1000, start=30 * 3600)))
    with Daemon(site.arguments("run", logs)):
        until(lambda: stored(site) >= 1030)
        found = status_of(site)
    assert found["problems"] == []
    assert [(each["name"], each["alerts"]) for each in found["sources"]] == [(f"{logs}/eve.json", 1030)]
    assert len(set(site.column("SELECT source_id FROM source_files"))) == 1


def test_many_sources_give_a_short_status_and_few_streams(sqlite_site, logs):
    site = sqlite_site
    for number in range(60):
        (logs / f"host{number:02}x").write_text(line(-number * 7200) + "rubbish\n" * (number < 15))
    site.run("ingest", logs)
    assert site.column("SELECT count(*) FROM streams")[0] <= streams.MOST_OPEN
    found = status_of(site)
    assert (len(found["sources"]), found["source_count"], len(found["problems"])) == (50, 60, 11)
    assert sum(each["unreadable"] for each in found["sources"]) == found["unreadable"] == 15
    assert len(json.loads(site.attempt("status", "--json", "--all-sources").stdout)["sources"]) == 60
    assert len(site.run("check", logs).splitlines()) < 30


def test_a_gap_is_logged_and_warned_of_until_dismissed_or_old(site, monkeypatch):
    site.append(steady(2))
    with Daemon(site.arguments("run", site.log)) as daemon:
        until(lambda: stored(site) == 2)
        site.log.write_text("")
        until(lambda: "records may have been lost" in daemon.log)
        daemon.stop()
    assert "records may have been lost" in messages(site)
    with monkeypatch.context() as patch:
        later = times.now() + gaps.WARNING_LASTS
        patch.setattr(times, "now", lambda: later)
        assert messages(site) == ""
    site.run("status", "--dismiss-gaps")
    assert messages(site) == ""


def test_the_archive_is_configured_beside_the_file(sqlite_site):
    site = sqlite_site
    site.configure(more=f'[[source]]\npath = "{site.log.name}"\narchive = "old"')
    site.append(steady(1, start=60))
    assert "is not a folder" in site.run("check")
    (site.folder / "old").mkdir()
    (site.folder / "old/alert_fast.1.txt").write_text(line(0))
    assert site.json("ingest", site.log)["stored"] == 2
    assert status_of(site)["source_count"] == 1


def test_an_output_is_never_a_source(sqlite_site, logs):
    site, output = sqlite_site, logs / "sent.json"
    site.configure(more='[[output]]\nname = "siem"\nto = "logs/sent.json"')
    (logs / "alert").write_text(line(0))
    assert f"passing over {output}" in site.run("check", logs)
    output.write_text(line(1))
    assert site.json("ingest", logs)["stored"] == 1
    assert "own outputs" in site.fails("ingest", output)
    result = site.attempt("check", output)
    assert (result.exit_code, "send the output to another file" in result.stdout) == (1, True)
    assert site.run("parse", output)
