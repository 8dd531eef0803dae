"""The tables. Times are microseconds since the epoch, UTC.

There are no foreign keys: they would cost a lookup for every alert.
"""

from sqlalchemy import (
    REAL,
    BigInteger,
    Boolean,
    Column,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    SmallInteger,
    Table,
    Text,
    UniqueConstraint,
    text,
)

metadata = MetaData()

DAY = 86_400_000_000

# Only a column declared INTEGER becomes SQLite's row id.
BigId = BigInteger().with_variant(Integer(), "sqlite")

# Alerts are indexed by group within blocks of ids, so that writing touches only the newest index pages.
BLOCK_SIZE = 65536
# The decisions of the audit sample. A query must spell it just so, or the index is not used.
IS_AUDITED = "decision BETWEEN 20 AND 29"


def _count(name: str) -> Column[int]:
    return Column(name, BigInteger, nullable=False, server_default="0")


def _partial_index(name: str, column: str, where: str) -> Index:
    return Index(name, column, sqlite_where=text(where), postgresql_where=text(where))


# One row, which writers read with every batch.
control = Table(
    "control",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("suppression_on", Boolean, nullable=False),
    Column("active_model_id", Integer),
    # Why the audit sample has stopped the models from suppressing.
    Column("model_halted", Text),
    Column("label_revision", BigInteger, nullable=False),
    Column("mute_revision", BigInteger, nullable=False),
    # The audit judges models by the alerts after the first id, and after a stop, up to the second.
    _count("audit_after_id"),
    Column("halted_at_id", BigInteger),
    # Where the database lives. A restored copy finds another's here.
    Column("origin", Text),
    # How far over its size limit retention's last pass had to leave the data, and when that was.
    _count("excess_bytes"),
    Column("pruned_at", BigInteger),
    Column("forwarding_mark", Text),
    _count("pattern_revision"),
    # What was inside when the patterns were learnt, with commas between. Null until they first are.
    Column("home_networks", Text),
)

# SQLite's stand-in for sequences: ids are never reused, whatever is deleted.
counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("last_id", BigInteger, nullable=False),
)

# Whoever changes a sensor's alerts or groups locks its row, so a sensor's ids commit in order.
sensors = Table(
    "sensors",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    # Counts those locks.
    Column("revision", BigInteger, nullable=False, server_default="0"),
    Column("last_alert_id", BigInteger, nullable=False, server_default="0"),
    # The setting of the process that last stored its alerts, for those who label on other hosts.
    Column("home_networks", Text),
)

# One run of a sensor's alerts with its own clock and context. An import of old logs gets another.
streams = Table(
    "streams",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("sensor_id", Integer, nullable=False),
    Column("clock", BigInteger),
    Column("first_alert_id", BigInteger),
    Column("last_alert_id", BigInteger, nullable=False, server_default="0"),
    # The latest time of any of its alerts, but never ahead of this host's clock. It never goes back.
    _count("latest_time"),
)

# A stream's context after `last_alert_id`. Later alerts are replayed onto it at start-up.
snapshots = Table(
    "snapshots",
    metadata,
    Column("stream_id", Integer, primary_key=True, autoincrement=False),
    Column("last_alert_id", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

source_progress = Table(
    "source_progress",
    metadata,
    Column("source_id", BigInteger, primary_key=True, autoincrement=False),
    Column("stream_id", Integer),
    Column("alert_count", BigInteger, nullable=False),
    Column("skipped_count", BigInteger, nullable=False),
    Column("last_alert_time", BigInteger),
)

signatures = Table(
    "signatures",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", BigInteger, nullable=False, unique=True),
    # The signature's key, which code calls `signature_key`.
    Column("rule", Text, nullable=False),
    Column("gid", BigInteger),
    Column("sid", BigInteger),
    Column("rev", BigInteger),
    Column("signature", Text),
    Column("classification", Text),
    Column("priority", BigInteger),
    # How many of the alerts in its daily totals retention has removed.
    _count("removed_count"),
    # What its pattern is about: its key, or a name that it shares with the other parts of one list.
    Column("family", Text),
)

groups = Table(
    "alert_groups",
    metadata,
    Column("id", BigId, primary_key=True),
    Column("digest", BigInteger, nullable=False, unique=True),
    Column("first_seen", BigInteger, nullable=False),
    Column("last_seen", BigInteger, nullable=False),
    Column("first_alert_id", BigInteger, nullable=False),
    Column("last_alert_id", BigInteger, nullable=False),
    Column("alert_count", BigInteger, nullable=False),
    Column("suppressed_count", BigInteger, nullable=False),
    # Alerts that wait for an analyst: shown or released, and not decided on since.
    Column("open_count", BigInteger, nullable=False),
    Column("sensor_id", Integer, nullable=False),
    # That of the newest alert: revisions of a signature share a group.
    Column("signature_id", Integer, nullable=False),
    # These three describe the alerts shown since the group was last empty of open ones.
    Column("top_score", REAL),
    Column("open_decision", SmallInteger),
    Column("original", Boolean),
    # The highest levels of the group's rate over a minute and over an hour.
    Column("peak_minute", SmallInteger, nullable=False),
    Column("peak_hour", SmallInteger, nullable=False),
    Column("src_ip", Text),
    Column("dst_ip", Text),
    Column("src_name", Text),
    Column("dst_name", Text),
    # The addresses in a form that sorts, so that a network is a range.
    Column("src_key", Text),
    Column("dst_key", Text),
    # The highest `lapse` or sign among the alerts shown since the group was last empty of open ones.
    Column("open_lapse", SmallInteger),
    # How many of the open alerts were released, and how many of all its alerts retention has removed.
    _count("open_released"),
    _count("removed_count"),
)

# What the labels in force say of a group. Derived from the label history; absent if there are none.
group_labels = Table(
    "group_labels",
    metadata,
    Column("group_id", BigId, primary_key=True, autoincrement=False),
    Column("true_count", BigInteger, nullable=False),
    Column("false_count", BigInteger, nullable=False),
    Column("unresolved", Boolean, nullable=False),
    # The ordinal of the newest alert labelled or resolved: later ones reopen the group.
    Column("labelled_through", BigInteger, nullable=False),
    # The times of the newest alert labelled true and of the newest labelled false.
    Column("last_true_time", BigInteger),
    Column("last_false_time", BigInteger),
    Column("true_labelled_at", BigInteger),
    Column("usual_minute", SmallInteger),
    Column("usual_hour", SmallInteger),
    # Its signature's family, and the newest actions whose true and false labels are in force.
    Column("family", Text),
    Column("true_action", Integer),
    Column("false_action", Integer),
    Index("group_labels_family", "family", "last_false_time"),
    _partial_index("group_labels_true", "last_true_time", "last_true_time IS NOT NULL"),
)

alerts = Table(
    "alert_rows",
    metadata,
    Column("id", BigId, primary_key=True),
    Column("time", BigInteger, nullable=False),
    Column("group_id", BigInteger, nullable=False),
    # Counts from 1 within the group. Labels cover ranges of it.
    Column("ordinal", BigInteger, nullable=False),
    # The same count without the suppressed alerts. It tells how many open alerts a label closes.
    Column("shown_ordinal", BigInteger, nullable=False),
    Column("event_key", BigInteger),
    Column("signature_id", Integer, nullable=False),
    Column("stream_id", Integer, nullable=False),
    Column("source_id", Integer, nullable=False),
    Column("src_port", Integer),
    Column("dst_port", Integer),
    Column("length", Integer),
    Column("score", REAL),
    Column("model_id", Integer),
    Column("rule_id", Integer),
    Column("decision", SmallInteger, nullable=False),
    Column("original", Boolean),
    Column("protocol", Text),
    Column("predicted_type", Text),
    # The context features as they were when the alert arrived, one byte each.
    Column("context", LargeBinary, nullable=False),
    Column("request", Text),
    Column("extra", Text),
    # Why its group's false label did not hide it: a Lapse, or the Part that was new.
    Column("lapse", SmallInteger),
    Column("repeats", Integer),
    # Its stream's `latest_time`, if its own time is far behind that. Retention then goes by this.
    Column("sensor_time", BigInteger),
    # A Cause, which with the decision names the row of the verdict table that applied.
    Column("cause", SmallInteger),
    # The pattern that was in force for it, and a Veto if that or a model might otherwise have hidden it.
    Column("pattern_id", Integer),
    Column("veto", SmallInteger),
    Index("alert_rows_group", text(f"(id / {BLOCK_SIZE})"), "group_id"),
    _partial_index("alert_rows_event", "event_key", "event_key IS NOT NULL"),
    _partial_index("alert_rows_audit", "id", IS_AUDITED),
)

attachments = Table(
    "attachments",
    metadata,
    Column("id", BigId, primary_key=True),
    # Null for a packet whose event was never logged.
    Column("alert_id", BigInteger, index=True),
    Column("link_type", Integer),
    Column("kind", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

rejects = Table(
    "rejects",
    metadata,
    Column("id", BigId, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("byte_offset", BigInteger, nullable=False),
    Column("source_id", Integer, nullable=False, index=True),
    Column("sensor_id", Integer, nullable=False),
    Column("path", Text, nullable=False),
    Column("cause", Text, nullable=False),
    Column("parser_state", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
    # Set where `data` is a pack of this many records.
    Column("packed_count", Integer),
)

daily_totals = Table(
    "daily_totals",
    metadata,
    # Days since the epoch, UTC.
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("sensor_id", Integer, primary_key=True, autoincrement=False),
    Column("signature_id", Integer, primary_key=True, autoincrement=False),
    Column("decision", SmallInteger, primary_key=True, autoincrement=False),
    Column("alert_count", BigInteger, nullable=False),
    # Bounds the search for alerts by time, which has no index.
    Column("first_alert_id", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The append-only history of what people did: label, resolve, release, undo, drop.
actions = Table(
    "actions",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("who", Text, nullable=False),
    # "analyst", "file", "hindsight" or "darpa". The last is a list's, which the others outrank.
    Column("source", Text, nullable=False),
    Column("note", Text),
    Column("undoes", Integer, unique=True),
    # The newest action that the author of a label or resolution had seen.
    Column("seen", Integer),
)


def _label_range_columns() -> list[Column]:  # type: ignore[type-arg]
    return [
        Column("group_id", BigInteger, primary_key=True, autoincrement=False),
        Column("first_ordinal", BigInteger, primary_key=True, autoincrement=False),
        Column("last_ordinal", BigInteger, nullable=False),
        # Null in an entry that resolves the group or only carries a note.
        Column("is_true", Boolean),
        Column("attack_type", Text),
    ]


label_entries = Table(
    "label_entries",
    metadata,
    *_label_range_columns(),
    Column("action_id", Integer, primary_key=True, autoincrement=False, index=True),
    # The group's counts of shown alerts just before the range and at its end.
    Column("shown_before", BigInteger, nullable=False),
    Column("shown_through", BigInteger, nullable=False),
    Column("last_time", BigInteger, nullable=False),
    # The rate levels that were normal for the alerts that the label covers.
    Column("usual_minute", SmallInteger, nullable=False),
    Column("usual_hour", SmallInteger, nullable=False),
    sqlite_with_rowid=False,
)

# The labels in force, as ranges that never overlap. Derived from `label_entries`.
label_spans = Table(
    "label_spans",
    metadata,
    *_label_range_columns(),
    Column("action_id", Integer, nullable=False),
    sqlite_with_rowid=False,
)

# What a false label saw of each Part, and the first and last of its alerts that had it. Texts are digests.
label_subjects = Table(
    "label_subjects",
    metadata,
    Column("group_id", BigInteger, primary_key=True, autoincrement=False),
    Column("action_id", Integer, primary_key=True, autoincrement=False),
    Column("part", SmallInteger, primary_key=True, autoincrement=False),
    Column("value", BigInteger, primary_key=True, autoincrement=False),
    Column("first_ordinal", BigInteger, nullable=False),
    Column("last_ordinal", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# What surrounded a false label's alerts.
label_contexts = Table(
    "label_contexts",
    metadata,
    Column("group_id", BigInteger, primary_key=True, autoincrement=False),
    Column("action_id", Integer, primary_key=True, autoincrement=False),
    # The highest level of the source's peers, and of the destination's where that was a sign against it.
    Column("fan_out", SmallInteger, nullable=False),
    Column("convergence", SmallInteger),
    # Whether any was shown because its source was in an incident.
    Column("in_incident", Boolean, nullable=False),
    sqlite_with_rowid=False,
)

# What the false labels of one family, in one direction, have in common. Derived from them, except for
# `dropped_by`. A row stays for good, so that its id keeps its meaning.
patterns = Table(
    "patterns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("family", Text, nullable=False),
    Column("src_side", SmallInteger, nullable=False),
    Column("dst_side", SmallInteger, nullable=False),
    # "active", "learning", "fallen", "dropped", or "undone" if no false label is left.
    Column("state", Text, nullable=False),
    # JSON, and the same in words.
    Column("definition", Text, nullable=False),
    Column("covers", Text, nullable=False),
    # Its evidence: the false labels after the action `after_action`, a true label or a drop.
    Column("false_groups", BigInteger, nullable=False),
    Column("false_alerts", BigInteger, nullable=False),
    Column("last_false_time", BigInteger),
    Column("after_action", Integer, nullable=False),
    Column("dropped_by", Integer),
    # The control row's `pattern_revision` when it last changed.
    Column("revision", BigInteger, nullable=False, index=True),
    UniqueConstraint("family", "src_side", "dst_side", name="patterns_key"),
)

pattern_hits = Table(
    "pattern_hits",
    metadata,
    Column("pattern_id", Integer, primary_key=True, autoincrement=False),
    Column("sensor_id", Integer, primary_key=True, autoincrement=False),
    Column("hits", BigInteger, nullable=False),
    Column("last_hit", BigInteger, nullable=False),
)

# Suppressed alerts that hindsight is about to release, and why. A batch cannot do so in its own transaction,
# since it holds its sensor's lock, which an action must take last.
due_releases = Table(
    "due_releases",
    metadata,
    Column("alert_id", BigInteger, primary_key=True, autoincrement=False),
    Column("note", Text, nullable=False),
)

# Suppressed alerts that were brought back. Ids commit in order.
releases = Table(
    "releases",
    metadata,
    Column("id", BigId, primary_key=True),
    Column("alert_id", BigInteger, nullable=False, unique=True),
    Column("group_id", BigInteger, nullable=False, index=True),
    Column("action_id", Integer, nullable=False),
    _count("ordinal"),
    sqlite_autoincrement=True,
)

# The alerts that retention has taken from the groups that remain, as ranges that never overlap.
removed_ranges = Table(
    "removed_ranges",
    metadata,
    Column("group_id", BigInteger, primary_key=True, autoincrement=False),
    Column("first_ordinal", BigInteger, primary_key=True, autoincrement=False),
    Column("last_ordinal", BigInteger, nullable=False),
    Column("shown_before", BigInteger, nullable=False),
    Column("shown_through", BigInteger, nullable=False),
    sqlite_with_rowid=False,
)

# Mutes, and the rules from files that have been in force, with their hit counts.
triage_rules = Table(
    "triage_rules",
    metadata,
    Column("id", Integer, primary_key=True),
    # Identifies a rule from a file by its content. Null for a mute.
    Column("digest", BigInteger, unique=True),
    Column("definition", Text, nullable=False),
    Column("created_at", BigInteger, nullable=False),
    Column("who", Text),
    Column("removed_at", BigInteger),
)

rule_hits = Table(
    "rule_hits",
    metadata,
    Column("rule_id", Integer, primary_key=True, autoincrement=False),
    Column("sensor_id", Integer, primary_key=True, autoincrement=False),
    Column("hits", BigInteger, nullable=False),
    Column("last_hit", BigInteger, nullable=False),
)

models = Table(
    "models",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("created_at", BigInteger, nullable=False),
    Column("kind", Text, nullable=False),
    Column("sampler", Text),
    Column("labelled_alerts", BigInteger, nullable=False),
    # Null if the evidence is too thin to suppress.
    Column("threshold", REAL),
    Column("false_removed", REAL),
    Column("true_missed", REAL),
    # All the calibration figures, as JSON.
    Column("figures", Text, nullable=False),
    Column("data", LargeBinary, nullable=False),
)

# How many alerts each model has suppressed.
model_totals = Table(
    "model_totals",
    metadata,
    Column("model_id", Integer, primary_key=True, autoincrement=False),
    Column("sensor_id", Integer, primary_key=True, autoincrement=False),
    Column("first_alert_id", BigInteger, nullable=False),
    Column("hidden", BigInteger, nullable=False),
)

activations = Table(
    "activations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", BigInteger, nullable=False),
    Column("model_id", Integer),
    # The model that a roll-back returns to.
    Column("previous_model_id", Integer),
    Column("who", Text, nullable=False),
    Column("cause", Text, nullable=False),
)

trainings = Table(
    "trainings",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("started_at", BigInteger, nullable=False),
    Column("finished_at", BigInteger),
    Column("label_revision", BigInteger, nullable=False),
    # "running", "promoted", "kept", "no-labels" or "failed".
    Column("outcome", Text, nullable=False),
    Column("message", Text),
    Column("model_id", Integer),
)

# How far each output has got: an alert id for each sensor, and under sensor 0 an id in `releases`.
output_positions = Table(
    "output_positions",
    metadata,
    Column("output", Text, primary_key=True),
    Column("sensor_id", Integer, primary_key=True, autoincrement=False),
    Column("position", BigInteger, nullable=False),
)

# The daemons that have started and not stopped cleanly. Each holds a lock for as long as it lives.
daemons = Table(
    "daemons",
    metadata,
    Column("host", Text, primary_key=True),
    Column("pid", Integer, primary_key=True, autoincrement=False),
    Column("started_at", BigInteger, nullable=False),
    Column("seen_at", BigInteger, nullable=False),
    # Why it is not storing alerts, if it is not.
    Column("trouble", Text),
    # Which of its outputs are failing, and how.
    Column("output_trouble", Text),
)

# What retention has removed, for each day on which it ran.
removals = Table(
    "removals",
    metadata,
    Column("day", Integer, primary_key=True, autoincrement=False),
    Column("alert_count", BigInteger, nullable=False),
)


# One log across its rotations.
sources = Table(
    "sources",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("sensor", Text, nullable=False),
    Column("host", Text, nullable=False),
    Column("name", Text, nullable=False),
    # False for a source that has only been imported.
    Column("followed", Boolean, nullable=False),
    # The file last read, how far, and its size at that time.
    Column("path", Text),
    Column("byte_offset", BigInteger),
    Column("size", BigInteger),
    Column("read_at", BigInteger),
    Column("problem", Text),
    # What last bore the source's own name, by which a rotation is told from a copy.
    Column("live_inode", BigInteger),
    Column("live_generation_id", BigInteger),
    # The source that its files now belong to, and under which its alerts are counted.
    Column("merged_into", Integer),
    # Whether that last live file has lost its name or its bytes, and this has been dealt with.
    Column("live_left", Boolean),
    # The newest time and id of the alerts of a richer log for which this one's were passed over.
    Column("duplicate_time", BigInteger),
    Column("duplicate_alert_id", BigInteger),
    UniqueConstraint("sensor", "host", "name", name="sources_name"),
    sqlite_autoincrement=True,
)

# The bytes read from one file, shared by all its copies on the sensor.
generations = Table(
    "generations",
    metadata,
    # A hash of sensor, head and ordinal, so two processes that begin the same bytes collide.
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    # A hash of the sensor and the first record. The ordinal counts generations that begin alike.
    Column("head", BigInteger, nullable=False),
    Column("ordinal", Integer, nullable=False),
    Column("length", BigInteger, nullable=False),
    # Where an incomplete record after `length` ends, once it has been dealt with: either joined to
    # the start of the next file, or kept as unreadable.
    Column("remnant_stop", BigInteger, nullable=False),
    Column("remnant_joined", Boolean, nullable=False),
    Column("parser_state", Text, nullable=False),
    # The first few marks, which tell apart the generations that share a head.
    Column("opening", LargeBinary),
    # When a file was last known to hold it. Null until the first sweep, and 0 once its marks have expired.
    Column("seen_at", BigInteger),
    Index("generations_head", "head"),
    Index("generations_opening", "head", "opening"),
    Index("generations_ordinal", "head", "ordinal"),
    Index("generations_seen", "seen_at"),
)

# The hashes of a generation's bytes, stretch by stretch.
segments = Table(
    "generation_segments",
    metadata,
    Column("generation_id", BigInteger, primary_key=True, autoincrement=False),
    Column("start", BigInteger, primary_key=True, autoincrement=False),
    Column("stop", BigInteger, nullable=False),
    Column("digest", BigInteger, nullable=False),
    # A short hash of each record, to check a copy that ends inside the segment.
    Column("marks", LargeBinary, nullable=False),
)

# Which generation each file on disk holds. Only a shortcut: a file without a row is known by its content.
files = Table(
    "source_files",
    metadata,
    Column("source_id", Integer, primary_key=True, autoincrement=False),
    Column("inode", BigInteger, primary_key=True, autoincrement=False),
    Column("generation_id", BigInteger, nullable=False),
    # How much of the generation the file is known to match, after `origin` bytes of padding.
    Column("position", BigInteger, nullable=False),
    Column("origin", BigInteger, nullable=False),
    # A hash of the first and last bytes before the position.
    Column("edges", BigInteger, nullable=False),
    Column("finished", Boolean, nullable=False),
    # A hash of the size and times at which nothing was left to read.
    Column("stamp", BigInteger),
    sqlite_with_rowid=False,
)

# A log that was truncated or replaced, for as long as no copy of it has been found.
gaps = Table(
    "source_gaps",
    metadata,
    Column("source_id", Integer, primary_key=True, autoincrement=False),
    Column("generation_id", BigInteger, primary_key=True, autoincrement=False),
    Column("path", Text, nullable=False),
    # How far it had been read, and when.
    Column("position", BigInteger, nullable=False),
    Column("read_at", BigInteger, nullable=False),
    # Null during the moment in which a copy may still appear.
    Column("reported_at", BigInteger),
)
