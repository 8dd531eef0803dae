"""The verdict table, row by row."""

from collections import Counter

import pytest

from alertsieve.times import DAY, SECOND
from tests.support.site import MODELS_ALONE, line, next_day, steady

A_DAY = DAY // SECOND
UNJUDGED, REMEMBERED = ("review", "no-model"), ("suppress", "label")


def remember(site, count=60):
    assert set(site.ingest(steady(count))) == {UNJUDGED}
    site.run("label", "--group", 1, "--as", "false-positive")


def test_memory_needs_no_model_and_covers_only_its_own_group(site):
    remember(site)
    assert site.ingest([line(3700), line(3701, src="10.0.0.9"), line(3702, sid=7)]) == [
        REMEMBERED,
        UNJUDGED,
        UNJUDGED,
    ]


def test_a_rare_group_is_not_remembered(sqlite_site):
    remember(sqlite_site, count=47)
    assert sqlite_site.ingest(steady(3, start=3000)) == [UNJUDGED, UNJUDGED, REMEMBERED]


def test_memory_lapses_in_a_burst_and_returns_after_it(sqlite_site):
    remember(sqlite_site)
    burst = sqlite_site.ingest(steady(200, start=3700, every=0.1))
    assert (burst[0], set(burst[15:])) == (REMEMBERED, {UNJUDGED})
    assert sqlite_site.ingest([line(5 * 3600)]) == [REMEMBERED]


def test_a_group_labelled_early_may_keep_up_its_pace(sqlite_site):
    sqlite_site.ingest(steady(60, every=2))
    sqlite_site.run("label", "--group", 1, "--as", "false-positive")
    assert set(sqlite_site.ingest(steady(3000, start=120, every=2))) == {REMEMBERED}


def test_memory_expires(sqlite_site):
    remember(sqlite_site)
    assert sqlite_site.ingest([line(29 * A_DAY), line(31 * A_DAY)]) == [REMEMBERED, UNJUDGED]


def test_a_true_positive_escalates_until_resolved_and_is_never_remembered(site):
    remember(site)
    site.run("label", 1, "--as", "true-positive")
    site.run("mute", "--signature", 1000, "--reason", "test", "--yes")
    assert site.ingest([line(2 * A_DAY)]) == [("escalate", "label")]
    site.run("resolve", "--group", 1)
    site.run("unmute", 1)
    assert site.ingest([line(3 * A_DAY)]) == [UNJUDGED]


def test_a_host_in_an_incident_is_shown_for_a_day(site):
    remember(site)
    site.ingest([line(3650, sid=7, src="203.0.113.5", dst="10.0.0.1")])
    site.run("label", 61, "--as", "true-positive")
    assert site.ingest([line(3700), line(3700 + A_DAY)]) == [("review", "incident"), REMEMBERED]


def test_the_switch_shows_everything_with_what_would_have_been(site):
    remember(site)
    site.run("suppression", "off")
    assert site.ingest([line(3700)]) == [("review", "suppression-off")]
    assert site.column("SELECT would_suppress FROM alerts WHERE id > 59 ORDER BY id") == [None, "label"]
    site.run("suppression", "on")
    assert site.ingest([line(3760)]) == [REMEMBERED]


def test_the_audit_takes_its_share(sqlite_site):
    sqlite_site.configure("")
    remember(sqlite_site)
    counts = Counter(sqlite_site.ingest(steady(20_000, start=3700)))
    assert counts.keys() == {REMEMBERED, ("review", "audit")}
    assert counts["review", "audit"] == pytest.approx(40, abs=20)


def test_a_model_hides_new_hosts_noise_and_no_attack(site):
    site.configure(MODELS_ALONE)
    site.learn()
    verdicts = Counter(
        zip((bool(alert.attack_type) for alert in next_day()), site.ingest(next_day()), strict=True)
    )
    assert not [verdict for attack, (verdict, _) in verdicts if attack and verdict == "suppress"]
    assert verdicts[False, ("suppress", "model")] > 700
    assert verdicts[True, ("escalate", "model")] > 100
    assert site.column("SELECT count(*) FROM alerts WHERE model_id = 1 AND score BETWEEN 0 AND 1") == [
        len(next_day())
    ]
    assert {"scan", "password-guessing", "web-attack"} < set(site.column("SELECT predicted_type FROM alerts"))


def test_a_model_abstains_on_an_unseen_signature_and_on_a_flood(sqlite_site):
    sqlite_site.learn()
    assert set(sqlite_site.ingest(steady(5, start=A_DAY, sid=7))) == {("review", "unfamiliar")}
    flood = sqlite_site.ingest(steady(500, start=A_DAY + 600, every=1, sid=1000004, port=53))
    assert {verdict for verdict, _ in flood[100:]} <= {"review", "escalate"}


@pytest.mark.parametrize(
    ("home", "turned"), [("", "10.20.7.7"), ('home_networks = "192.0.2.0/24"', "192.0.2.9")]
)
def test_a_model_shows_an_inside_host_that_sends_what_had_only_come_from_outside(sqlite_site, home, turned):
    site, server = sqlite_site, "192.0.2.1" if home else "10.20.0.10"
    site.configure(MODELS_ALONE)
    site.config.write_text(f"{home}\n{site.config.read_text()}")
    knocks = [line(at * 200, sid=7, src=f"198.51.100.{at % 40}", dst=server) for at in range(400)]
    site.ingest(knocks)
    site.label_newest([None] * 400)
    site.learn()
    later = [(f"198.51.100.{at}", server) for at in range(100, 105)] + [
        (turned, server),
        (turned, "198.51.100.99"),
    ]
    verdicts = site.ingest(
        [line(A_DAY + 200 * at, sid=7, src=src, dst=dst) for at, (src, dst) in enumerate(later)]
    )
    assert verdicts == [("suppress", "model")] * 5 + [("review", "unfamiliar")] * 2
    assert "this way between inside and outside" in site.run(
        "explain", *site.column("SELECT max(id) FROM alerts")
    )
