"""One round of fuzzing: damage some records of a log, and check what must still hold."""

import json
from random import Random

import polars as pl

from alertsieve import jsonb
from alertsieve.formats.timestamps.dating import LATEST_TIME
from alertsieve.formats.unified2.records import find_record
from tests.support import parsing, spools
from tests.support.parsing import SAMPLE_OPTIONS, Result, read

_TOKENS = (
    *(bytes([byte]) for byte in b'\0\n\r\t "\\|=,;:{}[]<>-/.\xff\x80'),
    *(b"[**]", b"[**] [", b" -> ", b"CEF:0|", b"\\u0000", b"\\ud800", b"null", b"Label=", b" rt=", b"::"),
    *(
        b"9" * 20,
        b"-1",
        b"1e999",
        b"message repeated 2 times: [",
        b"02/29",
        b"23:59:60",
        b"0000",
        b"9999",
        b"[" * 2000,
        b"\xef\xbb\xbf",
    ),
    *("é".encode(), "٣".encode(), "²".encode(), "\u2028".encode()),
)
_RECORDS_A_ROUND = 80


def check_round(name: str, random: Random) -> None:
    """Every other record is damaged. The rest must read as before, wherever the chunks are cut."""
    pool = [] if name == "unified2" else parsing.sample_alerts(name)
    records = [
        random.choice(pool or spools.sample_alerts(event_id=number << 20 | number))
        for number in range(_RECORDS_A_ROUND)
    ]
    if pool:
        records[0] = pool[0]  # The first alert sets the year.
    damage = _damaged_text if pool else _damaged_spool
    log = b"".join(damage(record, random) if number % 2 else record for number, record in enumerate(records))

    whole = read(log, **SAMPLE_OPTIONS)
    _check_storable(whole)
    found = iter(whole.alerts.rows())
    for row in read(b"".join(records[::2]), **SAMPLE_OPTIONS).alerts.rows():
        assert row in found, f"a neighbour was harmed: {row}"
    for reject in whole.rejects:
        assert log.startswith(reject.data, reject.offset)

    in_pieces = read(log, random.sample(range(len(log)), 3), **SAMPLE_OPTIONS)
    # A packet that damage has parted from its event gives its length to the stored alert instead.
    columns = pl.all() if pool else pl.exclude("length", "request")
    assert in_pieces.alerts.select(columns).equals(whole.alerts.select(columns))
    assert in_pieces.attachments.drop("row").equals(whole.attachments.drop("row"))
    assert [reject.offset for reject in in_pieces.rejects] == [reject.offset for reject in whole.rejects]
    assert in_pieces.skipped == whole.skipped


def _damaged_text(record: bytes, random: Random) -> bytes:
    data = record
    for _ in range(random.choice((1, 1, 2, 5))):
        start = random.randrange(len(data) + 1)
        stop = start + random.choice((0, 0, 1, 1, 2, 10, 1000))
        copied = record[random.randrange(len(record)) :][: random.randrange(60)]
        digit = b"%d" % random.randrange(10)
        data = (
            data[:start]
            + random.choice((b"", digit, copied, random.randbytes(1), *random.sample(_TOKENS, 3)))
            + data[stop:]
        )
    return data + b"\n"


def _damaged_spool(record: bytes, random: Random) -> bytes:
    if random.random() < 0.1:
        return random.randbytes(random.randrange(1, 200))
    data = bytearray(record)
    for _ in range(random.choice((1, 2, 8))):
        place = random.randrange(random.choice((8, 100, len(data)))) % len(data)
        data[place] = random.choice((0, 1, 2, 255, random.randrange(256)))
    # A length changed to another that sensors write for the same type cannot be told from a true one.
    return record if data[4:8] != record[4:8] and find_record(bytes(data), 0, 1) == 0 else bytes(data)


def _check_storable(result: Result) -> None:
    alerts = result.alerts
    assert alerts["time"].is_between(0, LATEST_TIME).all(ignore_nulls=False)
    assert not alerts["signature_key"].has_nulls()
    for column in alerts.select(pl.col(pl.String)):
        assert not column.str.contains("\0", literal=True).any()
    for column in alerts.select("src_port", "dst_port"):
        assert column.is_between(0, 65535).all()
    for column in alerts.select("gid", "sid", "rev", "priority", "length"):
        assert column.cast(pl.Int64).is_between(0, 2**32 - 1).all()
    for extra in alerts["extra"].drop_nulls():
        assert jsonb.cleaned(extra) == extra
        text = json.dumps(json.loads(extra), ensure_ascii=False)
        assert b"\\u0000" not in text.replace("\\\\", "").encode()
    for reject in result.rejects:
        assert b"\0" not in reject.cause.encode()
