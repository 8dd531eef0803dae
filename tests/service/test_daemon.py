import json
import os
import signal
import sys
import time
import urllib.error
import urllib.request
from pathlib import Path

import pytest

from tests.support import postgres
from tests.support.running import Daemon, stored, until
from tests.support.site import Site, history, steady

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's sockets and /proc")


def source(path):
    return f'[[source]]\npath = "{path}"\n'


def fetch(port, path):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        with opener.open(f"http://127.0.0.1:{port}{path}") as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as error:
        return error.code, error.read().decode()


def status_of(site):
    return json.loads(site.attempt("status", "--json").stdout)


def test_reloading_changes_sources_outputs_and_floor_and_keeps_what_works(site):
    other, sent, port = site.folder / "other.log", site.folder / "sent.json", postgres.free_port()
    site.append(steady(3))
    other.write_text("".join(steady(2, sid=7)))
    site.configure(more=source(site.log))
    with Daemon(site.arguments("run")) as daemon:
        until(lambda: stored(site) == 3)

        site.configure(more=source(other) + 'timezone = "Mars/Olympus"')
        daemon.reload()
        assert "keeping the previous configuration" in daemon.log
        site.append(steady(1, start=600))
        until(lambda: stored(site) == 4)

        both = f"{source(site.log)}{source(other)}[metrics]\nport = {port}\n"
        both += '[[output]]\nname = "a"\nto = "sent.json"\n'
        site.configure(more=both)
        daemon.reload()
        until(lambda: sent.exists() and sent.read_text().count("\n") == 2)
        assert fetch(port, "/health") == (200, "ok\n")
        assert 'alertsieve_alerts_total{reason="no-model",verdict="review"} 6.0' in fetch(port, "/metrics")[1]
        assert fetch(port, "/other")[0] == 404

        site.configure(more=f"{both}[disk]\nmin_free_mb = {2**40}\npath = '.'")
        daemon.reload()
        until(lambda: fetch(port, "/health")[0] == 503)
        site.append(steady(1, start=700))
        assert "alertsieve_storing 0.0" in fetch(port, "/metrics")[1]
        assert site.attempt("status").exit_code == 2
        assert stored(site) == 6

        site.configure(more=both)
        daemon.reload()
        until(lambda: stored(site) == 7)
        daemon.stop()
        assert daemon.notices.count("RELOADING=1") == 4
        assert "STOPPING=1" in daemon.notices
    assert status_of(site)["daemons"] == []


def test_the_watchdog_is_fed_while_the_database_is_down(tmp_path):
    if postgres.find_programs() is None:
        pytest.skip("PostgreSQL's server is not installed")
    with postgres.Server() as server:
        site = Site(server.url.replace("postgres@", "postgres:hunter2@"), tmp_path)
        site.append(steady(3))
        server.stop()
        with Daemon(site.arguments("run", site.log), environment={"WATCHDOG_USEC": "200000"}) as daemon:
            assert any(notice.startswith("STATUS=paused") for notice in daemon.notices)
            server.start()
            until(lambda: "STATUS=following" in daemon.notices and stored(site) == 3)
            server.stop()
            until(lambda: "pausing" in daemon.log)
            fed = daemon.notices.count("WATCHDOG=1")
            until(lambda: daemon.notices.count("WATCHDOG=1") > fed + 5)
            down = site.attempt("status")
            site.append(steady(2, start=600))
            server.start()
            until(lambda: stored(site) == 5)
            assert down.exit_code == 2
            assert "hunter2" not in daemon.log + down.output + "".join(daemon.notices)


def test_the_watchdog_starves_when_the_follower_is_stuck(sqlite_site):
    site, rules = sqlite_site, sqlite_site.folder / "rules"
    rules.mkdir()
    site.configure(triage='rules = "rules"')
    impatient = "from alertsieve.service import worker; worker.STUCK_SECONDS = 2; import alertsieve.__main__"
    settings = {"program": (sys.executable, "-c", impatient), "environment": {"WATCHDOG_USEC": "100000"}}
    with Daemon(site.arguments("run", site.log), **settings) as daemon:
        until(lambda: "WATCHDOG=1" in daemon.notices)
        # Reading a pipe that is open but never written to does not return.
        os.mkfifo(pipe := rules / "stuck.toml")
        with pipe.open("w"):
            pipe.unlink()
            time.sleep(2.1)
            daemon.reload()
            daemon.stop()
        assert "no step has finished" in daemon.log
        until(lambda: "STOPPING=1" in daemon.notices)
    assert "WATCHDOG=1" not in daemon.notices[daemon.notices.index("RELOADING=1") :]


def test_training_gives_way_dies_with_its_daemon_and_is_taken_up_again(sqlite_site):
    site = sqlite_site
    site.ingest(history())
    site.label_newest([alert.attack_type for alert in history()])
    arguments = site.arguments("run", site.log, "--retrain-every", "0.2s")
    with Daemon(arguments) as daemon:
        until(lambda: site.column("SELECT outcome FROM trainings") == ["running"], 300)
        (child,) = daemon.children()
        assert os.sched_getscheduler(child) == os.SCHED_IDLE
        assert f"{3072 << 20}" in Path(f"/proc/{child}/limits").read_text()
        os.kill(child, signal.SIGSTOP)
        daemon.process.kill()
        daemon.process.wait()
        os.kill(child, signal.SIGCONT)
    until(lambda: has_ended(child))
    assert site.column("SELECT outcome FROM trainings") == ["running"]
    assert "died" in status_of(site)["problems"][0]["message"]

    with Daemon(arguments) as daemon:
        until(lambda: "using model 1" in daemon.log, 300)
        assert status_of(site)["status"] == "ok"
    assert site.column("SELECT outcome FROM trainings ORDER BY id") == ["failed", "promoted"]


def has_ended(pid):
    try:
        return "State:\tZ" in Path(f"/proc/{pid}/status").read_text()
    except OSError:
        return True


def test_the_daemon_prunes_on_its_schedule(sqlite_site):
    sqlite_site.ingest(steady(5))
    sqlite_site.configure(more='[retention]\nkeep = "1s"\nevery = "0.2s"')
    with Daemon(sqlite_site.arguments("run", sqlite_site.log)) as daemon:
        until(lambda: "retention removed 5 alerts" in daemon.log)
    assert stored(sqlite_site) == 0
