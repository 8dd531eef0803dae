"""Several daemons write to one PostgreSQL while their trainer is killed and the server is restarted.

python -m benchmarks.many_sensors [--sensors N] [--minutes N] [--rate N]
"""

import json
import os
import re
import signal
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import click
import psycopg

from alertsieve.demo.synthetic import traffic
from tests.support import postgres
from tests.support.running import PROGRAM, Daemon, until
from tests.support.site import START, line

PATIENCE_SECONDS = 600
# All sensors write at the same moment, and then leave a small machine idle enough to train.
BURST_SECONDS = 4


class Sensor:
    """One host's log: synthetic traffic, and in each burst a signature that all sensors meet at once."""

    def __init__(self, number, folder, url, alerts):
        self.name, self.log = f"sensor{number}", folder / f"{number}.log"
        self.alerts = traffic(START, alerts // 110 + 1, desktops=10, attackers=alerts // 500 + 5, seed=number)
        self.types, self._next = [], 0
        self.log.touch()
        self.config = folder / f"{number}.toml"
        self.config.write_text(
            f'database = "{url}"\nsensor = "{self.name}"\ntimezone = "UTC"\n[training]\nevery = "20s"\n'
            '[[output]]\nname = "all"\nto = "sent.json"\ninclude_suppressed = true\n'
        )

    def write(self, count, second):
        batch = self.alerts[self._next : self._next + count]
        self._next += count
        novel = line((batch[-1].time - START).total_seconds(), sid=2_000_000 + second)
        with self.log.open("a") as file:
            file.write("".join(alert.line for alert in batch) + novel)
        self.types += [*(alert.attack_type for alert in batch), None]

    def model(self):
        return max(map(int, re.findall(r"using model (\d+)", self.daemon.log)), default=None)


def ask(url, query, *values):
    with psycopg.connect(url) as connection:
        return connection.execute(query, values or None).fetchall()


def label(url, sensors, folder):
    """Label the first half of what two sensors have stored."""
    rows = ["id,label,attack_type\n"]
    for sensor in sensors[:2]:
        ids = ask(url, "SELECT id FROM alerts WHERE sensor = %s ORDER BY id", sensor.name)
        known = zip(ids[: len(ids) // 2], sensor.types, strict=False)
        rows += [f"{id_},{'true' if kind else 'false'}-positive,{kind or ''}\n" for (id_,), kind in known]
    (folder / "labels.csv").write_text("".join(rows))
    subprocess.run([PROGRAM, "label", "--db", url, "--file", folder / "labels.csv"], check=True)


def trainer(url, sensors):
    """The sensor that is training, once one is."""
    until(lambda: ask(url, "SELECT 1 FROM trainings WHERE outcome = 'running'"), PATIENCE_SECONDS)
    (busy,) = [sensor for sensor in sensors if sensor.daemon.children()]
    return busy


def is_trained(url):
    current = "label_revision = (SELECT label_revision FROM control) AND outcome IN ('promoted', 'kept')"
    return ask(url, f"SELECT 1 FROM trainings WHERE {current}")


def misbehave(server, url, sensors, folder, seconds, stack):
    started = time.monotonic()

    def at(share, what):
        time.sleep(max(started + share * seconds - time.monotonic(), 0))
        click.echo(f"{time.monotonic() - started:4.0f} s: {what}")

    at(0.15, "labelling, then killing the training child")
    label(url, sensors, folder)
    os.kill(trainer(url, sensors).daemon.children()[0], signal.SIGKILL)
    until(lambda: is_trained(url), PATIENCE_SECONDS)
    at(0.4, "labelling, then killing the trainer's daemon until another has trained")
    label(url, sensors, folder)
    victim = trainer(url, sensors)
    victim.daemon.process.kill()
    until(lambda: is_trained(url), PATIENCE_SECONDS)
    victim.daemon = stack.enter_context(Daemon(victim.daemon.process.args[1:]))
    for share, mode in ((0.6, "fast"), (0.7, "immediate")):
        at(share, f"restarting PostgreSQL ({mode})")
        server.stop(mode)
        time.sleep(3)
        server.start()
    at(0.8, "labelling")
    label(url, sensors, folder)


def findings(url, sensors, folder):
    written = {sensor.name: len(sensor.types) for sensor in sensors}
    total = sum(written.values())
    until(
        lambda: ask(url, "SELECT count(*) FROM alert_rows")[0][0] >= total and is_trained(url),
        PATIENCE_SECONDS,
    )
    time.sleep(10)
    ((active,),) = ask(url, "SELECT active_model_id FROM control")
    ((signatures, rules),) = ask(url, "SELECT count(*), count(DISTINCT rule) FROM signatures")
    trainings = ask(url, "SELECT started_at, finished_at, outcome FROM trainings ORDER BY id")
    sent = {json.loads(text)["alertsieve"]["id"] for text in (folder / "sent.json").read_text().splitlines()}
    status = subprocess.run([PROGRAM, "status", "--db", url, "--json"], capture_output=True, check=False)
    return {
        f"each sensor's count is exact ({total:,} in all)": (
            dict(ask(url, "SELECT sensor, count(*) FROM alerts GROUP BY sensor")) == written
        ),
        "the summaries agree": all(
            ask(url, f"SELECT sum(alert_count) FROM {table}") == [(total,)]
            for table in ("alert_groups", "daily_totals")
        ),
        f"no signature is doubled ({signatures:,})": signatures == rules,
        f"trainings never overlapped ({', '.join(row[2] for row in trainings)})": all(
            (first[1] or 0) <= second[0] for first, second in pairwise(trainings)
        ),
        f"all use model {active}": active is not None and {sensor.model() for sensor in sensors} == {active},
        "every alert was forwarded": sent == {id_ for (id_,) in ask(url, "SELECT id FROM alert_rows")},
        "status finds every daemon alive": (
            [daemon["alive"] for daemon in json.loads(status.stdout)["daemons"]] == [True] * len(sensors)
        ),
    }


@click.command(help=__doc__)
@click.option("--sensors", "count", default=8, show_default=True)
@click.option("--minutes", default=10.0, show_default=True)
@click.option("--rate", default=25, show_default=True, help="Alerts a second from each sensor.")
def main(count, minutes, rate):
    seconds = round(minutes * 60)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        server = stack.enter_context(postgres.Server(durable=True))
        url = server.create_database()
        # All start at once on an empty database, so they also race to create its tables.
        sensors = [Sensor(number, folder, url, 2 * rate * seconds) for number in range(count)]
        for sensor in sensors:
            sensor.daemon = Daemon(["run", sensor.log, "--config", sensor.config])
            stack.callback(sensor.daemon.process.kill)
        for sensor in sensors:
            stack.enter_context(sensor.daemon)

        def write():
            started = time.monotonic()
            for second in range(0, seconds, BURST_SECONDS):
                for sensor in sensors:
                    sensor.write(rate * BURST_SECONDS, second)
                time.sleep(max(started + second + BURST_SECONDS - time.monotonic(), 0))

        writer = threading.Thread(target=write, daemon=True)
        writer.start()
        misbehave(server, url, sensors, folder, seconds, stack)
        writer.join()
        found = findings(url, sensors, folder)
    for claim, holds in found.items():
        click.echo(f"{'ok    ' if holds else 'FAILED'} {claim}")
    sys.exit(not all(found.values()))


if __name__ == "__main__":
    main()
