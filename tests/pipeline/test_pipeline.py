import gzip
import shutil
import struct

import pytest

from alertsieve.config.settings import Config, Triage
from alertsieve.formats.base import Chunk, Ending, ReadOptions
from alertsieve.formats.parser import Parser
from alertsieve.pipeline.pipeline import Pipeline, as_parsed
from alertsieve.tail.batch import Batch
from alertsieve_db.database import Database
from alertsieve_db.errors import Unavailable
from tests.support.site import Site, line, next_day, steady

STORED = (
    "SELECT id, group_id, ordinal, shown_ordinal, context, score, "
    "decision, predicted_type, original FROM alert_rows ORDER BY id"
)
SUMMARIES = "SELECT * FROM alert_groups ORDER BY id"


def batches(lines, size, on_save=None):
    data = "".join(getattr(alert, "line", alert) for alert in lines).encode()
    alerts = Parser(ReadOptions(timezone="UTC")).parse(Chunk(data, 0, Ending.CLOSED, 2e9), {}).alerts
    return [
        Batch("edge", 1, "log", as_parsed(part), also=(on_save,) if on_save else ())
        for part in alerts.iter_slices(size)
    ]


def store_then_crash(location, parts):
    """The pipeline is not closed, so it leaves no snapshot."""
    with Database.open(location) as database:
        list(Pipeline(database, Config(triage=Triage(audit_share=0.05))).store(parts))


def test_features_and_verdicts_do_not_depend_on_batch_size_or_restarts(sqlite_site):
    sqlite_site.learn()
    results = []
    for size, batches_a_life in ((10_000, 1), (37, 1000), (211, 2)):
        copy = shutil.copy(sqlite_site.location, sqlite_site.folder / f"{size}.db")
        parts = batches(next_day(), size)
        for start in range(0, len(parts), batches_a_life):
            store_then_crash(str(copy), parts[start : start + batches_a_life])
        site = Site(str(copy), sqlite_site.folder)
        results.append((site.sql(STORED), site.sql(SUMMARIES), site.sql("SELECT * FROM daily_totals")))
    assert {"audit", "label", "model"} <= set(site.column("SELECT reason FROM alerts"))
    assert results[0] == results[1] == results[2]


def test_a_failed_commit_leaves_no_trace_in_the_context(site):
    def fail(_):
        raise Unavailable("down")

    with Database.open(site.location) as database:
        pipeline = Pipeline(database, Config())
        list(pipeline.store(batches(steady(5), 5)))
        with pytest.raises(Unavailable):
            list(pipeline.store(batches(steady(20, start=300), 5, fail)))
        list(pipeline.store(batches(steady(20, start=300), 5)))
        list(pipeline.store([Batch("other", 2, "log", part.parsed) for part in batches(steady(25), 25)]))
    contexts = site.column("SELECT context FROM alert_rows ORDER BY id")
    assert contexts[:25] == contexts[25:]


def test_an_import_of_old_logs_has_a_context_of_its_own(site):
    site.ingest(steady(5, start=864_000))
    (old := site.folder / "old.txt").write_text("".join(steady(5)))
    site.run("ingest", old)
    site.ingest([line(864_300)])
    rows = site.sql("SELECT stream_id, context FROM alert_rows ORDER BY id")
    assert [stream for stream, _ in rows] == [1] * 5 + [2] * 5 + [1]
    assert [context for _, context in rows[:5]] == [context for _, context in rows[5:10]]


def test_a_copy_adds_nothing(site):
    site.ingest([line(0), line(0)])
    (copy := site.folder / "copy.gz").write_bytes(gzip.compress(site.log.read_bytes()))
    assert site.json("ingest", site.log, copy)["stored"] == 0


def test_a_packet_in_the_next_spool_is_joined_to_its_event(site):
    event = struct.pack(
        ">11I2H4B", 0, 9, 1773446400, 0, 1000, 1, 1, 0, 2, 0x0A000001, 0x0A000002, 1, 2, 17, 0, 0, 0
    )
    frame = bytes(12) + b"\x08\x00" + struct.pack(">BBH5xB10x", 0x45, 0, 28, 17) + bytes(8)
    packet = struct.pack(">7I", 0, 9, 1773446400, 1773446400, 0, 1, len(frame)) + frame
    for number, kind, body in ((1773446400, 7, event), (1773446401, 2, packet)):
        (spool := site.folder / f"snort.u2.{number}").write_bytes(struct.pack(">II", kind, len(body)) + body)
        site.run("ingest", spool)
    assert site.sql("SELECT id, length FROM alerts") == [(1, 28)]
    assert site.sql("SELECT alert_id, data FROM attachments") == [(1, frame)]


def test_an_unreadable_record_is_kept_and_can_be_retried(site):
    site.log.write_text("1:5:1, 03/14-00:00:00.000000, 10.0.0.1:1, 10.0.0.2:2, TCP\n")
    assert "no readable alert" in site.fails("ingest", site.log)
    (reject,) = site.json("rejects")
    assert (reject["path"], reject["offset"], reject["record"].strip()) == (
        str(site.log),
        0,
        site.log.read_text().strip(),
    )
    assert site.json("rejects", "--retry")["unreadable"] == 1
    assert site.json("rejects", "--retry", "--columns", "rule timestamp src_ap dst_ap proto")["stored"] == 1
    assert (site.json("rejects"), site.sql("SELECT sid, dst_port FROM alerts")) == ([], [(5, 2)])


def test_a_bad_line_does_not_stop_its_neighbours(sqlite_site):
    sqlite_site.append([line(0), "\x1b[2Jjunk\n", line(1)])
    assert sqlite_site.json("ingest", sqlite_site.log) == {
        "stored": 2,
        "escalate": 0,
        "review": 2,
        "suppress": 0,
        "unreadable": 1,
        "skipped": 0,
    }
    assert "\\x1b[2Jjunk" in sqlite_site.run("rejects")


def test_a_label_given_during_a_backlog_is_seen_by_its_next_batch(site):
    def sweep(start):
        return batches(
            [line(start + host, dst=f"10.1.{host // 250}.{host % 250}") for host in range(300)], 300
        )

    with Database.open(site.location) as database:
        pipeline = Pipeline(database, Config())
        list(pipeline.store([*sweep(0), *sweep(300)]))
        site.run("label", "--group", 7, "--as", "true-positive")
        list(pipeline.store([*sweep(600), *sweep(900)]))
    assert site.column("SELECT group_id FROM alerts WHERE verdict = 'escalate'") == [7, 7]
    counts = "SELECT alert_count, open_count, count(*) FROM alert_groups GROUP BY 1, 2 ORDER BY 2"
    assert site.sql(counts) == [(4, 2, 1), (4, 4, 299)]
