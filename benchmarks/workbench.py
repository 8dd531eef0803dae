"""Databases and timed commands for the speed benchmarks."""

import os
import shutil
import sqlite3
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psycopg

from benchmarks import logs
from tests.support.postgres import Server

KINDS = ("SQLite", "PostgreSQL")
TRAINING_ALERTS = 200_000


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mb: float


def command(*arguments: object) -> list[str]:
    return [str(Path(sys.executable).with_name("alertsieve")), *map(str, arguments)]


def timed(*arguments: object, any_status: bool = False) -> Run:
    """The installed command, from its start to its exit."""
    started = time.perf_counter()
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command(*arguments), **quiet) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status and not any_status:
        raise RuntimeError(f"alertsieve {arguments} failed")
    return Run(time.perf_counter() - started, usage.ru_maxrss / 1024)


@contextmanager
def connect(location: str) -> Iterator[sqlite3.Connection | psycopg.Connection]:
    opened = (
        psycopg.connect(location, autocommit=True)
        if "://" in location
        else sqlite3.connect(location, isolation_level=None)
    )
    with closing(opened) as connection:
        yield connection


def scalar(location: str, query: str) -> int:
    with connect(location) as connection:
        return connection.execute(query).fetchone()[0]


def size(location: str) -> int:
    if "://" in location:
        return scalar(location, "SELECT pg_database_size(current_database())")
    return Path(location).stat().st_size


class Workbench:
    def __init__(self, folder: Path, server: Server) -> None:
        self.folder, self.server = folder, server
        self.log = cache(self._log)
        self.trained = cache(self._trained)

    def _log(self, first: int, count: int, log_format: str = "fast") -> Path:
        return logs.write(self.folder / f"{log_format}-{first}-{count}.log", first, count, log_format)

    def empty(self, kind: str) -> str:
        return (
            self.server.create_database()
            if kind == "PostgreSQL"
            else str(self.folder / f"{uuid.uuid4().hex}.db")
        )

    def _trained(self, kind: str, log_format: str = "fast") -> str:
        """A database with labelled alerts and an active model."""
        location = self.empty(kind)
        timed("--db", location, "ingest", self.log(0, TRAINING_ALERTS, log_format), "--year", 2026)
        timed(
            "--db",
            location,
            "label",
            "--file",
            logs.write_labels(self.folder / "labels.csv", 0, TRAINING_ALERTS),
        )
        timed("--db", location, "train")
        return location

    @contextmanager
    def scratch(self, kind: str, like: str | None = None) -> Iterator[str]:
        """An empty database, or a copy of another, that is removed afterwards."""
        if like is None:
            location = self.empty(kind)
        elif kind == "SQLite":
            location = str(shutil.copy(like, self.empty(kind)))
        else:
            location = f"{like}_{uuid.uuid4().hex[:8]}"
            self._on_server(
                f"CREATE DATABASE {location.rpartition('/')[2]} TEMPLATE {like.rpartition('/')[2]}"
            )
        # Earlier runs' writes must not be charged to this one.
        self._on_server("CHECKPOINT")
        os.sync()
        yield location
        if kind == "SQLite":
            Path(location).unlink()
        else:
            self._on_server(f"DROP DATABASE {location.rpartition('/')[2]} WITH (FORCE)")

    def _on_server(self, statement: str) -> None:
        with connect(self.server.url) as connection:
            connection.execute(statement)


@contextmanager
def daemon(location: str, *arguments: object) -> Iterator[subprocess.Popen]:
    with subprocess.Popen(command("--db", location, "run", *arguments), stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.terminate()


NEWEST = "SELECT coalesce(max(last_alert_id), 0) FROM sensors"


def wait_for_alert(location: str, process: subprocess.Popen, alert_id: int) -> None:
    with connect(location) as connection:
        while connection.execute(NEWEST).fetchone()[0] < alert_id:
            if process.poll() is not None:
                raise RuntimeError("the daemon stopped")
            time.sleep(0.02)
