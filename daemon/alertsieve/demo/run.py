"""The whole loop on synthetic traffic, in a scratch database."""

import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from pathlib import Path

import polars as pl

from alertsieve.config.settings import Config
from alertsieve.demo.synthetic import Alert, traffic
from alertsieve.feedback import labelling, targets
from alertsieve.feedback.actions import Author
from alertsieve.pipeline.ingest import ingest
from alertsieve.pipeline.sources import watches
from alertsieve.service.follower import Follower
from alertsieve.training.trainer import train
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED

APPENDS = 10


def run_demo(say: Callable[[str], None]) -> None:
    start = datetime.now(UTC) - timedelta(days=3, hours=1)
    history = traffic(start, 48, desktops=30, attackers=12, seed=1)
    # Ten desktops are new, so the model must judge groups that nobody has labelled.
    today = traffic(start + timedelta(days=2), 24, desktops=40, attackers=4, seed=2)
    config = Config(sensor="demo", timezone="UTC")
    say("alertsieve demo. The traffic is synthetic, and the database is a scratch one.\n")

    with (
        tempfile.TemporaryDirectory(prefix="alertsieve-demo-") as folder,
        Database.open(f"{folder}/demo.db") as database,
    ):
        log = Path(folder) / "alert_fast.txt"
        log.write_text("".join(alert.line for alert in history))
        sources = watches(config, [str(log)])
        stored = ingest(database, sources, config).stored
        say(
            f"1. ingest  two days of Snort alerts: {stored.alerts:,} stored, "
            f"{stored.count('review'):,} to review"
        )

        truth = _with_truth(database, 0, history)
        labels = targets.by_id(database, truth.drop("decision"))
        outcome, _ = labelling.label(database, labels, Author(who="demo", origin="file"))
        say(
            f"2. label   {truth['is_true'].sum():,} of them true "
            f"and the rest false, in {outcome.groups:,} groups"
        )
        trained = train(database, config.training, who="demo", home_networks=config.home)
        say(f"3. train   {trained.summary}")

        _follow(Follower(database, sources, config), log, today)
        say(
            "4. run     followed the log through a third day: "
            f"{len(today):,} alerts, with new hosts and new attackers\n"
        )
        _summarise(_with_truth(database, len(history), today), say)


def _with_truth(database: Database, after: int, alerts: list[Alert]) -> pl.DataFrame:
    with database.read() as connection:
        stored = selection.alerts_after(connection, after, ["id", "decision"])
    types = pl.Series([alert.attack_type for alert in alerts], dtype=pl.String)
    return stored.with_columns(attack_type=types, is_true=types.is_not_null())


def _follow(follower: Follower, log: Path, alerts: list[Alert]) -> None:
    with ThreadPoolExecutor(1) as pool:
        following = pool.submit(follower.run)
        try:
            step = len(alerts) // APPENDS + 1
            for start in range(0, len(alerts), step):
                with log.open("a") as file:
                    file.writelines(alert.line for alert in alerts[start : start + step])
                time.sleep(0.1)
            while follower.stored.alerts < len(alerts) and not following.done():
                time.sleep(0.05)
        finally:
            follower.stop()
        following.result()


def _summarise(alerts: pl.DataFrame, say: Callable[[str], None]) -> None:
    shown = alerts.filter(pl.col("decision") < FIRST_SUPPRESSED)
    say(f"{'Alerts shown on the third day':32}{'before':>8}{'after':>8}")
    rows = {"false positives": ~pl.col("is_true"), "true positives": pl.col("is_true")}
    for name in alerts["attack_type"].drop_nulls().unique().sort():
        rows[f"  {name}"] = pl.col("attack_type") == name
    for name, which in rows.items():
        say(f"  {name:30}{alerts.filter(which).height:>8,}{shown.filter(which).height:>8,}")
    removed = 1 - shown.filter(~pl.col("is_true")).height / alerts.filter(~pl.col("is_true")).height
    missed = alerts.filter("is_true").height - shown.filter("is_true").height
    say(
        f"\n{removed:.1%} of the false positives were hidden, "
        f"and {missed:,} of the true ones. Every alert is still stored."
    )
