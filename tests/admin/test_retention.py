from pathlib import Path

import pytest
from sqlalchemy import text

from alertsieve import times
from alertsieve.admin import retention
from alertsieve.config.outputs import Output
from alertsieve.training import examples
from alertsieve_db.database import Database
from alertsieve_db.queries import forwarding, models
from tests.support.site import START, line, steady

# Alerts from a day after START on are young.
KEEP = f"{(times.now() - times.from_datetime(START)) // times.HOUR - 12}h"
LATER = 86400


def prune(site, *options):
    return site.run("prune", "--yes", *(options or ("--keep", KEEP)))


def ids(site):
    return site.column("SELECT id FROM alerts ORDER BY id")


def change(site, *statements):
    with Database.open(site.location) as database, database.write() as connection:
        for statement in statements:
            connection.execute(text(statement))


def test_only_old_alerts_that_nothing_protects_go(site):
    (site.folder / "rules.toml").write_text(
        '[[rule]]\naction = "escalate"\nsignature = "2"\nreason = "x"\n'
        '[[rule]]\naction = "suppress"\nsignature = "3"\nreason = "x"\n'
    )
    site.configure('audit_share = 0\nrules = "rules.toml"')
    site.ingest([line(n, sid=sid) for n, sid in enumerate((1, 1, 2, 3, 3, 4, 5))] + [line(LATER, sid=1)])
    site.run("label", 2, "--as", "false-positive")
    site.run("label", 7, "--as", "true-positive")
    site.run("release", 5, "--yes")
    change(
        site, "INSERT INTO attachments (alert_id, kind, data) SELECT id, 'packet', context FROM alert_rows"
    )
    change(site, "UPDATE attachments SET alert_id = NULL WHERE alert_id = 1")
    totals = site.sql("SELECT * FROM report_daily ORDER BY day")

    assert "Would remove 3 alerts" in site.run("prune", "--keep", KEEP, "--dry-run")
    assert "nothing was changed" in site.fails("prune", "--keep", KEEP, stdin="n\n")
    assert "3 alerts, 1 group" in prune(site)
    assert ids(site) == [2, 3, 5, 7, 8]
    assert site.column("SELECT alert_id FROM attachments ORDER BY alert_id") == ids(site)
    assert site.sql("SELECT * FROM report_daily ORDER BY day") == totals
    assert site.ingest([line(LATER + 1, sid=5)]) == [("escalate", "label")]
    assert site.json("ingest", site.log)["stored"] == 0


def test_the_queue_counts_only_alerts_that_remain(site, monkeypatch):
    monkeypatch.setattr(retention, "IDS_AT_A_TIME", 4)
    site.ingest(steady(10) + steady(3, start=LATER))
    prune(site)
    assert site.column("SELECT open_count FROM alert_groups") == [3]
    assert site.column("SELECT count(*) FROM removed_ranges") == [1]
    site.run("label", 11, "--as", "true-positive")
    assert site.column("SELECT open_count FROM alert_groups") == [2]
    assert site.ingest([line(2 * LATER)]) == [("escalate", "label")]
    site.run("undo")
    assert site.column("SELECT open_count FROM alert_groups") == [4]


def test_a_group_stays_while_an_older_alert_of_it_does(site):
    site.ingest([line(LATER), line(1)])
    prune(site)
    assert site.sql("SELECT id, src_ip FROM alerts") == [(1, "10.0.0.1")]


def test_alerts_stay_until_every_output_has_sent_them(site):
    output = Output(name="siem", to="unused")
    with Database.open(site.location) as database:
        with database.write() as connection:
            forwarding.begin(connection, output.name, backfill=False)
        site.ingest(steady(5))
        prune(site)
        assert ids(site) == [1, 2, 3, 4, 5]
        with database.write() as connection:
            forwarding.advance(connection, output.name, {1: 2})
    prune(site)
    assert ids(site) == [3, 4, 5]
    site.run("forget", "--output", "siem")
    prune(site)
    assert ids(site) == []


def test_alerts_after_the_snapshot_stay(site):
    site.ingest(steady(5))
    change(site, "UPDATE snapshots SET last_alert_id = 3")
    prune(site)
    assert ids(site) == [4, 5]


def test_old_rejects_and_models_go_but_not_the_active_one_or_its_predecessor(site):
    site.append([line(0), "rubbish\n", line(1), "more rubbish\n"])
    site.run("ingest", site.log)
    change(site, "UPDATE rejects SET at = 1 WHERE id = 1")
    with Database.open(site.location) as database, database.write() as connection:
        for _ in range(5):
            models.save(connection, created_at=1, kind="xgboost", labelled_alerts=1, figures="{}", data=b"x")
        models.activate(connection, 3, previous=2, who="test", cause="test", now=2)
    prune(site)
    assert site.column("SELECT id FROM rejects") == [2]
    assert site.column("SELECT id FROM models ORDER BY id") == [2, 3, 5]


def test_a_size_limit_removes_the_oldest_and_gives_space_back(site):
    site.ingest([line(0, sid=7)])
    site.run("mute", "--sid", 1000, "--reason", "ours")
    site.ingest([line(n, src=f"10.1.{n // 250}.{n % 250}") for n in range(1, 20_000)])
    site.run("label", 1, "--as", "false-positive")
    before = site.json("status")["database_bytes"]
    limit = before * 2 // 3 >> 20
    prune(site, "--max-size-mb", limit)
    left = ids(site)
    assert left == [1, *range(left[1], 20_001)]
    assert 2000 < len(left) < 18_000
    assert "Removed 0 alerts" in prune(site, "--max-size-mb", limit)
    if "://" not in site.location:
        assert Path(site.location).stat().st_size <= limit << 20


def count(site, condition):
    return site.column(f"SELECT count(*) FROM alerts WHERE {condition}")[0]


def test_a_size_limit_takes_false_alerts_before_resolved_ones_and_keeps_the_training_sample(site):
    site.ingest([*steady(50, sid=1), *steady(30_000, 3000, 1, sid=2), *steady(5, 40_000, sid=3)])
    site.run("resolve", "--sid", 1, "--yes")
    site.run("label", "--sid", 2, "--as", "fp", "--yes")
    with Database.open(site.location) as database:
        with database.read() as connection:
            before = examples.load_examples(connection)
        prune(site, "--max-size-mb", 2)
        with database.read() as connection:
            assert examples.load_examples(connection).equals(before)
    assert (count(site, "sid = 1"), count(site, "sid = 3")) == (50, 5)
    assert before.height <= count(site, "sid = 2") < 20_000
    assert site.sql("SELECT labelled_false FROM report_signatures WHERE sid = 2") == [(30_000,)]


def test_no_open_alert_goes_for_size(site):
    site.ingest([*steady(50, sid=1), *steady(20_000, 3000, 1, sid=2)])
    site.run("resolve", "--sid", 1, "--yes")
    assert "review the open alerts" in site.attempt("prune", "--max-size-mb", 1, "--yes").stderr
    assert (count(site, "sid = 1"), count(site, "sid = 2")) == (0, 20_000)
    assert "over its size limit" in site.attempt("status").stdout
    site.run("label", "--sid", 2, "--as", "fp", "--yes")
    prune(site, "--max-size-mb", 2)
    assert site.json("status")["status"] == "ok"


def test_a_label_covers_only_the_alerts_that_remain_and_training_finds_them(site):
    site.ingest([*steady(5000, every=1), *steady(100, start=LATER)])
    prune(site)
    assert site.json("label", "--group", 1, "--as", "tp")["true"] == 100
    with Database.open(site.location) as database, database.read() as connection:
        assert examples.load_examples(connection)["stands_for"].to_list() == [1] * 100


def test_the_sample_of_a_thinned_group_still_stands_for_all_its_labels(site):
    for start in (0, 5000):
        site.ingest(steady(3000, start, 1))
        site.run("label", "--group", 1, "--as", "fp")
        prune(site)
    with Database.open(site.location) as database, database.read() as connection:
        sample = examples.load_examples(connection)
    assert (sample["stands_for"].sum(), sample["id"].to_list()) == (6000, ids(site))
    assert 200 < count(site, "id <= 3000") < sample.height <= 550


def test_a_burst_that_was_removed_unreviewed_is_not_made_usual(sqlite_site):
    sqlite_site.ingest([*steady(300, every=0.1), *steady(60, start=LATER)])
    prune(sqlite_site)
    sqlite_site.run("label", "--group", 1, "--as", "fp")
    assert sqlite_site.ingest(steady(300, start=2 * LATER, every=0.1))[-1] == ("review", "no-model")


def test_new_alerts_from_a_clock_that_was_set_back_are_not_old(site):
    site.ingest([line(0), line(LATER), line(-9000 * LATER)])
    site.ingest([line(1 - 9000 * LATER)])
    prune(site)
    assert ids(site) == [2, 3, 4]


def test_a_release_stays_until_it_is_decided_on_and_forwarded(site, monkeypatch):
    monkeypatch.setattr(examples, "FIRST_KEPT", 1)
    monkeypatch.setattr(examples, "MOST_THINNED", 1)
    site.ingest([line(0, sid=7)])
    site.run("mute", "--sid", 1000, "--reason", "ours")
    site.ingest(steady(5))
    with Database.open(site.location) as database:
        with database.write() as connection:
            forwarding.begin(connection, "siem", backfill=False)
        site.run("label", "--sid", 1000, "--as", "fp", "--yes")
        site.run("release", 4, 5, 6)
        site.run("label", 4, 6, "--as", "fp")
        with database.write() as connection:
            forwarding.advance(connection, "siem", {forwarding.RELEASES: 2})
    prune(site)
    assert ids(site) == [2, 3, 5, 6]


def test_the_audit_sample_stays_while_the_miss_rate_rests_on_it(sqlite_site):
    site = sqlite_site
    site.configure("audit_share = 0.2")
    site.ingest(steady(60))
    site.run("label", "--group", 1, "--as", "fp")
    audited = site.ingest(steady(100, start=3600)).count(("review", "audit"))
    prune(site)
    assert count(site, "id > 60") == audited > 0
    site.ingest([line(day * LATER, sid=7) for day in range(1, 31)])
    prune(site)
    assert count(site, "reason = 'audit'") == 0


def test_signatures_go_with_their_last_alerts_and_the_totals_stay(site):
    texts = [line(n).replace("Rule 1000", f"Login failed for user {n}") for n in range(3000)]
    site.ingest([*texts, line(5, sid=7), line(LATER).replace("Rule 1000", "Login failed for user 5")])
    reports = [site.json("report", name) for name in ("daily", "signatures")]
    assert "2,998 signatures" in prune(site)
    assert [site.json("report", name) for name in ("daily", "signatures")] == reports
    assert site.column("SELECT signature FROM alerts") == ["Login failed for user 5"]
    site.ingest(texts[:1])
    assert count(site, "signature = 'Login failed for user 0'") == 1


@pytest.mark.parametrize("arguments", [(), ("--keep", "soon")])
def test_nothing_is_removed_unless_asked(sqlite_site, arguments):
    sqlite_site.ingest(steady(2))
    sqlite_site.fails("prune", "--yes", *arguments)
    assert ids(sqlite_site) == [1, 2]
