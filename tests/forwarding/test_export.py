import json
import re
from base64 import b64decode

import pycef
import pytest

from alertsieve.text import plain
from tests.support.hostile import MESSAGES, SECRET, hostile_log, is_inert
from tests.support.site import line, steady

KEPT = (
    *("time", "gid", "sid", "rev", "signature", "classification", "priority"),
    *("protocol", "src_ip", "src_port", "dst_ip", "dst_port"),
)
FOREIGN = "CEF:0|Acme|Gate|2|login|Bad login|7|rt=1773446400000 suser=bob c6a3=2001:db8::1 dpt=22\n"


def parsed(site, path):
    return [json.loads(text) for text in site.run("parse", path).splitlines()]


def read_back(site, form):
    site.run("export", "--format", form, "-o", path := site.folder / f"out.{form}")
    text = path.read_text()
    assert is_inert(text)
    assert SECRET not in text
    return parsed(site, path)


def test_eve_reads_back_unchanged(site):
    site.ingest(hostile_log())
    for before, after in zip(parsed(site, site.log), read_back(site, "eve"), strict=True):
        assert [after[name] for name in KEPT] == [before[name] for name in KEPT]
        assert after["extra"]["alertsieve"]["reason"] == "no-model"


def test_cef_reads_back_unchanged_except_for_control_characters(site):
    site.ingest(hostile_log())
    for before, after in zip(parsed(site, site.log), read_back(site, "cef"), strict=True):
        message = before["signature"]
        expected = before | {
            "signature": plain(message),
            "classification": message if "\n" in message else plain(message),
        }
        assert [after[name] for name in KEPT] == [expected[name] for name in KEPT]
    assert after["extra"]["msg"] == MESSAGES[-1]


def test_cef_keeps_another_product_and_its_names(sqlite_site):
    sqlite_site.ingest([FOREIGN])
    sqlite_site.run("export", "--format", "cef", "-o", sqlite_site.folder / "out")
    sqlite_site.run("ingest", sqlite_site.folder / "out")
    query = "SELECT group_id, rule, src_name, dst_ip, priority, time FROM alerts"
    assert (
        sqlite_site.sql(query)
        == [(1, "Acme|Gate|login", "bob", "2001:db8::1", 2, "2026-03-14T00:00:00.000000Z")] * 2
    )


def test_an_independent_parser_reads_the_cef(sqlite_site):
    # pycef undoes no escapes, and cannot read a header that holds one.
    sqlite_site.ingest(
        [
            text.replace(f'"signature": {json.dumps(message)}', '"signature": "Plain"')
            for text, message in zip(hostile_log(), MESSAGES, strict=True)
        ]
    )
    events = [pycef.parse(text) for text in sqlite_site.run("export", "--format", "cef").splitlines()]
    assert [event["Severity"] for event in events] == ["10", "8", "5", "3", "10", "8"]
    assert {(event["Name"], event["src"], event["dpt"], event["act"]) for event in events} == {
        ("Plain", "192.0.2.1", "80", "review")
    }
    assert [re.sub(r"\\([=\\])", r"\1", event["cat"]) for event in events[1:5]] == MESSAGES[1:5]


@pytest.mark.parametrize("form", ["eve", "cef", "csv"])
def test_payloads_leave_only_when_asked_for(sqlite_site, form):
    sqlite_site.ingest(hostile_log())
    text = sqlite_site.run("export", "--format", form, "--payloads")
    assert SECRET in text
    assert is_inert(text)
    assert len(text.splitlines()) == len(MESSAGES) + (form == "csv")
    if form == "eve":
        assert b64decode(json.loads(text.splitlines()[0])["payload"]).decode() == f"{SECRET} {MESSAGES[0]}"


def test_suppressed_alerts_leave_only_if_released_or_asked_for(site):
    site.ingest([line(0)])
    site.run("mute", "--group", 1, "--reason", "ours")
    site.ingest(steady(2, 60))
    site.run("release", 3)

    def ids(*options):
        return [event["alertsieve"]["id"] for event in site.json("export", *options)]

    assert (ids(), ids("--all"), ids("--verdict", "suppress"), ids("--sid", 9)) == (
        [1, 3],
        [1, 2, 3],
        [2, 3],
        [],
    )


def test_export_will_not_overwrite_the_database(sqlite_site):
    sqlite_site.ingest([line(0)])
    assert "is the database" in sqlite_site.fails("export", "-o", sqlite_site.location)
    assert sqlite_site.column("SELECT count(*) FROM alerts") == [1]
