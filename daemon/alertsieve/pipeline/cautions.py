"""What the labels say for and against hiding a batch's alerts, beyond the figures that each group keeps."""

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.features.subjects import subjects
from alertsieve.feedback.vouching import GroupSubjects
from alertsieve.patterns import matching
from alertsieve.patterns.lookback import Lookback
from alertsieve.pipeline.prepare import Scored
from alertsieve.triage.watched_hosts import WatchedHosts
from alertsieve_db.queries import models
from alertsieve_db.queries.control import Control
from alertsieve_db.queries.desk import labels

_WITHOUT_PATTERNS = {
    **dict.fromkeys(("is_active", "has_fallen", "excused"), pl.lit(value=False)),
    **dict.fromkeys(
        ("pattern_id", "pattern_groups", "pattern_part", "misfit", "sign"),
        pl.lit(None, pl.Int64),
    ),
}


class Cautions:
    """Keeps what it has read until the labels change."""

    def __init__(self) -> None:
        self._version: object = None

    def refresh(
        self, connection: Connection, switches: Control, model_id: int | None, settings: Triage
    ) -> None:
        version = (switches.label_revision, model_id, settings.incident_lasts)
        if self._version != version:
            model = models.describe(connection, model_id or 0)
            undone = labels.undone_since(connection, model["created_at"]) if model else []
            lasts = times.duration(settings.incident_lasts)
            self._incidents = WatchedHosts(labels.true_positive_hosts(connection), lasts)
            # The signatures that the model learnt to be harmless only from labels that are now undone.
            self._unlearnt = labels.no_longer_false(connection, undone)
            self._subjects = GroupSubjects()
            self._version = version

    def add_facts(
        self, connection: Connection, rows: pl.DataFrame, scored: Scored, switches: Control, settings: Triage
    ) -> pl.DataFrame:
        """The rows with all else that the verdict table needs. The stream's lookback moves past them."""
        self.refresh(connection, switches, scored.model_id, settings)
        labelled = rows.select(pl.when(pl.col("last_false_time").is_not_null()).then("group_id")).to_series()
        stream, found, facts = scored.stream, scored.subjects, scored.pattern_facts
        # A label may have come since the batch was prepared.
        patterns = scored.patterns.updated(connection, switches)
        if found is None and (patterns or labelled.count()):
            found = subjects(rows)
        new_part = None if found is None else self._subjects.new_parts(connection, found, labelled)
        rows = rows.with_columns(new_part=pl.lit(new_part, pl.Int64))
        if patterns and found is not None:
            if facts is None or patterns is not scored.patterns:
                facts = patterns.facts(rows, found, rows["group_row"])
            if stream.lookback is None or stream.lookback.known != patterns.known:
                stream.lookback = Lookback(connection, stream.id, patterns, rows["clock"][0])
            rows = rows.hstack(facts)
            rows = rows.with_columns(
                misfit=matching.misfit(settings.pattern_lasts), sign=stream.lookback.signs_of(rows)
            )
        else:
            stream.lookback, rows = None, rows.with_columns(**_WITHOUT_PATTERNS)
        if self._unlearnt:
            rows = rows.with_columns(
                familiar=pl.col("familiar") & ~pl.col("signature_key").is_in(self._unlearnt)
            )
        return rows.with_columns(**self._incidents.facts(rows))
