import pytest

from alertsieve.feedback.files.darpa_list import read_list
from tests.support.data import DATA, needs_data
from tests.support.site import line

LIST = """\
id date time duration service src_port dest_port src_ip dest_ip score attack_name
1 03/14/2026 01:01:00 00:00:10 http 40000 80 010.000.000.001 010.000.000.002 0 -
2 03/14/26 01:02:00 00:00:10 telnet 23 40000 10.0.0.4 10.0.0.3 1 guess,7,*,y
3 03/14/2026 01:05:00 00:00:01 eco/i - - 10.0.0.8 10.0.0.9 0 -
"""


@pytest.fixture
def listed(site):
    reply = {"src": "10.0.0.3", "dst": "10.0.0.4", "port": 23}
    site.ingest([line(0), line(65), line(125, **reply), line(200, **reply), line(900)])
    (path := site.folder / "tcpdump.list").write_text(LIST)
    return path


def test_replies_during_an_attack_are_true_and_alerts_outside_the_period_stay_unlabelled(site, listed):
    site.run("label", "--darpa", listed, "--timezone", "Europe/Paris")
    false = ("false-positive", None)
    assert site.sql("SELECT label, attack_type FROM alerts ORDER BY id") == [
        (None, None),
        false,
        ("true-positive", "guess"),
        false,
        (None, None),
    ]


def test_an_analysts_label_outranks_a_newer_lists(site, listed):
    site.run("label", 2, "--as", "true-positive")
    site.run("label", "--darpa", listed, "--timezone", "Europe/Paris")
    assert site.column("SELECT label FROM alerts WHERE id IN (2, 4) ORDER BY id") == [
        "true-positive",
        "false-positive",
    ]


def test_a_wrong_clock_labels_nothing_and_names_the_offset(site, listed):
    assert "offset -01:00" in site.fails("label", "--darpa", listed, "--timezone", "UTC")
    assert site.column("SELECT count(label) FROM alerts") == [0]


def test_a_bad_line_is_named(sqlite_site):
    sqlite_site.ingest([line(0)])
    (path := sqlite_site.folder / "bad.list").write_text(LIST.replace("03/14/26", "14/03/26"))
    assert "line 3: 14/03/26 is not a date" in sqlite_site.fails("label", "--darpa", path)


@needs_data
@pytest.mark.parametrize("log", ["alert_fast-y-U.txt", "unified2-plain.u2.*"])
def test_the_1998_sample(site, log):
    assert site.json("ingest", *(DATA / "sensors/darpa98-snort2").glob(log))["stored"] == 509
    found = site.json("label", "--darpa", DATA / "darpa/tcpdump.list", "--timezone", "America/New_York")
    assert (found["true"], found["false"]) == (38, 462)
    assert found["types"] == {"guess": 27, "phf": 4, "port-scan": 4, "rlogin": 2, "rsh": 1}


@needs_data
def test_every_published_list_parses():
    assert min(read_list(path, "UTC").height for path in (DATA / "darpa").iterdir()) > 50
