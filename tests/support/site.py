"""A database with a log beside it, driven through the command line."""

import json
from datetime import UTC, datetime, timedelta
from functools import cache

from click.testing import CliRunner

from alertsieve.cli.main import main
from alertsieve_db.database import Database
from tests.support.traffic import traffic

# For tests of models, which get only the alerts that no pattern hides.
MODELS_ALONE = "audit_share = 0\npatterns = false"
START = datetime(2026, 3, 14, tzinfo=UTC)


def line(second, sid=1000, src="10.0.0.1", dst="10.0.0.2", port=80, priority=2):
    """A Snort fast alert, this many seconds after START."""
    return (
        f"{START + timedelta(seconds=second):%m/%d/%y-%H:%M:%S.%f}  [**] [1:{sid}:1] Rule {sid} [**] "
        f"[Priority: {priority}] {{TCP}} {src}:40000 -> {dst}:{port}\n"
    )


def steady(count, start=0, every=60, **fields):
    return [line(start + number * every, **fields) for number in range(count)]


@cache
def history():
    """Enough labelled traffic for a model to suppress."""
    return traffic(START, 24, desktops=10, attackers=10, seed=1)


@cache
def next_day():
    """Traffic from more desktops and from other attackers."""
    return traffic(START + timedelta(days=1), 12, desktops=16, attackers=3, seed=2)


class Site:
    def __init__(self, location, folder):
        self.location, self.folder = location, folder
        self.log, self.config = folder / "alert_fast.txt", folder / "alertsieve.toml"
        self.configure()

    def configure(self, triage="audit_share = 0", more=""):
        self.config.write_text(f'sensor = "edge"\ntimezone = "UTC"\n[triage]\n{triage}\n{more}\n')

    def arguments(self, *arguments):
        return ["--db", self.location, "--config", str(self.config), *map(str, arguments)]

    def attempt(self, *arguments, stdin=None):
        return CliRunner().invoke(main, self.arguments(*arguments), input=stdin, catch_exceptions=False)

    def run(self, *arguments, stdin=None):
        result = self.attempt(*arguments, stdin=stdin)
        assert result.exit_code == 0, result.output
        return result.stdout

    def fails(self, *arguments, stdin=None):
        result = self.attempt(*arguments, stdin=stdin)
        assert result.exit_code != 0, result.output
        return result.stderr

    def json(self, *arguments):
        return json.loads(self.run(*arguments, "--json"))

    def sql(self, query):
        with Database.open(self.location) as database, database.read() as connection:
            return [tuple(row) for row in connection.exec_driver_sql(query)]

    def column(self, query):
        return [row[0] for row in self.sql(query)]

    def append(self, lines):
        with self.log.open("a") as file:
            file.writelines(getattr(alert, "line", alert) for alert in lines)

    def ingest(self, lines, *options):
        """Append and ingest, and give each new alert's verdict and reason."""
        self.append(lines)
        stored = self.json("ingest", self.log, *options)["stored"]
        assert stored == len(lines)
        return self.sql(f"SELECT verdict, reason FROM alerts ORDER BY id DESC LIMIT {stored}")[::-1]

    def label_newest(self, attack_types):
        """Label the newest alerts: None for a false positive."""
        ids = self.column("SELECT id FROM alerts ORDER BY id")[-len(attack_types) :]
        rows = (
            f"{id_},{'true' if kind else 'false'}-positive,{kind or ''}\n"
            for id_, kind in zip(ids, attack_types, strict=True)
        )
        path = self.folder / "labels.csv"
        path.write_text("id,label,attack_type\n" + "".join(rows))
        return self.json("label", "--file", path)

    def learn(self, *options):
        self.ingest(history())
        self.label_newest([alert.attack_type for alert in history()])
        return self.json("train", *options)
