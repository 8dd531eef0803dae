"""Write alerts under rotation while the daemon is killed and its database fails; none may be lost or doubled.

    python -m benchmarks.faults [--database sqlite|postgresql] [--alerts N] [--kills N] [--seed N]

The database lives on a tmpfs that the script mounts and fills, so it needs root.
"""

import errno
import gzip
import os
import random
import shutil
import signal
import sqlite3
import struct
import subprocess
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, closing, contextmanager, suppress
from datetime import UTC, datetime
from pathlib import Path

import click
import psycopg

from tests.support import postgres

PROGRAM = Path(sys.executable).with_name("alertsieve")
START = 1_700_000_000
# An alert's number is spelled in its two ports.
PORTS = 60_000
PATIENCE_SECONDS = 120
STOP_SECONDS = 2


class Sensor:
    """Writes numbered alerts, four in five as text and the rest to a spool, and rotates both."""

    def __init__(self, folder, total, chance):
        self.folder, self.total, self.chance = folder, total, chance
        self.live = folder / "alert"
        self.written = self.events = 0
        self.rotations = Counter()
        self._text = self.live.open("ab", buffering=0)
        self._spool_number = START
        self._spool = (folder / f"snort.u2.{START}").open("ab", buffering=0)
        # What each writer has buffered: the end of a line, and an event's packet.
        self._rest_of_line = self._packet = b""
        self._late_bursts = 0
        self._old_files = 0

    def write(self, count):
        numbers = range(self.written, min(self.total, self.written + count))
        if not numbers:
            return
        self.written = numbers.stop
        text = self._rest_of_line + b"".join(_line(number) for number in numbers if number % 5)
        cut = len(text) - (self.chance.randrange(60) if len(numbers) > 5 else 0)
        self._text.write(text[:cut])
        self._rest_of_line = text[cut:]
        if records := [record for number in numbers if not number % 5 for record in _event(number)]:
            self._spool.write(self._packet + b"".join(records[:-1]))
            self._packet = records[-1]
            self.events += len(records) // 2
        if self._late_bursts:
            self._late_bursts -= 1
            if not self._late_bursts:
                self._reopen()
        elif self.chance.random() < len(numbers) / 4000:
            self.chance.choice([self._rename, self._copy_and_truncate, self._roll_spool])()

    def flush(self):
        self._text.write(self._rest_of_line)
        self._spool.write(self._packet)
        self._rest_of_line = self._packet = b""

    def close(self):
        self._text.close()
        self._spool.close()

    def _reopen(self):
        self._text.close()
        self._text = self.live.open("ab", buffering=0)

    def _make_room(self):
        """What logrotate does with `compress` and `delaycompress`."""
        for number in range(self._old_files, 1, -1):
            Path(f"{self.live}.{number}.gz").rename(f"{self.live}.{number + 1}.gz")
        if self._old_files:
            plain = Path(f"{self.live}.1").rename(f"{self.live}.2")
            with plain.open("rb") as source, gzip.open(f"{plain}.gz", "wb", compresslevel=1) as target:
                shutil.copyfileobj(source, target)
            shutil.copystat(plain, f"{plain}.gz")
            plain.unlink()
        self._old_files += 1
        return f"{self.live}.1"

    def _rename(self):
        self.rotations["rename"] += 1
        self.live.rename(self._make_room())
        self.live.touch()
        self._late_bursts = self.chance.randint(1, 3)

    def _copy_and_truncate(self):
        self.rotations["copytruncate"] += 1
        shutil.copy(self.live, self._make_room())
        os.truncate(self.live, 0)

    def _roll_spool(self):
        self.rotations["new spool"] += 1
        self._spool_number += 1
        self._spool.close()
        self._spool = (self.folder / f"snort.u2.{self._spool_number}").open("ab", buffering=0)


def _line(number):
    high, low = divmod(number, PORTS)
    moment = datetime.fromtimestamp(START + number / 1000, UTC)
    return (
        f"{moment:%m/%d/%Y-%H:%M:%S.%f}  [**] [1:{1000 + number % 37}:1] Fault drill [**]"
        f" [Classification: Misc activity] [Priority: 3] {{TCP}} 10.0.0.{1 + number % 23}:{low + 1}"
        f" -> 192.0.2.1:{high + 1}\n"
    ).encode()


def _event(number):
    high, low = divmod(number, PORTS)
    key = number // 5 % 65536, START + number // 1000
    rule = 2000 + number % 37, 1, 1, 0, 3
    event = struct.pack(">11I2H4B", 0, *key, 0, *rule, 0x0A000001, 0xC0000201, low + 1, high + 1, 6, 0, 0, 0)
    packet = struct.pack(">7I", 0, *key, key[1], 0, 1, 60) + bytes(60)
    return struct.pack(">II", 7, len(event)) + event, struct.pack(">II", 2, len(packet)) + packet


class SQLite:
    def __init__(self, disk, _stack):
        self.location = str(disk / "alerts.db")

    def query(self, sql):
        with closing(sqlite3.connect(f"file:{self.location}?mode=ro", uri=True, timeout=30)) as connection:
            return connection.execute(sql).fetchall()

    @contextmanager
    def outage(self, _kind):
        with closing(sqlite3.connect(self.location, timeout=30)) as connection:
            connection.execute("BEGIN IMMEDIATE")
            yield

    def revive(self):
        """There is no server to fall over."""


class PostgreSQL:
    def __init__(self, disk, stack):
        self._server = stack.enter_context(postgres.Server(durable=True, parent=disk))
        self.location = self._server.create_database()

    def query(self, sql):
        with psycopg.connect(self.location) as connection:
            return connection.execute(sql).fetchall()

    @contextmanager
    def outage(self, kind):
        self._server.stop(kind)
        yield
        self._server.start()

    def revive(self):
        """A server that could not write its log may have shut down, and is restarted as systemd would."""
        wait_for(self._answers, "PostgreSQL to come back")

    def _answers(self):
        if not (self._server.folder / "data" / "postmaster.pid").exists():
            self._server.start()
        with suppress(psycopg.OperationalError):
            return self.query("SELECT 1")
        return False


def wait_for(condition, what, meanwhile=lambda: None):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        if time.monotonic() > deadline:
            raise click.ClickException(f"gave up waiting for {what}")
        meanwhile()
        time.sleep(0.02)


class Drill:
    def __init__(self, root, disk, store, sensor, stack):
        self.root, self.disk, self.store, self.sensor, self.stack = root, disk, store, sensor, stack
        self.chance = sensor.chance
        self.failures = []
        self.stop_times = []

    def launch(self, *arguments):
        """Start the program, with its output in the file that the process's `output` names."""
        output = self.root / f"output-{time.monotonic_ns()}"
        command = [PROGRAM, "--db", self.store.location, *arguments, "--sensor", "drill", "--timezone", "UTC"]
        with output.open("wb") as file:
            environment = os.environ | {"ALERTSIEVE_CONFIG": os.devnull}
            process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)
        process.output = output
        self.stack.callback(lambda: (process.kill(), process.wait()))
        return process

    def start(self):
        daemon = self.launch("run", self.sensor.live, self.sensor.folder / "snort.u2")
        wait_for(lambda: self.has_said(daemon, "following"), "the daemon to start")
        return daemon

    def has_said(self, daemon, words):
        self.check_alive(daemon)
        return words in daemon.output.read_text()

    def check_alive(self, daemon):
        if daemon.poll() is not None:
            raise click.ClickException(f"the daemon ended by itself:\n{daemon.output.read_text()}")

    def stored(self):
        return int(self.store.query("SELECT coalesce(sum(alert_count), 0) FROM source_progress")[0][0])

    def trickle(self, count, burst=50):
        for start in range(0, count, burst):
            self.sensor.write(min(burst, count - start))
            time.sleep(0.005)

    def catch_up(self, daemon):
        self.sensor.flush()
        try:
            wait_for(
                lambda: self.stored() >= self.sensor.written, "the daemon", lambda: self.check_alive(daemon)
            )
        except click.ClickException as error:
            raise click.ClickException(
                f"{error.message}: {self.count()}\n{daemon.output.read_text()}"
            ) from None

    def kill_once(self, share):
        """Returns whether the daemon was behind when it died, and so at work."""
        while_stopped = self.chance.randrange(share // 2)
        self.trickle(while_stopped, burst=500)
        daemon = self.start()
        before = self.stored()
        # One kill in four falls in start-up or the first batch; the rest wait for a commit.
        if self.chance.random() < 0.75 and before < self.sensor.written - 5:
            wait_for(lambda: self.stored() > before, "a commit", lambda: self.check_alive(daemon))
        self.trickle(share - while_stopped)
        time.sleep(self.chance.uniform(0, 0.05))
        self.check_alive(daemon)
        daemon.kill()
        daemon.wait()
        # Up to two alerts are half-written, and could not have been stored.
        return self.stored() < self.sensor.written - 2

    def terminate(self, daemon):
        self.check_alive(daemon)
        started = time.monotonic()
        daemon.send_signal(signal.SIGTERM)
        status = daemon.wait(PATIENCE_SECONDS)
        self.stop_times.append(time.monotonic() - started)
        if status or self.stop_times[-1] > STOP_SECONDS:
            self.failures.append(f"SIGTERM took {self.stop_times[-1]:.2f} s, with exit status {status}")

    def outages(self, share):
        """PostgreSQL is stopped, cleanly and then not; SQLite is locked."""
        daemon = self.start()
        for kind in ("fast", "immediate"):
            self.trickle(share // 8)
            with self.store.outage(kind):
                self.trickle(share // 8)
                time.sleep(2)
            self.catch_up(daemon)
        with self.store.outage("fast"):
            self.trickle(share // 4)
            self.terminate(daemon)
        daemon = self.start()
        self.trickle(share // 4)
        self.terminate(daemon)

    def full_disk(self, share):
        daemon = self.start()
        self.catch_up(daemon)
        limit = self.sensor.written + share
        with ballast(self.disk) as fill:
            # Files that have room left inside them take a while to notice.
            def write_on():
                fill()
                self.sensor.write(min(200, limit - self.sensor.written))

            wait_for(lambda: self.has_said(daemon, "pausing"), "the full disk to pause the daemon", write_on)
            self.trickle(limit - self.sensor.written, burst=500)
            time.sleep(2)
        self.store.revive()
        self.catch_up(daemon)
        self.terminate(daemon)

    def rivals(self, share):
        """A second daemon, an `ingest` of the same folder, and one of a copy that no lock covers."""
        first, second = self.start(), self.start()
        for _ in range(3):
            self.trickle(share // 12)
            copy = shutil.copy(self.sensor.live, self.root / f"copy-{time.monotonic_ns()}.txt")
            # A line cut short can be a readable alert, which `ingest` would take as it is.
            os.truncate(copy, copy.read_bytes().rfind(b"\n") + 1)
            imports = [self.launch("ingest", self.sensor.folder), self.launch("ingest", copy)]
            self.trickle(share // 6, burst=20)
            for process in imports:
                process.wait(PATIENCE_SECONDS)
                if "Traceback" in (output := process.output.read_text()):
                    self.failures.append(f"ingest crashed:\n{output}")
        first.kill()
        self.trickle(share // 4)
        self.catch_up(second)
        self.terminate(second)

    def audit(self):
        daemon = self.start()
        self.trickle(self.sensor.total - self.sensor.written, burst=500)
        self.catch_up(daemon)
        self.terminate(daemon)
        counts = self.count()
        self.failures += [f"{count:,} {name}" for name, count in list(counts.items())[2:] if count]
        return counts

    def count(self):
        rows = self.store.query("SELECT src_port, dst_port FROM alerts")
        seen = Counter((high - 1) * PORTS + low - 1 for low, high in rows)
        lost = sum(number not in seen for number in range(self.sensor.written))
        packets = self.store.query("SELECT count(*), count(DISTINCT alert_id) FROM attachments")[0]
        # A copy of the live file may start with the second half of a line, which is unreadable there.
        unreadable = self.store.query("SELECT count(*) FROM rejects WHERE path NOT LIKE '%/copy-%'")[0][0]
        faults = {
            "lost": lost,
            "doubled": len(rows) - (self.sensor.written - lost),
            "unreadable": unreadable,
            "packets lost or doubled": sum(abs(count - self.sensor.events) for count in packets),
        }
        return {"written": self.sensor.written, "stored": len(rows), **faults}


@contextmanager
def ballast(disk):
    """Yields a function that takes up whatever room is left."""
    path = disk / "ballast"

    def fill():
        for size in (1 << 20, 4096):
            try:
                while True:
                    file.write(bytes(size))
            except OSError as error:
                if error.errno != errno.ENOSPC:
                    raise

    with path.open("ab", buffering=0) as file:
        yield fill
    path.unlink()


@contextmanager
def small_disk(path, megabytes):
    path.mkdir()
    if subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={megabytes}m", "tmpfs", path]).returncode:
        raise click.ClickException("cannot mount the tmpfs that stands in for a full disk; run this as root")
    try:
        yield path
    finally:
        subprocess.run(["umount", "--lazy", path], check=True)


def drill(kind, alerts, kills, seed):
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="alertsieve-faults-")))
        # PostgreSQL runs as another user.
        root.chmod(0o755)
        (root / "logs").mkdir()
        disk = stack.enter_context(small_disk(root / "disk", 256 + alerts // 500))
        store = {"sqlite": SQLite, "postgresql": PostgreSQL}[kind](disk, stack)
        sensor = stack.enter_context(closing(Sensor(root / "logs", alerts, random.Random(seed))))
        run = Drill(root, disk, store, sensor, stack)
        started, at_work = time.monotonic(), 0
        others = {
            kills // 4: (run.outages, 0.04),
            kills // 2: (run.rivals, 0.04),
            kills - 1: (run.full_disk, 0.2),
        }
        for number in range(kills):
            at_work += run.kill_once(int(0.72 * alerts / kills))
            if number in others:
                fault, share = others[number]
                fault(int(share * alerts))
                click.echo(
                    f"{kind}: {number + 1} kills, then {fault.__name__}: {run.stored():,} stored", err=True
                )
        counts = run.audit()
    click.echo(f"{kind}: " + ", ".join(f"{count:,} {name}" for name, count in counts.items()))
    click.echo(f"  {kills} kills, {at_work} of them with alerts in hand or waiting")
    click.echo(
        "  rotations: " + ", ".join(f"{count} {name}" for name, count in sorted(sensor.rotations.items()))
    )
    click.echo(f"  slowest of {len(run.stop_times)} stops by SIGTERM: {max(run.stop_times):.2f} s")
    click.echo(f"  took {time.monotonic() - started:.0f} s")
    return run.failures


@click.command(help=__doc__)
@click.option("--database", "kinds", type=click.Choice(["sqlite", "postgresql"]), multiple=True)
@click.option("--alerts", type=click.IntRange(100_000), default=1_000_000, show_default=True)
@click.option("--kills", type=click.IntRange(4, 2000), default=200, show_default=True)
@click.option("--seed", default=1, show_default=True)
def main(kinds, alerts, kills, seed):
    failures = [
        each for kind in kinds or ("sqlite", "postgresql") for each in drill(kind, alerts, kills, seed)
    ]
    if failures:
        raise click.ClickException("\n".join(failures))


if __name__ == "__main__":
    main()
