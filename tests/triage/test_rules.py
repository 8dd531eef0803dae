import logging
from pathlib import Path

import pytest

from alertsieve.errors import UserError
from alertsieve.triage.rule_files import RuleBook, read_rules
from alertsieve_db.database import Database
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from tests.support.site import line

RULES = """
[[rule]]
action = "suppress"
reason = "our scanner"
src = ["10.0.0.0/30", "2001:db8::/32"]
dst_port = [80, 443]

[[rule]]
action = "escalate"
reason = "always look"
signature = 7
priority = 1

[[rule]]
action = "suppress"
reason = "over"
sensor = "edge"
expires = 2020-01-01
"""
ALERTS = [
    line(0),
    line(1, src="10.0.0.4"),
    line(2, port=22),
    line(3, src="2001:db8::1", dst="2001:db9::1"),
    line(4, sid=7, priority=1),
    line(5, sid=7),
]


def test_rules_decide_and_a_dry_run_on_history_finds_the_same_alerts(site):
    (site.folder / "rules.toml").write_text(RULES)
    site.configure('audit_share = 0\nrules = "rules.toml"')
    verdicts = [verdict for verdict, _ in site.ingest(ALERTS)]
    assert verdicts == ["suppress", "review", "review", "suppress", "escalate", "suppress"]
    listed = site.json("rules", "--dry-run")
    assert [(rule["hits"], rule["alerts"], rule["expired"]) for rule in listed] == [
        (3, 4, False),
        (1, 1, False),
        (0, 6, True),
    ]


def test_a_mute_hides_until_it_is_ended_and_teaches_nothing(site):
    site.ingest([line(0)])
    assert site.json("mute", "--group", 1, "--reason", "ours", "--dry-run")["alerts"] == 1
    assert site.ingest([line(1)]) == [("review", "no-model")]
    mute = site.json("mute", "--group", 1, "--reason", "ours", "--for", "2h")["id"]
    assert site.ingest([line(2), line(3, dst="10.0.0.3")]) == [("suppress", "rule"), ("review", "no-model")]
    assert "Released 1 suppressed alert" in site.run("unmute", mute, "--release")
    assert site.ingest([line(4)]) == [("review", "no-model")]
    assert site.column("SELECT count(label) FROM alerts") == [0]


@pytest.mark.parametrize(
    ("logged", "typed"),
    [("ÉCHEC de connexion", "échec DE"), ("échec", "ÉCHEC"), ("ΟΔΟΣ ΚΛΕΙΣΤΗ", "οδοσ"), ("İZİN yok", "İzİn")],
)
def test_letter_case_is_ignored_alike_in_history_and_in_new_alerts(site, logged, typed):
    def alerts(second):
        return [line(second).replace("Rule 1000", logged), line(second, sid=7).replace("Rule 7", "echec de")]

    site.ingest(alerts(0))
    assert site.json("mute", "--message", typed, "--reason", "ours")["alerts"] == 1
    assert [verdict for verdict, _ in site.ingest(alerts(1))] == ["suppress", "review"]
    assert "Released 1 suppressed alert" in site.run("unmute", 1, "--release")


@pytest.mark.parametrize("name", ["groups", "ids", "sensor", "signature", "src", "port", "verdict"])
def test_an_empty_list_in_a_filter_matches_nothing(site, name):
    site.ingest([line(0)])
    with Database.open(site.location) as database, database.read() as connection:
        assert selection.find_alerts(connection, Filter(), ["id"]).height == 1
        assert selection.find_alerts(connection, Filter(**{name: ()}), ["id"]).is_empty()
        assert selection.find_groups(connection, Filter(**{name: ()}), ["group_id"]).is_empty()


@pytest.mark.parametrize("source", ["", "shost=10.0.0.0/8 "])
def test_muting_a_group_never_hides_more_than_the_group(site, source):
    template = "CEF:0|Acme|Guard|1|{}|Odd|5|rt=1773446400000 {}dst=10.0.0.2\n"
    site.ingest([template.format("x", source)])
    site.run("mute", "--group", 1, "--reason", "ours")
    later = [
        template.format("x", source),
        template.format("x", "src=10.1.1.1 "),
        template.format("y", source),
    ]
    assert [verdict for verdict, _ in site.ingest(later)] == ["suppress", "review", "review"]


def test_changed_rules_are_loaded_and_wrong_ones_leave_the_old_in_force(tmp_path, caplog):
    (path := tmp_path / "rules.toml").write_text(RULES)
    with Database.open(str(tmp_path / "a.db")) as database, caplog.at_level(logging.ERROR):
        book = RuleBook(database, str(tmp_path))
        assert len(book.current(0).rules) == 2
        path.write_text(RULES.replace("/30", "/300"))
        assert len(book.current(0).rules) == 2
        assert "10.0.0.0/300" in caplog.text
        path.write_text(RULES.replace("2020-01-01", "2999-01-01T00:00:00Z"))
        assert len(book.current(0).rules) == 3


@pytest.mark.parametrize(
    ("fields", "complaint"),
    [
        ("", "needs at least one of"),
        ("signature = 1\nsrc = []", "`src` is an empty list"),
        ("signature = 1\nsorce = '10.0.0.1'", "sorce"),
        ("port = 70000", r"rule\[0\].port"),
        ("signature = 1\nexpires = '01/02/2027'", "`expires` must be a date"),
    ],
)
def test_a_wrong_rule_is_refused_with_its_cause(tmp_path, fields, complaint):
    (path := tmp_path / "rules.toml").write_text(f"[[rule]]\naction = 'suppress'\nreason = 'x'\n{fields}")
    with pytest.raises(UserError, match=complaint):
        read_rules(path)


def test_the_example_rules_are_valid():
    assert {rule.action for rule in read_rules(Path(__file__).parents[2] / "rules")} == {
        "suppress",
        "escalate",
    }
