"""Feeding a parser as the daemon does, and the sample records."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import polars as pl

from alertsieve.alerts import ALERT_SCHEMA, ATTACHMENT_SCHEMA
from alertsieve.formats.base import MAX_RECORD, Chunk, Ending, ReadOptions, Reject
from alertsieve.formats.parser import Parser

SAMPLES = Path(__file__).parents[1] / "formats" / "samples"
TEXT_FORMATS = ("fast", "full", "syslog", "csv", "json", "eve", "cef")
SAMPLE_OPTIONS = {"timezone": "Europe/Paris", "year": 2021, "maps": SAMPLES / "maps"}
MODIFIED = 1_700_000_000.0


@dataclass
class Result:
    alerts: pl.DataFrame
    attachments: pl.DataFrame
    rejects: list[Reject]
    skipped: int
    state: dict[str, Any]

    def rows(self) -> list[dict[str, Any]]:
        """Alerts with `time` as ISO text and `extra` decoded."""
        return [
            {**row, "time": iso(row["time"]), "extra": row["extra"] and json.loads(row["extra"])}
            for row in self.alerts.to_dicts()
        ]


def iso(microseconds: int) -> str:
    return f"{datetime.fromtimestamp(0, UTC) + timedelta(microseconds=microseconds):%Y-%m-%dT%H:%M:%S.%f}"


def read(data: bytes, cuts: Iterable[int] = (), modified: float = MODIFIED, **options: Any) -> Result:
    """Parse a whole file, pausing at each cut with nothing kept but the stored state."""
    parser = Parser(ReadOptions(**{"timezone": "UTC", "maps": SAMPLES / "maps", **options}))
    result = Result(ALERT_SCHEMA.to_frame(), ATTACHMENT_SCHEMA.to_frame(), [], 0, {})
    offset = 0
    for cut in sorted({*(cut for cut in cuts if cut < len(data)), len(data)}):
        ending = Ending.CLOSED if cut == len(data) else Ending.OPEN
        given = json.dumps(result.state)
        chunk = Chunk(data[offset:cut], offset, ending, modified, lambda cut=cut: [data[cut:]])
        parsed = parser.parse(chunk, result.state)
        assert json.dumps(result.state) == given
        assert parsed.alerts.schema == ALERT_SCHEMA
        assert parsed.attachments.schema == ATTACHMENT_SCHEMA
        offset += parsed.consumed
        assert 0 <= cut - offset <= MAX_RECORD
        result.attachments.extend(parsed.attachments.with_columns(pl.col("row") + len(result.alerts)))
        result.alerts.extend(parsed.alerts)
        result.rejects += parsed.rejects
        result.skipped += parsed.skipped
        result.state = json.loads(json.dumps(parsed.state))
    assert offset == len(data)
    return result


def samples(name: str) -> list[tuple[Any, bytes]]:
    """Each record of a sample file, with what the `#=` line above it expects."""
    blocks = (b"\n" + (SAMPLES / f"{name}.log").read_bytes()).split(b"\n#= ")[1:]
    parts = [block.partition(b"\n") for block in [*blocks[:-1], blocks[-1].removesuffix(b"\n")]]
    return [(json.loads(expected), record + b"\n") for expected, _, record in parts]


def is_alert(expected: Any) -> bool:
    return expected != "skipped" and "rejected" not in expected


def sample_alerts(name: str) -> list[bytes]:
    return [record for expected, record in samples(name) if is_alert(expected)]


def fast_line(stamp: str = "03/14/2021-09:26:53.589793", sid: int = 1) -> bytes:
    return f"{stamp}  [**] [1:{sid}:1] TEST [**] [Priority: 1] {{TCP}} 192.0.2.7:1 -> 192.0.2.8:2\n".encode()
