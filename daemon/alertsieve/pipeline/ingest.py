"""Storing existing files, once."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass

from alertsieve.config.settings import Config
from alertsieve.pipeline.commit import Stored
from alertsieve.pipeline.pipeline import Pipeline
from alertsieve.pipeline.reconciling import Reconciler
from alertsieve.tail.batch import Conflict, Watch
from alertsieve.tail.reader import Reader
from alertsieve.text import counted
from alertsieve_db.database import Database
from alertsieve_db.errors import Unavailable
from alertsieve_db.queries.ingest import batches as stored_batches


@dataclass(frozen=True)
class Ingested:
    stored: Stored
    warnings: list[str]
    errors: list[str]
    # How many alerts were passed over, by their log and the richer one that had stored them.
    duplicates: Counter[tuple[str, str]]
    notes: list[str]


def ingest(
    database: Database,
    watches: Sequence[Watch],
    config: Config,
    progress: Callable[[int, int], None] = lambda done, total: None,
) -> Ingested:
    """Store what is new in the logs. `progress` is told how many bytes are done, and of how many."""
    by_file: dict[tuple[int, str], Stored] = defaultdict(Stored)
    causes: dict[str, str] = {}
    result = Ingested(Stored(), [], [], Counter(), [])
    with (
        closing(Reader(watches, database)) as reader,
        closing(Pipeline(database, config)) as pipeline,
    ):
        done, total = 0, reader.pending_bytes()
        while True:
            try:
                for batch, stored in pipeline.store(Reconciler(database).batches(reader.batches())):
                    result.notes.extend(f"{batch.path}: {note}" for note in batch.notes)
                    if batch.duplicates:
                        result.duplicates[batch.path, batch.duplicates[0]] += batch.duplicates[1]
                    by_file[batch.source_id, batch.path].add(stored)
                    if batch.parsed.rejects:
                        causes.setdefault(batch.path, batch.parsed.rejects[0].cause)
                    done += batch.size
                    progress(done, total)
                break
            except Conflict:
                reader.reset()
        problems = reader.problems()
        result.notes.extend(f"{path}: {why}" for path, why in reader.passed_over().items())
        # It can wait for the next time.
        with suppress(Unavailable):
            while reader.expire_marks():
                pass

    repeating = {path for path, _ in result.duplicates}
    for problem in problems:
        (result.errors if problem.fatal else result.warnings).append(f"{problem.path}: {problem.message}")
    with database.read() as connection:
        for (source_id, path), stored in by_file.items():
            result.stored.add(stored)
            cause = f" (the first: {causes[path]})" if path in causes else ""
            has_alerts = stored.alerts or path in repeating
            if not has_alerts and (
                stored.rejected or not stored_batches.alerts_of_source(connection, source_id)
            ):
                if records := stored.rejected + stored.skipped + stored.orphans:
                    result.errors.append(f"{path}: {counted(records, 'record')} but no readable alert{cause}")
            elif stored.rejected:
                result.warnings.append(
                    f"{path}: {counted(stored.rejected, 'record')} could not be read{cause}"
                )
    return result
