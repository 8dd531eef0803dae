"""alertsieve beside its peers, in turn, on the same input. Prints medians and ratios."""

import argparse
import gzip
import json
import os
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

from benchmarks import anfis_peer, logs, peers
from benchmarks.live import live
from benchmarks.workbench import (
    KINDS,
    TRAINING_ALERTS,
    Workbench,
    daemon,
    scalar,
    size,
    timed,
    wait_for_alert,
)
from tests.support.data import DATA
from tests.support.postgres import Server

MILLION = 1_000_000
REPORTS = ("daily", "verdicts", "signatures", "hosts", "groups", "suppressed", "labels", "models")
SECTIONS = ("ingest", "formats", "real", "live", "learning", "large", "anfis", "start")


class Speed:
    def __init__(self, bench: Workbench, repeats: int, data: Path | None) -> None:
        self.bench, self.repeats, self.data = bench, repeats, data

    def compare(self, count: int, contenders: dict[str, Callable[[], float | None]]) -> None:
        """Ratios are to the first contender that is installed."""
        rounds = [[run() for run in contenders.values()] for _ in range(self.repeats)]
        base = None
        for name, seconds in zip(contenders, zip(*rounds, strict=True), strict=True):
            if None in seconds:
                print(f"{name}: not installed")
                continue
            base = base or median(seconds)
            print(
                f"{name}: {count / median(seconds):,.0f} alerts/s, "
                f"{median(seconds):.2f} s, {base / median(seconds):.2f}x"
            )

    def time_ingest(self, kind: str, log: Path, trained_on: str = "fast") -> float:
        with self.bench.scratch(kind, self.bench.trained(kind, trained_on)) as location:
            return timed("--db", location, "ingest", log, "--year", 2026).seconds

    def time_catching_up(self, kind: str, log: Path, count: int) -> float:
        with self.bench.scratch(kind, self.bench.trained(kind)) as location:
            started = time.perf_counter()
            with daemon(location, log) as process:
                wait_for_alert(location, process, TRAINING_ALERTS + count)
                return time.perf_counter() - started

    def time_rsyslog(self, log: Path, count: int) -> float | None:
        with self.bench.scratch("PostgreSQL") as url:
            return peers.rsyslog(log, count, url)

    def against_rsyslog(self, log: Path, count: int, *, also_run: bool) -> None:
        contenders = {"rsyslog into PostgreSQL": partial(self.time_rsyslog, log, count)}
        for kind in KINDS:
            contenders[f"ingest into {kind}"] = partial(self.time_ingest, kind, log)
            if also_run:
                contenders[f"run into {kind}"] = partial(self.time_catching_up, kind, log, count)
        self.compare(count, contenders)

    def ingest(self) -> None:
        self.against_rsyslog(self.bench.log(TRAINING_ALERTS, MILLION), MILLION, also_run=True)

    def formats(self) -> None:
        def ours(name: str) -> Callable[[], float]:
            # CEF names its signatures in its own way, so it needs a model of its own.
            return partial(self.time_ingest, "SQLite", log(name), "cef" if name == "cef" else "fast")

        log = partial(self.bench.log, TRAINING_ALERTS, MILLION)
        self.compare(MILLION, {f"ingest {name}": ours(name) for name in logs.FORMATS})
        for name, peer in (("unified2", peers.u2json), ("cef", peers.pycef)):
            parse = partial(lambda path: timed("parse", path).seconds, log(name))
            self.compare(
                MILLION,
                {
                    peer.__name__: partial(peer, log(name)),
                    f"ingest {name}": ours(name),
                    f"parse {name}": parse,
                },
            )

    def real(self) -> None:
        """Real sensor output. Copies of it make a million alerts, so that start-up does not dominate."""
        if self.data is None:
            print("no --data given")
            return
        fast, spool = (self.bench.folder / name for name in ("real.log", "real.u2"))
        for path, name in ((fast, "alert_fast.txt.gz"), (spool, "bulk.u2.gz")):
            path.write_bytes(gzip.decompress((self.data / "sensors/bulk" / name).read_bytes()) * 10)
        count = fast.read_bytes().count(b"\n")
        self.against_rsyslog(fast, count, also_run=False)
        self.compare(
            count,
            {
                "u2json": partial(peers.u2json, spool),
                "ingest unified2": partial(self.time_ingest, "SQLite", spool),
            },
        )

    def live(self) -> None:
        live(self.bench)

    def learning(self) -> None:
        labels = logs.write_labels(self.bench.folder / "million.csv", 0, MILLION)
        connections = logs.write_darpa_list(self.bench.folder / "tcpdump.list", MILLION)
        for kind in KINDS:
            with self.bench.scratch(kind) as location:
                timed("--db", location, "ingest", self.bench.log(0, MILLION))
                for words in (("label", "--darpa", connections), ("label", "--file", labels), ("train",)):
                    run = timed("--db", location, *words)
                    print(
                        f"{' '.join(words[:2])}, a million alerts, {kind}: "
                        f"{run.seconds:.1f} s, {run.peak_mb:.0f} MB"
                    )

    def large(self) -> None:
        for kind in KINDS:
            with self.bench.scratch(kind, self.bench.trained(kind)) as location:
                rates = []
                for first in range(TRAINING_ALERTS, 11 * MILLION, MILLION):
                    log = logs.write(self.bench.folder / f"part-{first}.log", first, MILLION)
                    rates.append(MILLION / timed("--db", location, "ingest", log).seconds)
                    log.unlink()
                stored, groups = (
                    scalar(location, f"SELECT count(*) FROM {table}")
                    for table in ("alert_rows", "alert_groups")
                )
                print(
                    f"{kind}: {stored:,} alerts in {groups:,} groups, "
                    f"{size(location) / stored:.0f} bytes an alert"
                )
                print(
                    "  ingest, thousand alerts/s by million: "
                    f"{' '.join(f'{rate / 1000:.0f}' for rate in rates)}"
                )
                print(f"  the last million runs at {rates[-1] / rates[0]:.0%} of the first's rate")
                self.time_questions(location, stored)

    def time_questions(self, location: str, stored: int) -> None:
        busiest = scalar(location, "SELECT id FROM alert_groups ORDER BY alert_count DESC LIMIT 1")
        for words in (
            ("queue",),
            ("queue", "--src", "10.0.0.0/8", "--since", "2026-03-20"),
            ("show", stored - 5),
            ("explain", stored - 5),
            ("status", "--json"),
            ("label", stored - 5, "--as", "false-positive"),
            ("label", "--group", busiest, "--as", "false-positive"),
            *(("report", name) for name in REPORTS),
        ):
            seconds = median(
                timed("--db", location, *words, any_status=words[0] == "status").seconds for _ in range(3)
            )
            print(f"  {' '.join(map(str, words))}: {seconds:.2f} s")

    def anfis(self) -> None:
        try:
            print(json.dumps(anfis_peer.compare(self.repeats), indent=2))
        except ImportError:
            print("anfis-toolbox: not installed")

    def start(self) -> None:
        print(f"--help: {median(timed('--help').seconds for _ in range(11)):.3f} s")
        small = self.bench.log(TRAINING_ALERTS, 1000)
        print(f"parse 1,000 alerts: {median(timed('parse', small).seconds for _ in range(5)):.2f} s")
        print(f"ingest 1,000 alerts: {median(self.time_ingest('SQLite', small) for _ in range(5)):.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"any of {', '.join(SECTIONS)}")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--data", type=Path, default=DATA if DATA.is_dir() else None)
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"unknown section {unknown.pop()}")
    os.environ.update(ALERTSIEVE_CONFIG=os.devnull, TZ="UTC")
    sys.stdout.reconfigure(line_buffering=True)
    with tempfile.TemporaryDirectory(prefix="alertsieve-speed-") as folder, Server(durable=True) as server:
        speed = Speed(Workbench(Path(folder), server), options.repeats, options.data)
        for section in options.sections or SECTIONS:
            print(f"\n== {section}")
            getattr(speed, section)()


if __name__ == "__main__":
    main()
