"""The second half of a batch's path: verdicts, alerts, summaries and read position, in one transaction."""

import json
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.config.settings import Triage
from alertsieve.formats.base import as_frame
from alertsieve.formats.envelopes.repeats import LAST_ALERTS
from alertsieve.patterns import hindsight
from alertsieve.pipeline.cautions import Cautions
from alertsieve.pipeline.prepare import Prepared, Scored
from alertsieve.pipeline.recent import Recent
from alertsieve.pipeline.summaries import daily_totals, group_summaries, hits
from alertsieve.tail.batch import Conflict
from alertsieve.triage.rules import with_address_keys
from alertsieve.triage.verdicts import decide
from alertsieve_db.database import Database
from alertsieve_db.queries import control
from alertsieve_db.queries.ingest import batches, rejects, streams
from alertsieve_db.schema.decisions import FIRST_SUPPRESSED, Decision


@dataclass
class Stored:
    """What one or more batches added."""

    decisions: Counter[Decision] = field(default_factory=Counter)
    rejected: int = 0
    skipped: int = 0
    # Packets whose event is in no log that was read.
    orphans: int = 0
    # Earlier alerts, or these, that hindsight brought back.
    released: int = 0

    @property
    def alerts(self) -> int:
        return self.decisions.total()

    def count(self, verdict: str) -> int:
        return sum(count for decision, count in self.decisions.items() if decision.verdict == verdict)

    def add(self, other: "Stored") -> None:
        self.decisions += other.decisions
        self.rejected += other.rejected
        self.skipped += other.skipped
        self.orphans += other.orphans
        self.released += other.released


class Committer:
    def __init__(self, database: Database, settings: Triage) -> None:
        self._database = database
        self.settings = settings
        self._recent = Recent()
        self._cautions = Cautions()
        # A process may have ended between a batch and its releases.
        self._has_due = True

    def commit(self, prepared: Prepared) -> Stored:
        batch, scored = prepared.batch, prepared.scored
        stored = Stored(rejected=len(batch.parsed.rejects), skipped=batch.parsed.skipped)
        ids = pl.Series(dtype=pl.Int64)
        with self._database.write() as connection:
            recent = self._still_recent(prepared.sensor_id, batches.begin(connection, prepared.sensor_id))
            batch.save(connection)
            late = _late_attachments(connection, prepared)
            if scored is not None:
                rows, recent = self._store_alerts(connection, prepared, scored, recent)
                ids = rows["id"]
                counts = np.bincount(rows["decision"].to_numpy())
                stored.decisions.update(
                    {Decision(code): int(counts[code]) for code in np.flatnonzero(counts).tolist()}
                )
            if batch.parsed.attachments.height:
                own = batch.parsed.attachments.filter(pl.col("row").is_not_null())
                attached = pl.concat(
                    [late, own.with_columns(alert_id=ids.gather(own["row"]))], how="diagonal"
                )
                batches.save_attachments(connection, attached)
                stored.orphans = attached["alert_id"].null_count()
            _store_rejects(connection, prepared)
            batches.add_progress(
                connection,
                source_id=batch.source_id,
                stream_id=scored.stream.id if scored else None,
                alert_count=len(ids),
                skipped_count=stored.skipped,
                last_alert_time=scored.rows["time"][-1] if scored else None,
            )
        self._recent = recent
        if scored is not None:
            scored.stream.last_alert_id = ids[-1]
        stored.released = self.release_due()
        return stored

    def release_due(self) -> int:
        if not self._has_due:
            return 0
        released, revisions = hindsight.release_due(self._database)
        self._has_due = False
        # Our own release has changed only these groups, so the other recent ones still hold.
        if revisions.get(self._recent.sensor_id) == self._recent.revision + 1:
            self._recent = self._recent.without_groups(released["group_id"])
        return released.height

    def refresh(self, connection: Connection, switches: control.Control, model_id: int | None) -> None:
        self._cautions.refresh(connection, switches, model_id, self.settings)

    def _still_recent(self, sensor_id: int, revision: int) -> Recent:
        untouched = (self._recent.sensor_id, self._recent.revision) == (sensor_id, revision - 1)
        return replace(self._recent if untouched else Recent(sensor_id), revision=revision)

    def _store_alerts(
        self, connection: Connection, prepared: Prepared, scored: Scored, recent: Recent
    ) -> tuple[pl.DataFrame, Recent]:
        switches = control.read(connection)
        signatures = recent.signatures.look_up(scored.signatures, partial(batches.signature_ids, connection))
        groups = recent.groups.look_up(scored.groups, partial(batches.group_states, connection))
        is_new = groups["id"].is_null()
        group_ids = groups["id"].scatter(
            is_new.arg_true(), batches.new_group_ids(connection, int(is_new.sum()))
        )

        group_row = scored.rows["group_row"].to_numpy()
        order = np.argsort(group_row.astype(np.min_scalar_type(groups.height)), kind="stable")
        counts, suppressed = (
            groups[name].fill_null(0).to_numpy() for name in ("alert_count", "suppressed_count")
        )
        rows = scored.rows.with_columns(
            batches.new_alert_ids(connection, scored.rows.height),
            *groups.select("digest", *batches.LABEL_STATE)[group_row],
            group_id=group_ids.gather(group_row),
            signature_id=signatures["id"].gather(scored.rows["signature_row"]),
            ordinal=_count_in_group(np.ones(len(order), np.bool_), group_row, order, counts),
            latest=_latest_times(scored.rows, groups["last_seen"].gather(group_row)),
        )
        rows = self._cautions.add_facts(connection, rows, scored, switches, self.settings)
        verdicts = decide(
            rows,
            self.settings,
            threshold=scored.threshold,
            halted=switches.model_halted is not None,
            suppression_on=switches.suppression_on,
        )
        decisions = verdicts["decision"]
        rows = rows.with_columns(
            *verdicts,
            shown_ordinal=_count_in_group(
                decisions.to_numpy() < FIRST_SUPPRESSED, group_row, order, counts - suppressed
            ),
            model_id=pl.lit(scored.model_id, pl.Int64),
            stream_id=scored.stream.id,
            source_id=prepared.batch.source_id,
        )

        summaries = group_summaries(rows, groups.with_columns(group_ids))
        new = (
            summaries.hstack(scored.groups.drop("digest"))
            .filter(is_new)
            .with_columns(sensor_id=prepared.sensor_id)
        )
        batches.save_groups(
            connection, with_address_keys(new) if new.height else new, summaries.filter(~is_new)
        )
        batches.save_alerts(connection, rows)
        _add_totals(connection, rows, prepared.sensor_id, scored.model_id)
        if scored.stream.lookback and scored.stream.lookback.look_back(connection, rows):
            self._has_due = True
        _advance_stream(connection, prepared.sensor_id, scored, rows["id"])
        return rows, replace(
            recent,
            signatures=recent.signatures.after(signatures),
            groups=recent.groups.after(summaries.select(groups.columns).cast(groups.schema)),
        )


def _add_totals(connection: Connection, rows: pl.DataFrame, sensor_id: int, model_id: int | None) -> None:
    batches.add_daily_totals(connection, daily_totals(rows, sensor_id))
    if rows["rule_id"].count():
        batches.add_rule_hits(connection, hits(rows, "rule_id", sensor_id))
    if (by_pattern := rows["decision"] == int(Decision.SUPPRESS_PATTERN)).any():
        hidden = rows.select("pattern_id", "time").filter(by_pattern)
        batches.add_pattern_hits(connection, hits(hidden, "pattern_id", sensor_id))
    if model_id is not None:
        by_model = int((rows["decision"] == int(Decision.SUPPRESS_MODEL)).sum())
        batches.add_model_totals(
            connection, model_id=model_id, sensor_id=sensor_id, first_alert_id=rows["id"][0], hidden=by_model
        )


def _latest_times(rows: pl.DataFrame, last_seen: pl.Series) -> pl.Series:
    """The latest time that each alert's sensor or group had reached, but never one in the future."""
    in_batch = pl.col("time") if rows["time"].is_sorted() else pl.col("time").cum_max().over("group_row")
    return rows.select(
        pl.max_horizontal("clock", in_batch, last_seen).clip(upper_bound=times.now())
    ).to_series()


def _count_in_group(
    counted: NDArray[np.bool_],
    group_row: NDArray[np.int64],
    order: NDArray[np.int64],
    before: NDArray[np.int64],
) -> NDArray[np.int64]:
    """A running count within each group, going on from `before`. `order` sorts the alerts by group."""
    totals = np.bincount(group_row[counted], minlength=len(before))
    running = np.empty(len(order), np.int64)
    running[order] = np.cumsum(counted[order])
    running += (before - np.cumsum(totals) + totals)[group_row]
    return running


def _advance_stream(connection: Connection, sensor_id: int, scored: Scored, ids: pl.Series) -> None:
    stream = scored.stream
    if not streams.advance(
        connection,
        sensor=sensor_id,
        stream=stream.id,
        expected=stream.last_alert_id,
        first=ids[0],
        last=ids[-1],
        now=scored.clock,
        latest=scored.latest_time,
    ):
        raise Conflict("another process has written to this sensor's stream")
    if scored.snapshot is not None:
        streams.save_snapshot(connection, stream.id, ids[-1], scored.snapshot)


def _late_attachments(connection: Connection, prepared: Prepared) -> pl.DataFrame:
    """The attachments whose events came in earlier batches, with those alerts' ids."""
    late = prepared.batch.parsed.attachments
    if not late["row"].null_count():
        return late.clear()
    late = late.filter(pl.col("row").is_null())
    owners = batches.alerts_of_events(connection, prepared.batch.source_id, late["event_key"].drop_nulls())
    late = late.join(owners, on="event_key", how="left", maintain_order="left")
    batches.fill_lengths(connection, late.drop_nulls(["alert_id", "length"]).unique("alert_id", keep="first"))
    return late


def _store_rejects(connection: Connection, prepared: Prepared) -> None:
    batch, unread = prepared.batch, prepared.batch.parsed.rejects
    state = {key: value for key, value in batch.parsed.state.items() if key != LAST_ALERTS}
    for start in range(0, len(unread), rejects.MOST_IN_A_PACK):
        records = as_frame(unread[start : start + rejects.MOST_IN_A_PACK]).with_columns(
            at=times.now(),
            source_id=batch.source_id,
            sensor_id=prepared.sensor_id,
            path=pl.lit(batch.path.encode(errors="backslashreplace").decode()),
            parser_state=pl.lit(json.dumps(state)),
        )
        rejects.save(connection, records)
