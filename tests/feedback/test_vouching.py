import base64
import json
from datetime import timedelta

import pytest

from alertsieve.feedback import vouching
from alertsieve_db.database import Database
from tests.support import spools
from tests.support.site import MODELS_ALONE, START, line, steady

HIDDEN, SHOWN = ("suppress", "label"), ("review", "no-model")


def eve(second, port=80, severity=3, action="allowed", url=None, host="shop.example", **more):
    record = {
        "timestamp": f"{START + timedelta(seconds=second):%Y-%m-%dT%H:%M:%S.%f}+0000",
        "event_type": "alert",
        "src_ip": "10.0.0.1",
        "src_port": 40000 + second % 20000,
        "dest_ip": "10.0.0.2",
        "dest_port": port,
        "proto": "TCP",
        "alert": {"action": action, "signature_id": 7, "signature": "Probe", "severity": severity},
        **({"http": {"hostname": host, "url": url}} if url else {}),
        **more,
    }
    return json.dumps(record) + "\n"


def cef(second, severity=3, **extension):
    moment = int((START.timestamp() + second) * 1000)
    pairs = "".join(f" {key}={value.replace('=', chr(92) + '=')}" for key, value in extension.items())
    return f"CEF:0|Acme|Wall|1|7|Probe|{severity}|rt={moment} src=10.0.0.1 dst=10.0.0.2{pairs}\n"


def labelled(site, lines):
    site.ingest(lines)
    site.run("label", "--group", 1, "--as", "fp")


def why(site):
    return " ".join(site.json("explain", *site.column("SELECT max(id) FROM alerts"))["why"])


def dns(name):
    return {"dns": {"query": [{"type": "query", "rrname": name}]}}


PAGE = {"url": "/items/12?page=1"}


@pytest.mark.parametrize(
    ("write", "usual", "alike", "other", "words"),
    [
        (eve, {}, {}, {"port": 4444}, "this port"),
        (eve, {"port": 8080}, {"port": 8080}, {"port": 22}, "this port"),
        (eve, {"severity": 2}, {"severity": 3}, {"severity": 1}, "so high a severity"),
        (eve, {"action": "blocked"}, {"action": "blocked"}, {}, "not blocked"),
        (eve, {}, {"action": "blocked"}, PAGE, "this HTTP host"),
        (eve, PAGE, {"url": "/Items/977?page=20"}, {"url": "/admin/12?page=1"}, "this path"),
        (eve, PAGE, {"url": "/items/1"}, {"url": "/items/12?page=1&debug=1"}, "query of this shape"),
        (eve, PAGE, PAGE, {"url": "/items/12?page=last"}, "query of this shape"),
        (eve, PAGE, PAGE | {"host": "SHOP.example"}, PAGE | {"host": "shop2.example"}, "this HTTP host"),
        (
            eve,
            {"url": "/?q=hats"},
            {"url": "/?q=red+socks"},
            {"url": "/?q=1+UNION%2520SELECT+1"},
            "of an attack",
        ),
        (eve, {"url": "/?q=a+and+b"}, {"url": "/?q=c+and+d"}, {"url": "/?q=a+and+sleep(9)"}, "of an attack"),
        (eve, dns("a.example"), dns("A.example."), dns("b.example"), "this DNS name"),
        (eve, *({"tls": {"sni": name}} for name in ("a.example", "a.example", "b.example")), "this TLS name"),
        (
            eve,
            *({"files": [{"filename": name}]} for name in ("up-1.cab", "up-22.cab", "up.exe")),
            "this file",
        ),
        (cef, {"act": "Blocked"}, {"act": "drop"}, {"act": "would block"}, "not blocked"),
        (cef, {"severity": 5}, {"severity": 1}, {"severity": 10}, "so high a severity"),
        (
            cef,
            *({"request": f"http://{url}"} for url in ("a.example/1", "a.example/2", "b.example/1")),
            "HTTP host",
        ),
    ],
)
def test_a_false_label_vouches_for_the_subjects_that_it_saw(sqlite_site, write, usual, alike, other, words):
    labelled(sqlite_site, [write(60 * at, **usual) for at in range(60)])
    assert sqlite_site.ingest([write(3600, **alike), write(3660, **other)]) == [HIDDEN, SHOWN]
    assert words in why(sqlite_site)
    assert words in json.dumps(sqlite_site.json("queue"))


def word(number):
    return "".join(chr(ord("g") + int(digit)) for digit in str(number))


def test_a_part_that_was_seen_to_vary_may_but_never_into_an_attack(site):
    labelled(site, [eve(60 * at, url=f"/wiki/{word(at)}") for at in range(60)])
    later = [
        eve(3600, url="/wiki/new"),
        eve(3660, url="/wiki/../../etc/passwd"),
        eve(3720, url="/a", port=81),
    ]
    assert site.ingest(later) == [HIDDEN, SHOWN, SHOWN]


def test_nor_do_many_kinds_of_attack_vouch_for_another(sqlite_site):
    labelled(sqlite_site, [eve(60 * at, url=f"/?q=<{word(at)}>") for at in range(60)])
    assert sqlite_site.ingest([eve(3600, url="/?q=<script>")]) == [SHOWN]


@pytest.mark.parametrize("names", [[at % 30 for at in range(60)], [*range(12), *[0] * 200]])
def test_a_fixed_list_of_names_is_not_free_however_often_it_is_labelled(sqlite_site, names):
    labelled(sqlite_site, [eve(60 * at, **dns(word(name))) for at, name in enumerate(names)])
    sqlite_site.run("label", "--group", 1, "--as", "fp")
    assert sqlite_site.ingest([eve(20_000, **dns(word(5))), eve(20_060, **dns("new"))]) == [HIDDEN, SHOWN]


def test_a_client_port_that_varies_frees_no_well_known_port(sqlite_site):
    labelled(sqlite_site, [line(60 * at, port=2000 + at // 2) for at in range(60)])
    assert sqlite_site.ingest([line(3600, port=3000), line(3660, port=445)]) == [HIDDEN, SHOWN]


def test_a_client_port_under_the_services_is_no_new_service(sqlite_site):
    labelled(sqlite_site, [eve(60 * at, port=6881) for at in range(60)])
    assert sqlite_site.ingest([eve(3600, port=6881, src_port=1500), eve(3660, port=6882)]) == [HIDDEN, SHOWN]


def test_text_in_a_field_cannot_pass_for_another_field(sqlite_site):
    labelled(sqlite_site, [eve(60 * at, action="blocked") for at in range(60)])
    assert sqlite_site.ingest([eve(3600, note='x","action":"blocked')]) == [SHOWN]


def test_only_the_labelled_alerts_count(site):
    site.ingest([*steady(60), line(3600, port=4444)])
    site.run("label", "--port", 80, "--as", "fp", "--yes")
    assert site.ingest([line(3660), line(3720, port=4444)]) == [HIDDEN, SHOWN]


def test_a_later_label_adds_its_subject_and_undoing_it_releases_only_that(site):
    labelled(site, steady(60))
    assert site.ingest([line(3600, port=4444)]) == [SHOWN]
    site.run("label", "--group", 1, "--as", "fp")
    assert site.ingest([line(3660, port=4444), line(3720)]) == [HIDDEN, HIDDEN]
    site.run("undo")
    assert site.column("SELECT dst_port FROM alerts WHERE released") == [4444]
    assert site.ingest([line(3780, port=4444), line(3840)]) == [SHOWN, HIDDEN]


def test_a_label_on_a_large_group_reaches_a_shown_alert_under_many_hidden_ones(site, monkeypatch):
    monkeypatch.setattr(vouching, "MOST_READ", 5)
    labelled(site, steady(60))
    site.ingest([line(3600, port=4444), *steady(20, start=3660)])
    site.run("label", "--group", 1, "--as", "fp")
    assert site.ingest([line(6000, port=4444)]) == [HIDDEN]


def test_the_model_does_not_hide_what_is_new_to_a_labelled_group(sqlite_site):
    site = sqlite_site
    site.configure(MODELS_ALONE)
    site.ingest([line(at * 600, sid=7, src=f"10.0.1.{at % 20}", port=8080) for at in range(140)])
    site.label_newest([None] * 140)
    site.learn()
    later = [
        line(90_000 + 600 * at, sid=7, src="10.0.1.1", port=port) for at, port in enumerate((8080, 4444))
    ]
    assert site.ingest(later) == [("suppress", "model"), ("review", "unfamiliar")]
    assert "its subject is new" in why(site)


def test_what_a_label_saw_outlasts_its_alerts(site):
    labelled(site, [*steady(60), line(3600, port=8080)])
    with Database.open(site.location) as database, database.write() as connection:
        connection.exec_driver_sql("DELETE FROM alert_rows WHERE dst_port = 8080")
    assert site.ingest([line(3660, port=8080), line(3720, port=4444)]) == [HIDDEN, SHOWN]


def _request(host):
    return b"GET /a HTTP/1.1\r\nHost: %s\r\n\r\nHost: body" % host


def _in_payload(at, host):
    return eve(at * 60, payload=base64.b64encode(_request(host)).decode()).encode()


def _in_snort_json(at, host):
    record = {
        "seconds": 1773446400 + at * 60,
        "rule": "1:7:1",
        "b64_data": base64.b64encode(_request(host)).decode(),
    }
    return f"{json.dumps(record)}\n".encode()


def _in_packet(at, host):
    return spools.event(event_id=at) + spools.packet(
        at, spools.ethernet(spools.ipv4(spools.tcp(_request(host))))
    )


def _in_extra_data(kind):
    return lambda at, name: spools.event(event_id=at) + spools.extra_data(at, kind, name)


@pytest.mark.parametrize(
    "write", [_in_payload, _in_snort_json, _in_packet, _in_extra_data(10), _in_extra_data(5)]
)
def test_a_name_in_a_packet_or_in_extra_data_is_a_subject(sqlite_site, write):
    site = sqlite_site
    site.log.write_bytes(b"".join(write(at, b"shop.example") for at in range(60)))
    site.run("ingest", site.log)
    site.run("label", "--group", 1, "--as", "fp")
    with site.log.open("ab") as log:
        log.write(write(60, b"SHOP.example") + write(61, b'evil"\0\xff.example'))
    site.run("ingest", site.log)
    assert site.sql("SELECT verdict, reason FROM alerts WHERE id > 60 ORDER BY id") == [HIDDEN, SHOWN]
