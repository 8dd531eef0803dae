"""What a release stored must go on meaning the same. Never change the samples to make these pass."""

import hashlib
import json
from pathlib import Path

import polars as pl
import pytest

from alertsieve.digests import digest, row_digests
from alertsieve.tail.positions import fingerprint
from tests.released.write import VERDICTS, VIEWS
from tests.support.running import Daemon, until

ROOT = Path(__file__).parents[2]
ATTACK_IN_FALSE_GROUP = 3705
GROUP_OF_SUSPECT_PAIR = 177


def in_any_order(rows, columns):
    return sorted(json.dumps([row[name] for name in columns]) for row in rows)


def read_the_rest(site):
    count = site.json("ingest", site.log)["stored"]
    return site.json("sql", f"{VERDICTS} ORDER BY id DESC LIMIT {count}")[::-1]


def as_today(expected):
    """The release's models hid an attack in a group labelled false, and some a group of suspect hosts."""
    shown = {"verdict": "review", "reason": "unfamiliar"}
    return [
        old | shown
        if old["reason"] in {"model", "audit"}
        and old["score"] < 0.05
        and (old["id"] == ATTACK_IN_FALSE_GROUP or old["group_id"] == GROUP_OF_SUSPECT_PAIR)
        else old
        for old in expected
    ]


def assert_same_verdicts(found, expected):
    assert len(found) == len(expected) > 100
    for new, old in zip(found, as_today(expected), strict=True):
        assert new["score"] == pytest.approx(old["score"], abs=1e-4)
        names = ("group_id", "verdict", "reason", "predicted_type", "original")
        assert [new[name] for name in names] == [old[name] for name in names]


def test_every_view_gives_what_it_gave(released):
    for view in VIEWS:
        before = released.expected[released.kind][view]
        # The upgrade reopens some alerts, which test_upgrade.py checks.
        columns = [name for name in before[0] if name != "open_alerts"]
        found = released.json("sql", f"SELECT * FROM {view}")
        assert in_any_order(found, columns) == in_any_order(before, columns), view
    before = sum(group["open_alerts"] for group in released.expected[released.kind]["report_groups"])
    assert released.column("SELECT sum(open_alerts) FROM report_groups") == [before + 10]


def test_only_the_unread_part_of_the_log_is_stored_and_it_joins_its_old_groups(released):
    assert_same_verdicts(read_the_rest(released), released.expected["unread"]["9"])
    assert released.json("ingest", released.log)["stored"] == 0
    assert [rule["hits"] for rule in released.json("rules")] == [4]
    assert [reject["record"] for reject in released.json("rejects")] == ["not an alert\n"]


@pytest.mark.parametrize("model", range(1, 9))
def test_each_kind_of_model_scores_as_it_did(released_sqlite, model):
    released_sqlite.run("models", "activate", model)
    found = read_the_rest(released_sqlite)
    assert_same_verdicts(found, released_sqlite.expected["unread"][str(model)])
    assert released_sqlite.json("explain", found[-1]["id"])["model_id"] == model


def test_an_output_goes_on_from_its_position(released):
    released.configure("audit_share = 0.02\npatterns = false", '[[output]]\nname = "siem"\nto = "sent.json"')
    sent = released.folder / "sent.json"
    with Daemon(released.arguments("run", released.log)) as daemon:
        until(lambda: released.column("SELECT count(*) FROM alerts WHERE model_id = 9")[0] > 350)
        until(lambda: released.json("status")["backlog"] == {"siem": 0})
        daemon.stop()
    shown = sum(alert["verdict"] != "suppress" for alert in as_today(released.expected["unread"]["9"]))
    rules = [json.loads(text)["alertsieve"]["rule"] for text in sent.read_text().splitlines()]
    assert (rules[0], len(rules)) == ("1:3004", 1 + shown)


def test_the_released_revision_is_never_edited():
    text = (ROOT / "migrations/versions/0001_first_schema.py").read_bytes()
    assert hashlib.sha256(text).hexdigest().startswith("2c708d59f2b31901")


def test_stored_hashes_never_change():
    row = pl.DataFrame({"rule": ["1:7"], "src": ["é"], "dst": pl.Series([None], dtype=pl.String)})
    found = (
        digest(b"rule"),
        row_digests(row, "edge")[0],
        fingerprint.head("edge", b"the first record\nmore"),
        fingerprint.head("edge", b"\0\0\0\x68" + bytes(range(40))),
        fingerprint.marks(b'one\n{"event_type":"dns"}\n{"event_type":"alert"}\n').hex(),
        fingerprint.marks(b"\0\0\0\x02\0\0\0\x01x" * 2).hex(),
        fingerprint.Edges(b"first", b"last").digest(),
    )
    assert found == (
        -5415421528931219390,
        -4148281638471752335,
        -4444267112447659660,
        -3323820501747453032,
        "a0e11f10177d",
        "2816ef2816ef",
        1846771040684424577,
    )
