"""Tables of sources and read positions. Times are microseconds since the epoch, UTC."""

from sqlalchemy import BigInteger, Boolean, Column, Index, Integer, LargeBinary, Table, Text, UniqueConstraint

from alertsieve_db.schema.tables import metadata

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
