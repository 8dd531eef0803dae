import pytest

from alertsieve.forwarding import forwarder as forwarder_module
from alertsieve_db.database import Database
from tests.forwarding.harness import eventually, forwarding, ids, triaged
from tests.support.hostile import SECRET, hostile_log
from tests.support.site import Site, line, steady


def test_an_output_starts_at_the_present_and_resumes(site, tmp_path, monkeypatch):
    monkeypatch.setattr(forwarder_module, "PAGE", 2)
    out = tmp_path / "out.json"
    site.ingest([line(0)])
    site.run("mute", "--sid", 9, "--reason", "ours")
    with forwarding(site, out) as forwarder:
        site.ingest([line(1, sid=9), *steady(5, 60)])
        forwarder.drain()
    assert ids(out) == [3, 4, 5, 6, 7]

    site.run("release", 2)
    (other := tmp_path / "other.log").write_text(line(999))
    site.run("ingest", other, "--sensor", "core")
    with forwarding(site, out) as forwarder:
        forwarder.drain()
    assert sorted((event["id"], event["released"]) for event in triaged(out)[5:]) == [(2, True), (8, False)]


def test_backfill_suppressed_alerts_and_payloads_are_choices(sqlite_site, tmp_path):
    sqlite_site.ingest(hostile_log()[:1])
    sqlite_site.run("mute", "--sid", 7001, "--reason", "ours")
    with forwarding(
        sqlite_site, out := tmp_path / "out", backfill=True, include_suppressed=True
    ) as forwarder:
        sqlite_site.ingest(hostile_log()[1:2])
        forwarder.drain()
    assert [event["verdict"] for event in triaged(out)] == ["review", "suppress"]
    assert SECRET not in out.read_text()
    with forwarding(sqlite_site, out, payloads=True) as forwarder:
        sqlite_site.ingest(hostile_log()[2:3])
        forwarder.drain()
    assert SECRET in out.read_text()


def test_folding_sends_the_first_at_once_and_counts_the_rest(sqlite_site, tmp_path):
    sqlite_site.ingest([*steady(40), line(9999, sid=2)])
    with forwarding(sqlite_site, out := tmp_path / "out", backfill=True, fold="1h") as forwarder:
        eventually(lambda: ids(out) == [1, 41])
        assert forwarder.waiting() == 41
    assert [(event["id"], event["count"]) for event in triaged(out)] == [(1, 1), (41, 1), (40, 39)]


def test_alerts_wait_while_the_receiver_fails(sqlite_site, tmp_path, logged):
    with forwarding(sqlite_site, out := tmp_path / "later" / "out") as forwarder:
        sqlite_site.ingest(steady(3))
        eventually(lambda: forwarder.problem)
        assert forwarder.waiting() == 3
        out.parent.mkdir()
        forwarder.drain()
    assert ids(out) == [1, 2, 3]
    assert logged.text.count("No such file") == 1


def test_one_process_forwards_an_output_at_a_time(site, tmp_path):
    site.ingest(steady(2))
    with Database.open(site.location) as other:
        assert other.try_lock("output siem")
        with forwarding(site, out := tmp_path / "out", backfill=True) as forwarder:
            forwarder.join(0.3)
            assert not out.exists()
            other.unlock("output siem")
            forwarder.drain()
    assert ids(out) == [1, 2]


def test_a_late_commit_of_lower_ids_and_lost_connections_lose_nothing(postgres_server, tmp_path):
    site = Site(postgres_server.create_database(), tmp_path)
    site.ingest([line(0), line(1)])
    with Database.open(site.location) as database:
        # The sensor's second alert is made to appear only after another sensor's later one has been sent.
        with database.write() as connection:
            connection.exec_driver_sql(
                "CREATE TABLE held AS SELECT * FROM alert_rows WHERE id = 2;"
                "DELETE FROM alert_rows WHERE id = 2; UPDATE sensors SET last_alert_id = 1"
            )
        (other := tmp_path / "other.log").write_text(line(5))
        site.run("ingest", other, "--sensor", "core")
        with forwarding(site, out := tmp_path / "out", backfill=True) as forwarder:
            forwarder.drain()
            with database.write() as connection:
                connection.exec_driver_sql(
                    "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
                    "WHERE datname = current_database() AND pid <> pg_backend_pid();"
                    "INSERT INTO alert_rows SELECT * FROM held;"
                    "UPDATE sensors SET last_alert_id = 2 WHERE name = 'edge'"
                )
            eventually(lambda: 2 in ids(out))
    assert set(ids(out)) == {1, 2, 3}


@pytest.mark.parametrize(
    ("settings", "complaint"),
    [
        (f'to = "ftp://a:{SECRET}@host/"', "`to` must be"),
        (f'to = "https://a:{SECRET}/x@host/"', "`to` needs a host"),
        ('to = "tcp:host:514"', "`to` must be"),
        (f'to = "https://host/"\nheaders = {{ Token = "{SECRET}\\r\\nX: y" }}', "`headers` must"),
        ('to = "tcp://host"\nca_file = "ca.pem"', "`ca_file` is only for tls://"),
        ('to = "out"\nfold = "often"', "`fold`"),
    ],
)
def test_a_bad_output_is_named_without_its_secret(sqlite_site, settings, complaint):
    sqlite_site.configure(more=f'[[output]]\nname = "siem"\n{settings}')
    message = sqlite_site.fails("queue")
    assert complaint in message
    assert SECRET not in message
