import re

import pytest

from tests.support.hostile import hostile_log
from tests.support.noise import DAY, knock, teach
from tests.support.site import line, steady


def proposed(site, *options):
    return [(each["sid"], each["track"], each["ip"]) for each in site.json("tune", *options)]


def test_an_attacker_among_routine_alerts_stays_visible(site):
    site.ingest([*steady(60), line(3600, src="192.0.2.1")])
    assert proposed(site) == []
    site.run("label", "--src", "10.0.0.1", "--as", "fp", "-y")
    assert proposed(site) == [(1000, "by_src", "10.0.0.1")]
    assert proposed(site, "--min-alerts", 61) == []
    assert site.run("tune").splitlines()[-1] == "suppress gen_id 1, sig_id 1000, track by_src, ip 10.0.0.1"

    # Now each side of the false group also matches a group that nobody has judged, on another sensor.
    (other := site.folder / "other.log").write_text(line(3700, dst="10.0.0.9"))
    site.run("ingest", other, "--sensor", "core")
    assert proposed(site, "--sensor", "edge") == []
    assert "1 group not labelled false" in site.attempt("tune").stderr


def test_the_narrower_side_is_chosen_and_a_true_label_forbids_it(site):
    site.ingest([*steady(60), line(3600, dst="10.0.0.9")])
    site.run("label", "--group", 1, "--as", "fp")
    assert proposed(site) == [(1000, "by_dst", "10.0.0.2")]
    site.run("label", 5, "--as", "tp")
    assert proposed(site) == []


def test_no_wildcard_rule_and_no_attacker_is_suppressed(sqlite_site):
    sqlite_site.ingest([line(0, sid=0, src="10.1.1.1"), line(1, sid=1), line(2, sid=2)])
    sqlite_site.run("label", 1, 2, "--as", "fp")
    assert proposed(sqlite_site, "--min-alerts", 1) == [(1, "by_src", "10.0.0.1")]
    sqlite_site.run("label", 3, "--as", "tp")
    assert proposed(sqlite_site, "--min-alerts", 1) == []


@pytest.mark.parametrize(
    ("syntax", "comment", "entry"),
    [
        ("snort2", "# ", r"suppress gen_id 1, sig_id 700\d, track by_src, ip 192\.0\.2\.1"),
        ("suricata", "# ", r"suppress gen_id 1, sig_id 700\d, track by_src, ip 192\.0\.2\.1"),
        ("snort3", "-- ", r"\{ gid = 1, sid = 700\d, track = 'by_src', ip = '192\.0\.2\.1' \},"),
    ],
)
def test_alert_text_stays_inside_comments(sqlite_site, syntax, comment, entry):
    sqlite_site.ingest(hostile_log())
    sqlite_site.run("label", "--src", "192.0.2.1", "--as", "fp", "-y")
    lines = [
        text.strip() for text in sqlite_site.run("tune", "--format", syntax, "--min-alerts", 1).splitlines()
    ]
    assert all(text.isascii() and text.isprintable() and not text.endswith("\\") for text in lines)
    code = [
        text for text in lines if text not in {"", "suppress =", "{", "}"} and not text.startswith(comment)
    ]
    assert [bool(re.fullmatch(entry, text)) for text in code] == [True] * 6


def test_nothing_is_proposed_while_an_alert_is_open(site):
    site.ingest(steady(60))
    site.run("label", "--group", 1, "--as", "fp")
    site.ingest(steady(300, start=4000, every=0.01))
    assert proposed(site) == []
    assert "open alerts, which nobody has reviewed" in site.attempt("tune").stderr
    site.run("label", "--group", 1, "--as", "fp")
    assert proposed(site) == [(1000, "by_src", "10.0.0.1")]


def test_an_alert_that_was_blocked_is_never_suppressed(site):
    eve = (
        '{"timestamp":"2026-03-14T00:00:00.000000+0000","event_type":"alert","src_ip":"10.0.0.1",'
        '"alert":{"signature_id":%d,"action":"%s"},"http":{"url":"/\\"action\\":\\"drop\\""}}\n'
    )
    snort3 = '{"seconds":1773446400,"rule":"1:%d:1","action":"%s","src_ap":"10.0.0.1:1"}\n'
    cef = "CEF:0|a|b|1|1:%d|name|5|src=10.0.0.1 act=%s\n"
    blocked = [
        *(eve % (1, "blocked"), snort3 % (2, "reset"), snort3 % (3, "would_block"), cef % (4, "Deny")),
        line(0, sid=5).replace("  [**]", "  [Drop] [**]"),
    ]
    passed = [eve % (1, "allowed"), eve % (6, "allowed"), snort3 % (7, "allow"), cef % (8, "not blocked")]
    site.ingest([*blocked, *passed])
    site.run("label", "--src", "10.0.0.1", "--as", "fp", "-y")
    assert [sid for sid, *_ in proposed(site, "--min-alerts", 1)] == [6, 7, 8]
    assert site.attempt("tune", "--min-alerts", 1).stderr.count("the sensor blocks") == 5


def test_snort_3_is_given_no_gid_that_it_refuses(sqlite_site):
    sqlite_site.ingest([line(0, sid=gid).replace("[1:", f"[{gid}:") for gid in (8129, 8130)])
    sqlite_site.run("label", 1, 2, "--as", "fp")
    assert len(proposed(sqlite_site, "--min-alerts", 1)) == 2
    result = sqlite_site.attempt("tune", "--min-alerts", 1, "--format", "snort3")
    assert re.findall(r"gid = (\d+)", result.stdout) == ["8129"]
    assert "gid above 8129" in result.stderr


def test_a_pattern_gives_one_line_for_any_number_of_outside_hosts(site):
    teach(site, [knock(at * 60, at, dst=f"10.0.0.{at % 4}") for at in range(60)])
    site.ingest([knock(DAY, 99, dst="10.0.0.200")])
    assert proposed(site) == proposed(site, "--min-alerts", 1) == [(1000, "by_dst", "10.0.0.0/24")]
    assert "From pattern 1" in site.run("tune")
    assert "ip = '10.0.0.0/24'" in site.run("tune", "--format", "snort3")
    # The same line would blind the sensor to an inside host, for which nothing vouches.
    site.ingest([line(DAY, src="10.9.9.9", dst="10.0.0.77")])
    assert proposed(site) == []


def test_no_network_is_trusted_that_holds_an_attacker(sqlite_site):
    teach(sqlite_site, [line(at * 60, src=f"10.1.1.{at % 5}", dst=f"198.18.{at}.1") for at in range(60)])
    assert proposed(sqlite_site) == [(1000, "by_src", "10.1.1.0/24")]
    sqlite_site.ingest([line(DAY, sid=666, src="10.1.1.99")])
    sqlite_site.label_newest(["worm"])
    assert proposed(sqlite_site) == []
