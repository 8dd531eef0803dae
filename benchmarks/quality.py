"""False alerts removed and attacks hidden on labelled public data, through the installed command.

Run: python -m benchmarks.quality DATA/labelled [ROW...]
"""

import gzip
import json
import random
import re
import shutil
import sqlite3
import subprocess
import sys
import tempfile
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import polars as pl

NETWORKS = ("russellmitchell", "santos", "wardbeck", "fox", "harrison")
MISLABELLED_SHARE = 0.02
MISLABELLING_SEEDS = range(5)


@dataclass(frozen=True)
class Log:
    path: Path
    sensor: str
    truth: list[str]


def alertsieve(*arguments: object) -> str:
    command = [sys.executable, "-m", "alertsieve", *map(str, arguments)]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


class Site:
    """One database, and the truth of the alerts in it."""

    def __init__(self, folder: Path, copy_of: "Site | None" = None) -> None:
        self.folder = Path(tempfile.mkdtemp(dir=folder))
        self.database = self.folder / "alerts.db"
        self.stored = copy_of.stored if copy_of else 0
        if copy_of:
            shutil.copy(copy_of.database, self.database)

    def run(self, *arguments: object) -> str:
        return alertsieve("--db", self.database, *arguments)

    def ingest(self, *logs: Log) -> pl.DataFrame:
        for log in logs:
            self.run("ingest", log.path, "--sensor", log.sensor, "--timezone", "UTC", "--year", 2015)
        with closing(sqlite3.connect(self.database)) as connection:
            query = """
                SELECT id, sensor, group_id, verdict = 'suppress' AND NOT released, reason
                FROM alerts WHERE id > ? ORDER BY id"""
            rows = connection.execute(query, [self.stored]).fetchall()
        self.stored += len(rows)
        alerts = pl.DataFrame(rows, ["id", "sensor", "group_id", "hidden", "reason"], orient="row")
        step = pl.Series([step for log in logs for step in log.truth])
        return alerts.with_columns(step=step, is_true=step != "-")

    def label(self, alerts: pl.DataFrame) -> None:
        label = pl.when("is_true").then(pl.lit("true-positive")).otherwise(pl.lit("false-positive"))
        alerts.select("id", label=label, attack_type="step").write_csv(self.folder / "labels.csv")
        self.run("label", "--file", self.folder / "labels.csv")

    def test(self, title: str, *logs: Log, model: str | None = None) -> None:
        self.run("train", *(["--model", model] if model else []))
        alerts = self.ingest(*logs)
        # An audited alert counts as not removed if it is false, and as missed if it is true.
        true = alerts.filter("is_true").with_columns(
            missed=(pl.col("hidden") == 1) | (pl.col("reason") == "audit")
        )
        groups, steps = (
            true.group_by(key).agg(pl.col("missed").all()) for key in ("group_id", ["sensor", "step"])
        )
        removed = alerts.filter(~pl.col("is_true"))["hidden"].mean()
        hidden = [(part["missed"].sum(), part.height) for part in (groups, steps)]
        print_row(title, removed, true["missed"].mean(), *hidden)
        shutil.rmtree(self.folder)


def print_row(
    title: str, removed: float, missed: float, groups: tuple, steps: tuple, work: float | None = None
) -> None:
    print(
        f"| {title} | {removed:.2%} | {missed:.3%} | {groups[0]} of {groups[1]} | {steps[0]} of {steps[1]} |",
        "" if work is None else f"{work:.1%} of the work |",
        flush=True,
    )


def read_log(data: Path, name: str) -> Log:
    (path,) = data.glob(f"{name}.c*.gz")
    truth = gzip.decompress((data / f"{name}.labels.gz").read_bytes()).decode().split()
    return Log(path, name if name.startswith("ait") else "unsw", truth)


def split_first_day(log: Log, folder: Path) -> tuple[Log, Log]:
    lines = gzip.decompress(log.path.read_bytes()).splitlines(keepends=True)
    times = [int(re.search(rb"rt=(\d+)", line)[1]) for line in lines]
    cut = next(number for number, time in enumerate(times) if time >= times[0] + 86_400_000)
    parts = []
    for name, part in (("first", slice(cut)), ("rest", slice(cut, None))):
        path = folder / f"{log.sensor}-{name}.cef"
        path.write_bytes(b"".join(lines[part]))
        parts.append(Log(path, log.sensor, log.truth[part]))
    return parts[0], parts[1]


def unsw(data: Path, folder: Path) -> None:
    trained = Site(folder)
    trained.label(trained.ingest(read_log(data, "unsw-train")))
    for name in ("unsw-test", "unsw-test-new-hosts"):
        Site(folder, trained).test(f"unsw-train, then {name}", read_log(data, name))


def three_then_two(data: Path, folder: Path) -> None:
    logs = [read_log(data, f"ait-{name}") for name in NETWORKS]
    stored = Site(folder)
    alerts = stored.ingest(*logs[:3])
    groups = alerts["group_id"].unique().sort().to_list()
    for seed in (None, *MISLABELLING_SEEDS):
        flipped = (
            [] if seed is None else random.Random(seed).sample(groups, round(len(groups) * MISLABELLED_SHARE))
        )
        site = Site(folder, stored)
        site.label(alerts.with_columns(pl.col("is_true") ^ pl.col("group_id").is_in(flipped)))
        site.test(
            "three AIT networks, then fox and harrison" + (f", mislabelled (seed {seed})" if flipped else ""),
            *logs[3:],
        )


def leave_one_out(data: Path, folder: Path) -> None:
    logs = {name: read_log(data, f"ait-{name}") for name in NETWORKS}
    for name, log in logs.items():
        others = Site(folder)
        others.label(others.ingest(*(other for other in logs.values() if other is not log)))
        Site(folder, others).test(f"the other four, then {name}", log)
        first_day, rest = split_first_day(log, folder)
        others.label(others.ingest(first_day))
        others.test(f"the other four and its own first day, then {name}", rest)


def anfis(data: Path, folder: Path) -> None:
    networks = [f"ait-{name}" for name in NETWORKS]
    for learnt, unseen in ((["unsw-train"], ["unsw-test-new-hosts"]), (networks[:3], networks[3:])):
        site = Site(folder)
        site.label(site.ingest(*(read_log(data, name) for name in learnt)))
        site.test(
            f"ANFIS, on {' and '.join(unseen)}", *(read_log(data, name) for name in unseen), model="anfis"
        )


def replays(data: Path, folder: Path) -> None:
    for name in NETWORKS:
        result = json.loads(
            alertsieve(
                "replay", data / f"ait-{name}.cef.gz", "--labels", data / f"ait-{name}.labels.gz", "--json"
            )
        )
        for card in result["scorecards"]:
            groups = (card["true_groups_hidden"], card["true_groups"])
            steps = (len(card["attack_types_hidden"]), card["attack_types"])
            print_row(
                f"replay of {name}: {card['method']}",
                card["false_removed_after_first_day"],
                card["true_missed"],
                groups,
                steps,
                work=card["work_removed"],
            )


ROWS = {"unsw": unsw, "three": three_then_two, "each": leave_one_out, "anfis": anfis, "replay": replays}

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(f"{__doc__}ROW is one of {', '.join(ROWS)}.")
    print("| Trained on, then tested on | False removed | True missed | True groups hidden | Steps hidden |")
    with tempfile.TemporaryDirectory(prefix="alertsieve-quality-") as scratch:
        for row in sys.argv[2:] or ROWS:
            ROWS[row](Path(sys.argv[1]), Path(scratch))
