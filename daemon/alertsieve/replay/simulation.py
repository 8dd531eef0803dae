"""Replaying labelled alerts from an empty database, with a simulated analyst who sees only what is shown."""

import tempfile
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import polars as pl

from alertsieve import times
from alertsieve.config.settings import Config
from alertsieve.features.context import SensorClock
from alertsieve.feedback import labelling, targets
from alertsieve.feedback.actions import Author
from alertsieve.pipeline.pipeline import Pipeline, as_parsed
from alertsieve.replay.baselines import Baselines, Scorecard, score
from alertsieve.tail.batch import Batch
from alertsieve.training.trainer import train
from alertsieve_db.database import Database
from alertsieve_db.queries import hindsight, selection
from alertsieve_db.queries.filters import Filter
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED, Decision

METHOD = "alertsieve"
_ANALYST = "simulated analyst"
_JUDGED_COLUMNS = ("id", "hour", "sensor", "group_id", "is_true", "attack_type", "decision")
_WOULD_SUPPRESS = [int(each) for each in Decision if each.withheld or each.verdict == "suppress"]


@dataclass(frozen=True)
class Replayed:
    alerts: int
    days: float
    group_labels: int
    trainings: int
    scorecards: list[Scorecard]


def replay(
    alerts: pl.DataFrame,
    config: Config,
    labels_a_day: int,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Replayed:
    """Replay a batch that has `sensor`, `is_true` (null if unknown) and `attack_type` beside its columns.

    The analyst looks every hour, and a model is trained at the end of each day that brought labels.
    """
    alerts = _in_hours(alerts)
    start, baselines, judged = alerts["clock"][0], Baselines(), []
    done = trainings = trained_on = 0
    with (
        tempfile.TemporaryDirectory(prefix="alertsieve-replay-") as folder,
        Database.open(str(Path(folder) / "replay.db")) as database,
        closing(Pipeline(database, config)) as pipeline,
    ):
        analyst = _Analyst(database, labels_a_day)
        for day in alerts.with_columns(day=pl.col("hour") // 24).partition_by("day"):
            for hour in day.partition_by("hour"):
                rows = _store(database, pipeline, hour)
                judged.append(rows.select(_JUDGED_COLUMNS).hstack(baselines.suppress(rows)))
                now = start + (hour["hour"][0] + 1) * times.HOUR
                baselines.learn(analyst.work(rows, hour["hour"][0], now))
                done += hour.height
                progress(done, alerts.height)
            if config.training.enabled and analyst.labels > trained_on and done < alerts.height:
                outcome = train(
                    database,
                    config.training,
                    who=_ANALYST,
                    home_networks=config.home,
                    clock=partial(int, now),
                ).outcome
                baselines.retrain()
                trainings, trained_on = trainings + (outcome != "no-labels"), analyst.labels

    results = pl.concat(judged).with_columns(after_first_day=pl.col("hour") >= 24)
    kept = ~pl.col("id").is_in(analyst.released.implode())
    suppressed = (pl.col("decision") >= FIRST_SUPPRESSED) & kept
    would_be = pl.col("decision").is_in(_WOULD_SUPPRESS) & kept
    cards = [score(METHOD, results, removed=suppressed, missed=would_be)]
    cards += [score(name, results, removed=pl.col(name), missed=pl.col(name)) for name in Baselines.NAMES]
    days = (alerts["clock"][-1] - start) / times.DAY
    return Replayed(alerts.height, days, analyst.labels, trainings, cards)


def _in_hours(alerts: pl.DataFrame) -> pl.DataFrame:
    """Interleave the sensors by their clocks, keeping each one's order, and number the hours."""
    clocked = pl.concat(
        rows.with_columns(
            clock=pl.Series(SensorClock().advance(rows["time"].to_numpy() // 1000)).cum_max() * 1000
        )
        for rows in alerts.partition_by("sensor")
    )
    return clocked.sort("clock", maintain_order=True).with_columns(
        hour=(pl.col("clock") - pl.min("clock")) // times.HOUR, source_id=pl.col("sensor").rank("dense")
    )


def _store(database: Database, pipeline: Pipeline, hour: pl.DataFrame) -> pl.DataFrame:
    """Send alerts down the live path, and return them with what it stored."""
    parts = hour.partition_by("sensor")
    with database.read() as connection:
        before = selection.last_alert_id(connection)
    for _ in pipeline.store(
        Batch(rows["sensor"][0], rows["source_id"][0], "replay", as_parsed(rows)) for rows in parts
    ):
        pass
    with database.read() as connection:
        stored = selection.alerts_after(
            connection,
            before,
            ["id", "group_id", "ordinal", "shown_ordinal", "decision", "score"],
        )
    return pl.concat(parts).hstack(stored)


class _Analyst:
    """Splits the day's labels over its hours, and between the noisiest and the most alarming groups."""

    def __init__(self, database: Database, labels_a_day: int) -> None:
        self._database, self._labels_a_day = database, labels_a_day
        self._waiting: pl.DataFrame | None = None
        self._day = self._today = self.labels = 0
        self._hidden: list[pl.DataFrame] = []
        self.released = pl.Series("id", dtype=pl.Int64)

    def _shown(self, rows: pl.DataFrame) -> pl.DataFrame:
        """Those of an hour's alerts that are shown, and any that hindsight has just brought back."""
        is_shown = pl.col("decision") < FIRST_SUPPRESSED
        self._hidden.append(rows.filter(~is_shown))
        with self._database.read() as connection:
            released = hindsight.released_ids(connection, skip=len(self.released))
        self.released.extend(released)
        back = [each.filter(pl.col("id").is_in(released.implode())) for each in self._hidden if len(released)]
        return pl.concat([*back, rows.filter(is_shown)])

    def work(self, rows: pl.DataFrame, hour: int, now: int) -> pl.DataFrame:
        """Look at the queue, and return the alerts labelled, with `is_true` as the analyst judged it."""
        shown = self._shown(rows).drop_nulls("is_true")
        waiting = shown if self._waiting is None else pl.concat([self._waiting, shown], rechunk=True)
        if hour // 24 != self._day:
            self._day, self._today = hour // 24, 0
        allowed = -(-self._labels_a_day * (hour % 24 + 1) // 24) - self._today
        queue = waiting.group_by("group_id").agg(pl.len(), pl.max("score"), newest=pl.max("id"))
        noisiest = queue.sort("len", "newest", descending=True)["group_id"].head(-(-allowed // 2))
        alarming = queue.sort("score", "newest", descending=True, nulls_last=True)["group_id"]
        chosen = pl.col("group_id").is_in(
            noisiest.append(alarming).unique(maintain_order=True).head(allowed).implode()
        )

        self._waiting = waiting.filter(~chosen)
        labelled = waiting.filter(chosen).with_columns(
            pl.col("is_true").any().over("group_id"),
            pl.col("attack_type").drop_nulls().first().over("group_id"),
        )
        if labelled.height:
            author = Author(who=_ANALYST, at=now)
            labelling.label(self._database, targets.of_alerts(self._database, labelled), author)
            # An attack's group that now shows only false alerts is over.
            over = labelled.filter(~pl.col("is_true"), pl.col("decision") == int(Decision.ESCALATE_LABEL))
            if over.height:
                covered = targets.by_filter(self._database, Filter(groups=tuple(over["group_id"].unique())))
                labelling.resolve(self._database, covered, author)
        self._today += labelled["group_id"].n_unique()
        self.labels += labelled["group_id"].n_unique()
        return labelled
