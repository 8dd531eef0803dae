import json

import pytest

from alertsieve.features.catalogue import EIGHT_INPUTS
from alertsieve.learn.models.anfis.model import ANFIS
from alertsieve_db.database import Database
from tests.support.hostile import MESSAGES, SECRET, hostile_log, is_inert
from tests.support.site import MODELS_ALONE, line, next_day, steady


def why(site, alert_id):
    return " ".join(site.json("explain", alert_id)["why"])


def test_show_scales_the_attributes_over_the_stored_alerts(site):
    site.ingest([line(0, sid=100, port=20), line(1, sid=150, port=30), line(2, sid=300, port=40)])
    found = site.json("show", 2)["attributes"]
    assert {name: (value["raw"], value["normalised"]) for name, value in found.items()} == {
        "sid": (150, 0.3),
        "rev": (1, 0.1),
        "src_ip": ("10.0.0.1", 0.1),
        "dst_ip": ("10.0.0.2", 0.1),
        "src_port": (40000, 0.1),
        "dst_port": (30, 0.5),
        "length": (None, 0.1),
        "protocol": ("TCP", 0.1),
    }
    assert "there is no alert 9" in site.fails("show", 9)
    assert "there is no group 9" in site.fails("explain", "--group", 9)
    assert "either" in site.fails("show")


def test_show_gives_the_history(site):
    site.ingest(steady(3))
    site.run("label", 1, "--as", "tp", "--type", "scan", "--note", "seen it")
    site.run("undo")
    site.run("label", "--group", 1, "--as", "fp")
    history = site.json("show", "--group", 1)["history"]
    assert [(act["kind"], act["label"], act["covers_alert"], act["undone_by"]) for act in history] == [
        ("label", "true-positive", False, 2),
        ("undo", None, False, None),
        ("label", "false-positive", True, None),
    ]
    assert '"seen it"' in site.run("show", 1)


def test_hostile_text_is_inert_in_every_listing(site):
    site.ingest(hostile_log())
    site.run("label", "--src", "192.0.2.1", "--as", "fp", "--note", MESSAGES[0], "-y")
    site.run("release", "--src", "192.0.2.1", "-y")
    shown = [site.run(command, alert) for command in ("show", "explain") for alert in range(1, 7)]
    assert f"password={SECRET}" in shown[0]
    assert SECRET.encode().hex(" ") in shown[0]
    for command in (("queue", "--all"), ("timeline", "192.0.2.1"), ("sql", "SELECT signature FROM alerts")):
        shown.append(text := site.run(*command))
        assert len(text.splitlines()) == 1 + len(MESSAGES)
        assert {row["signature"] for row in site.json(*command)} == set(MESSAGES)
    assert all(map(is_inert, shown))


def test_explain_words_rules_memory_and_what_was_withheld(site):
    site.ingest(steady(60))
    assert why(site, 1) == "Shown for review: no model was active."
    site.run("label", "--group", 1, "--as", "fp")
    site.run("mute", "--sid", 5, "--reason", "our scanner")
    site.ingest([line(3600), line(3601, sid=5), *steady(100, 3602, 0.1)])
    assert why(site, 61).startswith("Suppressed: its group is frequent")
    assert all(part in why(site, 62) for part in ("Suppressed", "signature 5", '"our scanner"'))
    assert "bursting" in why(site, 162)
    assert site.json("explain", 162)["nearest"][0]["label"] == "false-positive"

    site.run("label", 162, "--as", "tp")
    assert "bursting" in why(site, 162)
    site.run("suppression", "off")
    site.ingest([line(4000, sid=5, src="10.7.7.7"), line(4001), line(4002, sid=6)])
    assert all(part in why(site, 163) for part in ("would have been suppressed", "scanner", "switched off"))
    assert "true-positive label that was not resolved" in why(site, 164)
    assert "10.0.0.1, had lately taken part" in why(site, 165)


@pytest.mark.parametrize(("kind", "reasons"), [("xgboost", "contributions"), ("anfis", "rules")])
def test_explain_and_show_use_the_model_that_scored(sqlite_site, monkeypatch, kind, reasons):
    monkeypatch.setitem(ANFIS.__init__.__kwdefaults__, "epochs", 1)
    site = sqlite_site
    monkeypatch.delitem(EIGHT_INPUTS, "context")
    site.configure(MODELS_ALONE)
    site.learn("--model", kind)
    site.run("models", "activate", 1)
    site.ingest([*next_day(), line(140_000, sid=9_000_000, src="10.99.0.1")])
    (attack,) = site.column("SELECT max(id) FROM alerts WHERE sid = 1000007")
    explained = site.json("explain", attack)
    assert explained["model_kind"] == kind
    assert explained[reasons]
    assert explained["nearest"][0]["attack_type"] == "web-attack"
    assert ("IF " in site.run("explain", attack)) == (kind == "anfis")

    # The last alert's sid lies far outside the training set, and so widens only the stored range.
    sid = site.json("show", attack)["attributes"]["sid"]
    assert (sid["max"], sid["normalised"] == 0.9) == (
        (1000007, True) if kind == "anfis" else (9_000_000, False)
    )
    if kind == "xgboost":
        hidden, last = site.sql(
            "SELECT max(id) FILTER (WHERE reason = 'model' AND verdict = 'suppress'), max(id) FROM alerts"
        )[0]
        assert "under its threshold of" in why(site, hidden)
        assert "no alert of this signature" in why(site, last)
        # The cause was stored with the alert, so it outlives the model.
        with Database.open(site.location) as database, database.write() as connection:
            connection.exec_driver_sql("DELETE FROM models")
        assert "no alert of this signature" in why(site, last)


def test_timeline_lists_hidden_alerts_too(site):
    site.ingest([line(0, dst="10.5.5.5"), line(1, src="10.1.1.1")])
    site.run("mute", "--src", "10.5.5.5", "--reason", "ours")
    site.ingest(steady(3, 100, src="10.5.5.5"))
    assert [alert["verdict"] for alert in site.json("timeline", "10.5.5.5")] == ["review", *["suppress"] * 3]
    assert len(site.run("timeline", "10.5.5.0/24").splitlines()) == 3
    cut = site.attempt("timeline", "10.5.5.5", "--limit", 2, "--json")
    assert [alert["id"] for alert in json.loads(cut.stdout)] == [4, 5]
    assert "newest 2" in cut.stderr


def test_a_table_stays_aligned_with_wide_characters(sqlite_site):
    sqlite_site.ingest([line(0)])
    table = sqlite_site.run("sql", "SELECT '攻撃' AS name, 'x' AS next UNION ALL SELECT 'scan', 'x'")
    assert table.splitlines() == ["name  next", "攻撃  x", "scan  x"]
