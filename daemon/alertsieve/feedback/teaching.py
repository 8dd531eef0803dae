"""When patterns are learnt: after labels, after an upgrade, and when what is inside changes."""

import polars as pl

from alertsieve.feedback.vouching import store_subjects
from alertsieve.patterns.learning import learn
from alertsieve_db.database import Database
from alertsieve_db.queries import control, patterns
from alertsieve_db.queries.desk import labels
from alertsieve_db.queries.ingest import streams

# Of the labels from before there were patterns, those on so many groups are read.
MOST_OLDER_GROUPS = 50_000


def teach(database: Database, groups: pl.DataFrame) -> None:
    """Learn from these groups' new false labels. It reads their alerts, so call it outside any lock."""
    store_subjects(database, groups["group_id"].to_list())
    with database.write() as connection:
        learn(connection, groups["family"].unique())


def declare_home(database: Database, sensor_id: int, networks: tuple[str, ...] | None) -> None:
    """Record a sensor's `home_networks`, and learn the patterns if they have changed or never were learnt."""
    setting = ",".join(networks) if networks else None
    with database.read() as connection:
        has_changed = streams.home_settings(connection).get(sensor_id) != setting
    if read_older_labels(database) or has_changed:
        with database.write() as connection:
            labels.take_turn(connection)
            streams.set_home(connection, sensor_id, setting)
            learn(connection, ())


def read_older_labels(database: Database) -> bool:
    """Store what the labels saw if patterns were never learnt, and say whether there were any."""
    with database.read() as connection:
        if control.read(connection).pattern_revision:
            return False
        group_ids = patterns.newest_false_groups(connection, MOST_OLDER_GROUPS)
    store_subjects(database, group_ids)
    return bool(group_ids)
