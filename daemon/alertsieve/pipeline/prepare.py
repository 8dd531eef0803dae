"""The first half of a batch's path: all that can be worked out before its transaction opens."""

import logging
from dataclasses import dataclass

import numpy as np
import polars as pl
from numpy.typing import NDArray

from alertsieve.config.settings import Config
from alertsieve.digests import row_digests
from alertsieve.features.levels import named, pack
from alertsieve.features.subjects import subjects
from alertsieve.feedback import teaching
from alertsieve.patterns.definition import FAMILY
from alertsieve.patterns.matching import Patterns
from alertsieve.pipeline.streams import Stream, Streams
from alertsieve.tail.batch import Batch
from alertsieve.triage import model_archive
from alertsieve.triage.model import Model
from alertsieve.triage.rule_files import RuleBook
from alertsieve_db.database import Database
from alertsieve_db.queries import control, models
from alertsieve_db.queries.ingest import streams

log = logging.getLogger(__name__)

SIGNATURE_COLUMNS = ("signature_key", "gid", "sid", "rev", "signature", "classification", "priority")
GROUP_COLUMNS = ("signature_key", "src_ip", "dst_ip", "src_name", "dst_name")
_UNSCORED = {
    "score": pl.lit(None, pl.Float32),
    "predicted_type": pl.lit(None, pl.String),
    **dict.fromkeys(
        ("original", "known", "like_attack", "new_direction", "familiar"), pl.lit(None, pl.Boolean)
    ),
}


@dataclass(frozen=True)
class Scored:
    """A batch's alerts with their features, scores and rule matches."""

    stream: Stream
    # The alerts, where `signature_row` and `group_row` point into the two frames below.
    rows: pl.DataFrame
    signatures: pl.DataFrame
    groups: pl.DataFrame
    # The patterns as they then were, and if there were any, the alerts' subjects and `Patterns.facts`.
    patterns: Patterns
    subjects: pl.DataFrame | None
    pattern_facts: pl.DataFrame | None
    model_id: int | None
    threshold: float | None
    clock: int
    latest_time: int
    snapshot: bytes | None


@dataclass(frozen=True)
class Prepared:
    batch: Batch
    sensor_id: int
    scored: Scored | None


class Preparer:
    def __init__(self, database: Database, config: Config) -> None:
        self._database = database
        self.streams = Streams(database)
        self._model: tuple[int | None, Model | None] = (None, None)
        self.patterns = Patterns()
        self.configure(config)

    def configure(self, config: Config) -> None:
        self._home = config.home
        self._sensor_ids: dict[str, int] = {}
        self.rule_book = RuleBook(self._database, config.triage.rules)

    def prepare(self, batch: Batch) -> Prepared:
        if batch.sensor not in self._sensor_ids:
            with self._database.write() as connection:
                sensor_id = streams.sensor_id(connection, batch.sensor)
            teaching.declare_home(self._database, sensor_id, self._home)
            self._sensor_ids[batch.sensor] = sensor_id
        sensor_id = self._sensor_ids[batch.sensor]
        return Prepared(
            batch, sensor_id, self._score(batch, sensor_id) if batch.parsed.alerts.height else None
        )

    def _score(self, batch: Batch, sensor_id: int) -> Scored:
        alerts = batch.parsed.alerts
        with self._database.read() as connection:
            switches = control.read(connection)
            patterns = self.patterns = self.patterns.updated(connection, switches)
        # An import without the configuration may have taken the setting off this sensor.
        if self._home and not set(self._home) <= set((switches.home_networks or "").split(",")):
            teaching.declare_home(self._database, sensor_id, self._home)
        model = self.active_model(switches.active_model_id)
        rules = self.rule_book.current(switches.mute_revision)
        stream = self.streams.for_source(batch.source_id, sensor_id, alerts["time"][0])
        levels, clock, dst_age = stream.context.advance(alerts)
        stream.unsaved_alerts += alerts.height

        signatures, signature_row = _distinct(alerts, SIGNATURE_COLUMNS)
        groups, group_row = _distinct(alerts, GROUP_COLUMNS)
        signatures = signatures.with_columns(row_digests(signatures), FAMILY)
        rows = alerts.with_columns(
            signatures["family"].gather(signature_row),
            pack(levels),
            *rules.match(alerts, signatures, batch.sensor),
            **(model.assess(alerts, levels).to_dict() if model else _UNSCORED),
            **named(levels),
            dst_age=dst_age,
            clock=clock,
            sensor_time=stream.times_of_late(alerts["time"]),
            signature_row=signature_row,
            group_row=group_row,
        )
        found = subjects(alerts) if patterns else None
        return Scored(
            stream=stream,
            rows=rows,
            signatures=signatures,
            groups=groups.with_columns(row_digests(groups, batch.sensor)),
            patterns=patterns,
            subjects=found,
            pattern_facts=None if found is None else patterns.facts(rows, found, rows["group_row"]),
            model_id=switches.active_model_id if model else None,
            threshold=model.threshold if model else None,
            clock=(stream.context.clock.now or 0) * 1000,
            latest_time=stream.latest_time,
            snapshot=stream.snapshot_if_due(),
        )

    def active_model(self, model_id: int | None) -> Model | None:
        if model_id != self._model[0]:
            self._model = (model_id, None if model_id is None else self._load(model_id))
        return self._model[1]

    def _load(self, model_id: int) -> Model | None:
        with self._database.read() as connection:
            data = models.data(connection, model_id)
        try:
            model = model_archive.load(data or b"")
        except model_archive.UnusableModelError as error:
            log.error("going on without model %d, so it hides nothing: %s", model_id, error)
            return None
        log.info("using model %d (%s)", model_id, model.kind)
        return model


def _distinct(alerts: pl.DataFrame, columns: tuple[str, ...]) -> tuple[pl.DataFrame, NDArray[np.int64]]:
    """The distinct values of some columns in order of appearance, and each alert's row among them."""
    varying = [name for name in columns if alerts[name].null_count() < alerts.height]
    numbered = alerts.select(varying).with_row_index()
    first = numbered.select(pl.col("index").min().over(varying)).to_series().to_numpy()
    is_first = first == np.arange(alerts.height)
    return alerts.select(columns).filter(is_first), (np.cumsum(is_first) - 1)[first]
