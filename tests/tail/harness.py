"""A reader wired to a table of what it has stored, and the ways in which logs are rotated."""

import gzip
import shutil
import struct
import time
from pathlib import Path

from sqlalchemy import event as sql_event
from sqlalchemy import text

from alertsieve.formats.base import ReadOptions
from alertsieve.tail.batch import Watch
from alertsieve.tail.files.stamp import SETTLE_SECONDS
from alertsieve.tail.live_reader import LiveReader
from alertsieve.tail.reader import Reader
from alertsieve_db.database import Database

OPTIONS = ReadOptions(timezone="UTC")


def line(number):
    """An alert that is told from others by its sid, which comes late enough for lines to begin alike."""
    return (
        f"03/01/2024-10:00:00.000000  [**] [1:{number}:1] Test alert [**] [Classification: Misc activity]"
        " [Priority: 3] {TCP} 10.0.0.1:1024 -> 10.0.0.2:80\n"
    ).encode()


def lines(numbers):
    return b"".join(map(line, numbers))


def eve(number):
    """The same alert as `line` gives, as Suricata's EVE has it."""
    return (
        '{"timestamp":"2024-03-01T10:00:00.000000+0000","event_type":"alert","src_ip":"10.0.0.1",'
        '"src_port":1024,"dest_ip":"10.0.0.2","dest_port":80,"proto":"TCP","flow_id":5,'
        f'"alert":{{"gid":1,"signature_id":{number},"rev":1,"signature":"Test alert","severity":3}}}}\n'
    ).encode()


def event(number):
    body = struct.pack(">11I2H4B", 0, number, 1700000000, 0, number, 1, 1, 0, 3, 1, 2, 1024, 80, 6, 0, 0, 0)
    return struct.pack(">II", 7, len(body)) + body


def packet(number):
    body = struct.pack(">7I", 0, number, 1700000000, 1700000000, 0, 1, 40) + bytes(range(40))
    return struct.pack(">II", 2, len(body)) + body


def events(numbers):
    return b"".join(event(number) + packet(number) for number in numbers)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def compress(path):
    target = Path(f"{path}.gz")
    target.write_bytes(gzip.compress(path.read_bytes(), compresslevel=1))
    shutil.copystat(path, target)
    path.unlink()
    return target


def settle():
    time.sleep(SETTLE_SECONDS * 1.2)


def open_copy(empty_database, folder):
    """A database that does not wait for the disk, which only a power cut would notice."""
    database = Database.open(str(shutil.copy(empty_database, folder / "alerts.db")))
    engine = database.backend.engine
    engine.dispose()
    sql_event.listen(engine, "connect", lambda connection, _: connection.execute("PRAGMA synchronous = OFF"))
    return database


class Tail:
    """Does what the pipeline does with a reader's batches."""

    def __init__(
        self, database, *patterns, follow=True, sensor="s", options=OPTIONS, archive=None, outputs=()
    ):
        self.database = database
        more = archive and str(archive), tuple(map(str, outputs))
        self._arguments = [Watch(str(each), sensor, options, *more) for each in patterns], database
        self._kind = LiveReader if follow else Reader
        self.reader = self._kind(*self._arguments)
        self.batches = []
        with database.write() as connection:
            connection.execute(text("CREATE TABLE IF NOT EXISTS seen (place INTEGER, sid BIGINT)"))

    def commit(self, batch):
        with self.database.write() as connection:
            batch.save(connection)
            first = connection.scalar(text("SELECT count(*) FROM seen"))
            if rows := [
                {"place": at, "sid": sid} for at, sid in enumerate(batch.parsed.alerts["sid"], first)
            ]:
                connection.execute(text("INSERT INTO seen VALUES (:place, :sid)"), rows)
        self.batches.append(batch)

    def read(self):
        """Store what is new, and return everything that the database holds."""
        for batch in self.reader.batches():
            self.commit(batch)
        return self.stored()

    def stored(self):
        with self.database.read() as connection:
            return list(connection.scalars(text("SELECT sid FROM seen ORDER BY place")))

    @property
    def rejects(self):
        return [reject for batch in self.batches for reject in batch.parsed.rejects]

    def restart(self):
        self.reader.close()
        self.reader = self._kind(*self._arguments)

    def close(self):
        self.reader.close()
