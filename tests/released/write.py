"""Writes the samples of a release's stored data. Run it once, with that release's `alertsieve` on the PATH:

    python -m tests.released.write tests/released/REVISION

The samples record this host's name and the log's path, so run it in a container.
"""

import json
import lzma
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

from alertsieve.learn.registry import MODELS
from tests.support import postgres
from tests.support.site import history, line, next_day, steady

FOLDER = Path("/srv/sensor")
LOG, CONFIG = FOLDER / "alert_fast.txt", FOLDER / "alertsieve.toml"
SETTINGS = 'sensor = "edge"\ntimezone = "UTC"\n[triage]\naudit_share = 0.02\n[training]\nenabled = false\n'
HOUR = 3600
VERDICTS = "SELECT id, group_id, verdict, reason, score, predicted_type, original FROM alerts"
VIEWS = (
    *("alerts", "report_daily", "report_verdicts", "report_signatures"),
    *("report_hosts", "report_groups", "report_labels", "report_models"),
)


def web_alert(second, url):
    record = {
        "timestamp": f"2026-03-14T23:59:{second:02d}.000000+0000",
        "event_type": "alert",
        "src_ip": "2001:db8::7",
        "src_port": 50000,
        "dest_ip": "2001:db8::80",
        "dest_port": 80,
        "proto": "TCP",
        "alert": {"signature_id": 2001, "rev": 2, "signature": "Requête suspecte", "severity": 2},
        "http": {"hostname": "shop.example", "url": url},
        "payload": "R0VUIC8gSFRUUC8xLjE=",
    }
    return json.dumps(record) + "\n"


NAMED_HOSTS = "CEF:0|Acme|Gate|1|login|Failed login|5|rt=1773532799000 shost=desk-7 duser=root\n"


class Release:
    def __init__(self, location):
        self.location = location

    def run(self, *arguments):
        command = ["alertsieve", "--db", self.location, "--config", CONFIG, *map(str, arguments)]
        return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout

    def rows(self, query):
        return json.loads(self.run("sql", "--json", query))

    def ingest(self, lines):
        with LOG.open("a") as file:
            file.writelines(getattr(alert, "line", alert) for alert in lines)
        self.run("ingest", LOG)

    def fill(self):
        LOG.write_text("")
        CONFIG.write_text(SETTINGS)
        self.ingest(history())
        labels = (
            f"{number},{'tp' if alert.attack_type else 'fp'},{alert.attack_type or ''}\n"
            for number, alert in enumerate(history(), 1)
        )
        (FOLDER / "labels.csv").write_text("".join(labels))
        self.run("label", "--file", FOLDER / "labels.csv")
        for kind in MODELS:
            # With one type, ANFIS needs no second network, which would double the samples' size.
            self.run("train", "--model", kind, *(["--attack-type", "scan"] if kind == "anfis" else []))
        self.ingest([web_alert(1, "/?page=2"), NAMED_HOSTS, "not an alert\n"])
        self.run("label", "--signature", 2001, "--as", "fp", "--yes")
        self.run("train", "--model", "xgboost")
        self._decide()
        self._forward()

    def _decide(self):
        day = 24 * HOUR
        self.ingest([*steady(5, start=-40 * day, sid=3001), *steady(60, start=day, sid=3002)])
        self.ingest([line(day + HOUR, sid=3001)])
        self.run("label", "--signature", 3002, "--as", "fp", "--note", "backup", "--yes")
        self.run("mute", "--signature", 3003, "--reason", "our scanner", "--for", "100y")
        self.ingest([*steady(10, start=day + HOUR, sid=3002), *steady(3, start=day + HOUR, sid=3003)])
        self.run("release", "--signature", 3002, "--yes")
        self.run("label", "--signature", 3003, "--as", "tp", "--yes")
        self.run("undo")
        # One old alert, labelled after a release and a burst that the label does not cover.
        self.ingest(steady(200, start=day + 2 * HOUR, every=0.1, sid=3002))
        (first,) = self.rows("SELECT min(id) AS id FROM alerts WHERE sid = 3002")
        self.run("label", first["id"], "--as", "fp")
        self.run("prune", "--keep", f"{int(time.time()) // 86400 - 20_500}d", "--yes")

    def _forward(self):
        CONFIG.write_text(f'{SETTINGS}[[output]]\nname = "siem"\nto = "sent.json"\n')
        with subprocess.Popen(["alertsieve", "--db", self.location, "--config", CONFIG, "run", LOG]) as run:
            time.sleep(5)
            run.terminate()
        CONFIG.write_text(SETTINGS)
        self.ingest([line(27 * HOUR, sid=3004)])


def unread():
    later = [alert.line for alert in next_day() if alert.time.hour >= 4]
    attack = next(place for place, text in enumerate(later) if "LOCAL shell" in text)
    odd = [line(28 * HOUR, sid=3002), line(28 * HOUR, sid=3003), web_alert(2, "/?q=' or 1=1"), NAMED_HOSTS]
    return [*odd, *later[max(attack - 60, 0) : attack + 40]]


def outcomes(release, saved):
    """What the release makes of the unread alerts with each model."""
    (last,) = release.rows("SELECT max(id) AS id FROM alerts")
    found = {}
    for model in release.rows("SELECT model_id FROM report_models"):
        copy = Release(str(FOLDER / f"model-{model['model_id']}.db"))
        Path(copy.location).write_bytes(saved)
        copy.run("models", "activate", model["model_id"])
        copy.run("ingest", LOG)
        found[model["model_id"]] = copy.rows(f"{VERDICTS} WHERE id > {last['id']} ORDER BY id")
    return found


def main(target):
    def save(name, data):
        (target / f"{name}.xz").write_bytes(lzma.compress(data))

    os.environ["SUDO_USER"] = "analyst"
    FOLDER.mkdir()
    expected = {}
    with postgres.Server() as server:
        central = Release(server.create_database())
        central.fill()
        expected["postgresql"] = {view: central.rows(f"SELECT * FROM {view}") for view in VIEWS}
        dump = [postgres.find_programs() / "pg_dump", "--no-owner", central.location]
        save("postgresql.sql", subprocess.check_output(dump))
    local = Release(str(FOLDER / "alerts.db"))
    local.fill()
    expected["sqlite"] = {view: local.rows(f"SELECT * FROM {view}") for view in VIEWS}
    with closing(sqlite3.connect(local.location)) as connection:
        connection.execute("VACUUM")
    save("sqlite.db", saved := Path(local.location).read_bytes())
    with LOG.open("a") as file:
        file.writelines(unread())
    save("alert_fast.txt", LOG.read_bytes())
    expected["unread"] = outcomes(local, saved)
    save("expected.json", json.dumps(expected).encode())


if __name__ == "__main__":
    main(Path(sys.argv[1]).absolute())
