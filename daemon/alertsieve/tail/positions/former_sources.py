"""Handing over to the present sources what the database holds under other names for the same files."""

import socket
from collections import defaultdict

from alertsieve.tail.discovery.survey import Found, Survey
from alertsieve.tail.positions.source_record import source_key
from alertsieve_db.database import Database
from alertsieve_db.queries.ingest import positions
from alertsieve_db.queries.ingest.positions import SourceRow


def merge(database: Database, survey: Survey) -> None:
    """Spare reading those files again, and keep `status` from watching a name that nobody reads."""
    with database.read() as connection:
        rows = positions.list_sources(connection, socket.gethostname())
    rows = [
        row
        for row in rows
        if row.merged_into is None
        and (row.sensor, row.name) not in survey.sources
        and (row.sensor, row.name) not in survey.searched
    ]
    if not rows:
        return
    owners = {(found.watch.sensor, path): found for found in survey.sources.values() for path in found.paths}
    former: dict[Found, list[SourceRow]] = defaultdict(list)
    for row in rows:
        paths = [row.name, f"{row.name}.gz"]
        # The last number of a host's address may have been taken for a rotation's.
        paths += [row.path] if row.path and row.path.startswith(f"{row.name}.") else []
        by_file = next((owners[row.sensor, path] for path in paths if (row.sensor, path) in owners), None)
        if found := by_file or survey.source_of(row.sensor, row.name):
            former[found].append(row)
    for found, own in former.items():
        with database.write() as connection:
            positions.merge(connection, own, source_key(found.watch.sensor, found.name))
