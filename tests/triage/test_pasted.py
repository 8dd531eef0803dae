"""Conditions with the white space that web pages bring."""

import json

import pytest

from alertsieve.triage.rules import Rule
from tests.support.site import line

PASTED = [
    ("message", "Rule\u00a01000"),
    ("message", "\u200bRule \u20091000 \t"),
    ("signature", "\ufeff1:1000\u200e"),
    ("signature", "Rule\u202f1000"),
    ("src", "10.0.0.1\u00a0"),
    ("host", " 10.0.0.0/30\u200b"),
]


def with_rule(site, name, value):
    (site.folder / "rules.toml").write_text(
        f'[[rule]]\naction = "escalate"\nreason = "pasted"\n{name} = {json.dumps(value)}\n'
    )
    site.configure("rules = 'rules.toml'")


@pytest.mark.parametrize(("name", "value"), PASTED)
def test_rules_and_filters_match_as_if_typed(sqlite_site, name, value):
    with_rule(sqlite_site, name, value)
    verdicts = sqlite_site.ingest([line(0), line(1, sid=7, src="192.0.2.1", dst="192.0.2.2")])
    assert [verdict for verdict, _ in verdicts] == ["escalate", "review"]
    assert [each["alertsieve"]["id"] for each in sqlite_site.json("export", f"--{name}", value)] == [1]


def test_plain_spaces_around_a_word_still_keep_it_from_matching_longer_ones(sqlite_site):
    with_rule(sqlite_site, "message", " RAT ")
    alerts = [line(0).replace("Rule 1000", text) for text in ("A RAT calls", "Ping rate high")]
    assert [verdict for verdict, _ in sqlite_site.ingest(alerts)] == ["escalate", "review"]
    assert len(sqlite_site.json("export", "--message", " RAT ")) == 1


def test_a_message_that_has_the_odd_space_itself_still_matches(sqlite_site):
    with_rule(sqlite_site, "message", "Rule\u00a01000")
    assert sqlite_site.ingest([line(0).replace("Rule ", "Rule\u00a0")]) == [("escalate", "rule")]


@pytest.mark.parametrize(
    ("name", "value"), [("src", "10.0.0.0\u00a0/8"), ("dst", "10.0.0.1, 10.0.0.2"), ("message", "\u00a0")]
)
def test_white_space_that_cannot_be_mended_is_named(sqlite_site, name, value):
    with_rule(sqlite_site, name, value)
    assert "white space" in sqlite_site.attempt("check").output
    assert f"--{name}" in sqlite_site.fails("export", f"--{name}", value)


def test_a_stored_mute_with_such_an_address_still_loads():
    rule = Rule.from_json('{"action":"suppress","reason":"r","src":["10.0.0.1 x"]}')
    assert rule.match.src == ("name:10.0.0.1 x",)
