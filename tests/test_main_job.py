"""The daemon as an operator uses it: a real process, a growing log, labels from another process."""

import gzip
import signal
import subprocess
import sys
import time
from contextlib import contextmanager

import pytest

from tests.support.data import DATA, needs_data
from tests.support.site import MODELS_ALONE, history, line, next_day


def wait_for(condition):
    deadline = time.monotonic() + 180
    while not condition():
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)


@contextmanager
def running(site, *options):
    site.append([])
    site.run("ingest", site.log, *options)
    daemon = subprocess.Popen(
        [sys.executable, "-m", "alertsieve", *site.arguments("run", site.log, *options)]
    )

    def follow(lines):
        (before,) = site.column("SELECT count(*) FROM alerts")
        site.append(lines)
        wait_for(
            lambda: (
                daemon.poll() is not None
                or site.column("SELECT count(*) FROM alerts") == [before + len(lines)]
            )
        )
        assert daemon.poll() is None
        return site.sql(f"SELECT verdict, reason, score FROM alerts ORDER BY id DESC LIMIT {len(lines)}")[
            ::-1
        ]

    try:
        yield follow
    finally:
        daemon.send_signal(signal.SIGTERM)
        assert daemon.wait(30) == 0


def test_labels_reach_the_running_daemon_through_scheduled_retraining(site):
    site.configure(MODELS_ALONE, more='[training]\nevery = "1s"')
    with running(site) as follow:
        assert set(follow(history())) == {("review", "no-model", None)}
        site.label_newest([alert.attack_type for alert in history()])
        wait_for(lambda: site.column("SELECT outcome FROM trainings") == ["promoted"])
        assert ("suppress", "model") in {row[:2] for row in follow(next_day()[:500])}

        site.run("suppression", "off")
        assert "suppress" not in {row[0] for row in follow(next_day()[500:600])}
        site.run("suppression", "on")
        site.run("mute", "--signature", 7, "--reason", "test")
        assert follow([line(100_000, sid=7)])[0][:2] == ("suppress", "rule")

    site.append(next_day()[600:700])
    assert site.json("ingest", site.log)["stored"] == 100


def test_the_demo_hides_false_positives_and_no_attack():
    output = subprocess.run(
        [sys.executable, "-m", "alertsieve", "demo"], capture_output=True, text=True, check=True
    ).stdout
    before, after = (int(count.replace(",", "")) for count in output.split("false positives")[1].split()[:2])
    assert "synthetic" in output
    assert after < before / 10
    assert "0 of the true ones" in output


def unsw(name):
    lines, truth = (
        gzip.decompress((DATA / "labelled" / f"unsw-{name}.{kind}.gz").read_bytes()).decode()
        for kind in ("csv", "labels")
    )
    return lines.splitlines(keepends=True), [None if word == "-" else word for word in truth.split()]


@needs_data
@pytest.mark.parametrize("model", ["xgboost", "anfis"])
def test_real_snort_alerts(site, model):
    site.configure("")
    lines, truth = unsw("train")
    site.ingest(lines, "--year", 2015)
    site.label_newest(truth)
    site.run("train", "--model", model)
    lines, truth = unsw("test")
    with running(site, "--year", 2015) as follow:
        rows = follow(lines)
    assert len([score for _, _, score in rows if score is not None]) == 77_306
    hidden = [attack for attack, (verdict, _, _) in zip(truth, rows, strict=True) if verdict == "suppress"]
    assert hidden.count(None) >= 0.99 * truth.count(None)
    assert hidden.count("attack") <= 0.005 * truth.count("attack")
