"""What the labels say for and against hiding a batch's alerts, beyond the figures that each group keeps."""

import polars as pl
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.features.subjects import subjects
from alertsieve.feedback.vouching import GroupSubjects
from alertsieve.patterns import matching, signs
from alertsieve.patterns.lookback import Lookback
from alertsieve.patterns.matching import Patterns
from alertsieve.pipeline.prepare import Scored
from alertsieve.triage.watched_hosts import WatchedHosts
from alertsieve_db.queries import models
from alertsieve_db.queries.control import Control
from alertsieve_db.queries.desk import labels

_OF_GROUPS_ALONE = (
    "family",
    "src_network",
    "dst_network",
    "any_src",
    "any_dst",
    "by_src_network",
    "by_dst_network",
)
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
        self._patterns = Patterns()

    def refresh(
        self, connection: Connection, switches: Control, model_id: int | None, settings: Triage
    ) -> None:
        self._patterns.refresh(connection, switches)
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
        self, connection: Connection, rows: pl.DataFrame, scored: Scored, settings: Triage
    ) -> pl.DataFrame:
        """The rows with all else that the verdict table needs. The stream's lookback moves past them."""
        stream = scored.stream
        labelled = rows.select(pl.when(pl.col("last_false_time").is_not_null()).then("group_id")).to_series()
        if self._patterns:
            found = subjects(rows)
            firsts = rows["group_row"].is_first_distinct()
            placed = self._patterns.place(scored.groups.with_columns(rows["family"].filter(firsts)))
            rows = rows.hstack(placed.drop(_OF_GROUPS_ALONE).hstack(signs.keys(placed))[rows["group_row"]])
            rows = rows.with_columns(
                **self._patterns.subject_facts(found, rows["pattern_id"]),
                new_part=self._subjects.new_parts(connection, found, labelled),
            )
            if stream.lookback is None or stream.lookback.known != self._patterns.known:
                stream.lookback = Lookback(connection, stream.id, self._patterns, rows["clock"][0])
            rows = rows.with_columns(
                misfit=matching.misfit(settings.pattern_lasts), sign=stream.lookback.signs_of(rows)
            )
        else:
            stream.lookback = None
            rows = rows.with_columns(**_WITHOUT_PATTERNS, new_part=pl.lit(None, pl.Int64))
            # A label is in force a moment before its pattern is learnt.
            if labelled.count():
                rows = rows.with_columns(
                    new_part=self._subjects.new_parts(connection, subjects(rows), labelled)
                )
        if self._unlearnt:
            rows = rows.with_columns(familiar=pl.col("familiar") & ~pl.col("family").is_in(self._unlearnt))
        return rows.with_columns(**self._incidents.facts(rows))
