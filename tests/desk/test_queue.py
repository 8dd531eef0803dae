import sqlite3
from contextlib import closing

import pytest

from alertsieve.desk.severity import severity
from tests.support.data import DATA, needs_data
from tests.support.site import Site, line, steady


def named(second, message, **fields):
    """An alert with no priority."""
    return line(second, **fields).replace(f"Rule {fields['sid']}", message).replace("[Priority: 2] ", "")


def listed(site, *options):
    return [(group["sid"], group["why"]) for group in site.json("queue", *options)]


def test_words_rarity_and_priority_rank_without_a_model(site):
    site.ingest(
        [
            named(0, "POLICY video site", sid=1, src="10.0.1.1"),
            named(1, "Backdoor implant check-in", sid=2, src="10.0.1.2"),
            named(2, "Port scan", sid=3, src="10.0.1.3"),
            *(named(3 + second, "Port scan", sid=4, src="10.0.1.4") for second in range(3)),
        ]
    )
    assert [sid for sid, _ in listed(site)] == [2, 3, 4, 1]
    assert listed(site, "--order", "noisy")[0][0] == listed(site, "--order", "recent")[0][0] == 4
    assert severity("Rule", None, 1) > severity("Rule", None, 3)
    assert severity("Rule", "A Network Trojan was detected", 2) > severity("Rule", "Misc activity", 2)


def test_filters_and_limit(site):
    site.ingest([line(0, sid=1, src="10.1.0.1", port=22), line(7200, sid=2, src="10.2.0.1")])
    for options, expected in {
        ("--src", "10.1.0.0/16"): [1],
        ("--port", "22"): [1],
        ("--since", "2026-03-14T01:00"): [2],
        ("--until", "2026-03-14T01:00"): [1],
        ("--signature", "1:2", "--verdict", "review"): [2],
        ("--verdict", "escalate"): [],
        ("--sensor", "other"): [],
    }.items():
        assert [sid for sid, _ in listed(site, *options)] == expected, options
    assert "Listed 1 of 2 groups" in site.attempt("queue", "--limit", 1).stderr


def test_a_reopened_group_says_why(site):
    sids = {"rare": 1, "burst": 2, "true": 3, "resolved": 4, "released": 5}
    site.ingest([*steady(60, sid=2), *steady(60, sid=5), line(3600, sid=1)])
    site.ingest([line(3600, sid=3, src="10.9.0.1", dst="10.9.0.2"), line(3600, sid=4)])
    site.run("label", "--sid", 1, "--sid", 2, "--sid", 5, "--as", "fp", "-y")
    site.run("label", "--sid", 3, "--as", "tp", "-y")
    site.run("resolve", "--sid", 4, "-y")
    assert listed(site) == []

    site.ingest([line(3700, sid=sid) for sid in (1, 4, 5)])
    site.ingest([line(3700, sid=3, src="10.9.0.1", dst="10.9.0.2"), *steady(200, 3700, 0.1, sid=2)])
    site.run("release", "--sid", 5, "-y")
    reasons = dict(listed(site))
    assert next(iter(reasons)) == sids["true"]
    for word, sid in sids.items():
        assert reasons[sid].startswith("reopened: ")
        assert word in reasons[sid]


def test_related_groups_form_an_incident(sqlite_site):
    sqlite_site.ingest(
        [
            line(0, sid=1, src="192.0.2.1", priority=1),
            line(10, sid=2, src="192.0.2.9"),
            line(20, sid=3, src="10.0.0.2", dst="192.0.2.1", priority=3),
            line(30_000, sid=4, src="192.0.2.1", priority=4),
        ]
    )
    groups = sqlite_site.json("queue")
    assert [group["sid"] for group in groups] == [1, 3, 2, 4]
    assert [group["incident"] == groups[0]["group_id"] for group in groups] == [True, True, False, False]


def test_trends(sqlite_site):
    day = 86_400
    alerts = {1: [0], 2: range(0, 2 * day + 1, 600), 3: [2 * day], 5: [*range(day, day + 7200, 10), 2 * day]}
    alerts[4] = [0, *range(2 * day - 40, 2 * day)]
    sqlite_site.ingest(sorted(line(second, sid=sid) for sid, seconds in alerts.items() for second in seconds))
    trends = {group["sid"]: group["trend"] for group in sqlite_site.json("queue")}
    assert trends == {1: "quiet", 2: "steady", 3: "new", 4: "rising", 5: "falling"}


def test_orders_by_common_signature_and_by_lesson(site):
    site.ingest(
        [line(host, sid=sid, src=f"10.0.{sid}.{host}") for sid in (1, 2) for host in range(1, 3 + sid)]
    )
    assert listed(site, "--order", "common") == [
        (2, "its signature has 4 in the queue"),
        (1, "its signature has 3 in the queue"),
    ]
    site.run("label", "--src", "10.0.2.1", "--as", "fp", "-y")
    assert [sid for sid, _ in listed(site, "--order", "teach")] == [1, 2, 1, 2, 1, 2]


def test_an_original_attack_is_raised(sqlite_site):
    sqlite_site.ingest([line(0, sid=1, priority=1), line(1, sid=2, src="10.0.0.7", priority=3)])
    with closing(sqlite3.connect(sqlite_site.location)) as connection, connection:
        connection.execute("UPDATE alert_groups SET original = true WHERE src_ip = '10.0.0.7'")
    assert "Rule 2  [original attack]" in sqlite_site.run("queue").splitlines()[1]


@pytest.mark.parametrize("command", ["queue", "report", "tune", "export"])
def test_reading_creates_no_database(sqlite_site, command):
    assert "there is no database" in sqlite_site.fails(command)


@needs_data
def test_the_metasploit_alerts_are_on_the_first_screen(tmp_path):
    site = Site(str(tmp_path / "alerts.db"), tmp_path)
    site.run("ingest", DATA / "field" / "iscx2012-snort2.csv.gz", "--year", 2010)
    assert "".join(site.run("queue").splitlines()[:11]).count("Metasploit") == 3


def test_one_signature_does_not_fill_the_screen(sqlite_site):
    common = [named(host, "Trojan", sid=1, src=f"10.0.1.{host}") for host in range(1, 31)]
    sqlite_site.ingest([*common, *(named(40, "Worm", sid=2, src="10.0.2.1") for _ in range(40))])
    groups = sqlite_site.json("queue")
    (place,) = (place for place, group in enumerate(groups) if group["sid"] == 2)
    assert groups[place]["risk"] < groups[-1]["risk"]
    assert 0 < place < 6


def test_hidden_alerts_that_prove_true_return_at_the_top(site):
    site.ingest([line(0, sid=1, priority=4), line(1, sid=2, src="10.0.0.7", priority=1)])
    site.run("mute", "--sid", 1, "--reason", "ours")
    site.ingest([line(2, sid=1, priority=4)])
    site.run("label", "--sid", 1, "--as", "tp", "-y")
    assert listed(site) == [(1, "reopened: suppressed alerts were released"), (2, None)]
