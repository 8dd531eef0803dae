import polars as pl
from hypothesis import given, settings
from hypothesis import strategies as st

from alertsieve.feedback.ranges import overlay
from tests.support.site import line, steady

TRUE, FALSE = "true-positive", "false-positive"


def labels(site):
    return site.column("SELECT label FROM alerts ORDER BY id")


def open_counts(site):
    return site.column("SELECT open_count FROM alert_groups ORDER BY id")


@settings(max_examples=100, deadline=None, derandomize=True)
@given(st.lists(st.tuples(st.integers(1, 3), st.integers(1, 12), st.integers(0, 6)), min_size=1, max_size=12))
def test_later_ranges_cover_earlier_ones(strokes):
    rows = [(group, first, first + more, number) for number, (group, first, more) in enumerate(strokes)]

    def cells(ranges):
        return [
            ((group, ordinal), number)
            for group, first, last, number in ranges
            for ordinal in range(first, last + 1)
        ]

    painted = overlay(
        pl.DataFrame(rows, ["group_id", "first_ordinal", "last_ordinal", "number"], orient="row")
    )
    assert sorted(cells(painted.rows())) == sorted(dict(cells(rows)).items())


def test_the_newest_label_is_in_force_and_undo_walks_back(site):
    site.ingest(steady(4))
    site.run("label", "--group", 1, "--as", "fp", "--note", "backup")
    site.run("label", 2, 3, "--as", TRUE, "--type", "scan")
    assert site.sql("SELECT label, attack_type FROM alerts ORDER BY id") == [
        (FALSE, None),
        (TRUE, "scan"),
        (TRUE, "scan"),
        (FALSE, None),
    ]
    site.run("undo")
    assert labels(site) == [FALSE] * 4
    site.run("undo")
    assert (labels(site), open_counts(site)) == ([None] * 4, [4])
    assert "nothing to undo" in site.fails("undo")
    assert site.sql("SELECT kind, note FROM actions ORDER BY id") == [
        ("label", "backup"),
        ("label", None),
        ("undo", None),
        ("undo", None),
    ]


def test_a_label_covers_only_stored_alerts_and_a_later_one_reopens_the_group(site):
    site.ingest(steady(3))
    site.run("label", 2, "--as", FALSE)
    assert open_counts(site) == [2]
    site.run("label", "--group", 1, "--as", FALSE)
    assert open_counts(site) == [0]
    site.ingest([line(500)])
    assert (labels(site), open_counts(site)) == ([FALSE] * 3 + [None], [1])


def test_filters_choose_the_alerts_after_a_confirmation(site):
    site.ingest(
        [
            line(0),
            line(1, port=22),
            line(2, src="192.0.2.1", port=22),
            line(3, sid=7, port=22),
            line(4, port=22),
        ]
    )
    command = ("label", "--signature", "1:1000", "--src", "10.0.0.0/8", "--port", 22, "--as", FALSE)
    assert "Would label 2 alerts in 1 group" in site.run(*command, "--dry-run")
    assert "nothing was changed" in site.fails(*command, stdin="n\n")
    assert "--yes" in site.fails(*command)
    assert labels(site) == [None] * 5
    site.run(*command, stdin="y\n")
    assert labels(site) == [None, FALSE, None, None, FALSE]
    site.run(
        "label", "--since", "2026-03-14T00:00:02", "--until", "2026-03-14T00:00:04", "--as", TRUE, "--yes"
    )
    assert labels(site) == [None, FALSE, TRUE, TRUE, FALSE]


def test_mistakes_change_nothing(sqlite_site):
    site = sqlite_site
    site.ingest(steady(2))
    assert "no alert 99" in site.fails("label", 1, 99, "--as", TRUE)
    assert "no group 5" in site.fails("label", "--group", 5, "--as", TRUE)
    assert "say which alerts" in site.fails("label", "--as", TRUE)
    assert "not an address" in site.fails("label", "--src", "10.0.0.0/40", "--as", TRUE)
    assert "no stored alert matches" in site.fails("label", "--sensor", "other", "--as", TRUE)
    assert labels(site) == [None, None]


def hide_five(site):
    site.ingest(steady(60))
    site.run("label", "--group", 1, "--as", FALSE)
    assert set(site.ingest(steady(5, start=3600))) == {("suppress", "label")}
    assert open_counts(site) == [0]


def released(site):
    return site.column("SELECT id FROM alerts WHERE released AND verdict = 'suppress' ORDER BY id")


def test_undoing_a_label_brings_back_what_it_hid(site):
    hide_five(site)
    assert site.json("undo")["released"] == 5
    assert (released(site), open_counts(site)) == ([61, 62, 63, 64, 65], [65])


def test_marking_a_group_true_brings_back_what_was_hidden_until_it_is_resolved(site):
    hide_five(site)
    site.run("label", "--group", 1, "--as", TRUE)
    assert (len(released(site)), open_counts(site)) == (5, [5])
    site.run("resolve", "--group", 1)
    assert (open_counts(site), set(labels(site))) == ([0], {TRUE})


def test_release_brings_an_alert_back_once(site):
    hide_five(site)
    assert site.json("release", 62, 63, 1)["released"] == 2
    assert "No hidden alert" in site.run("release", 62)
    assert (released(site), open_counts(site)) == ([62, 63], [2])
