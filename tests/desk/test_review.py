import asyncio
from html import unescape

from alertsieve.config.settings import Triage
from alertsieve.desk.review.app import Review
from alertsieve_db.database import Database
from alertsieve_db.queries.filters import Filter
from tests.support.hostile import MESSAGES, hostile_log, is_inert
from tests.support.site import line, steady


def press(site, *steps):
    """Each step is keys, or a function to call with the text on the screen."""

    async def drive(database):
        app = Review(database, Filter(), Triage(), "noisy", "analyst")
        async with app.run_test(size=(160, 40)) as pilot:
            for step in steps:
                await pilot.pause()
                if callable(step):
                    step(unescape(app.export_screenshot(simplify=True)).replace("\xa0", " "))
                else:
                    await pilot.press(*step.split())

    with Database.open(site.location) as database:
        asyncio.run(drive(database))


def labels(site):
    return dict(site.sql("SELECT DISTINCT src_ip, label FROM alerts WHERE label IS NOT NULL"))


def hosts(site, *addresses, sid=1000):
    """A group for each source, the first the noisiest."""
    site.ingest([alert for rank, src in enumerate(addresses) for alert in steady(9 - rank, src=src, sid=sid)])


def test_one_key_labels_skips_notes_and_undoes(site):
    hosts(site, "10.0.1.1", "10.0.1.2", "10.0.1.3", "10.0.1.4")
    press(site, "f s n o k enter T x enter f u")
    assert labels(site) == {"10.0.1.1": "false-positive", "10.0.1.3": "true-positive"}
    assert site.column("SELECT DISTINCT attack_type FROM alerts WHERE src_ip = '10.0.1.3'") == ["x"]
    assert site.column("SELECT note FROM report_labels WHERE kind = 'note'") == ["ok"]


def test_a_wide_false_label_asks_and_spares_true_positives(sqlite_site):
    site = sqlite_site
    hosts(site, "10.0.1.1", "10.0.1.2", "10.0.1.3", "10.0.2.1")
    hosts(site, "10.0.1.9", sid=2)
    site.run("label", 18, "--as", "tp")
    before = labels(site)

    def unchanged(_):
        assert labels(site) == before

    press(site, "j 2 f n", unchanged, "5 enter f y")
    assert labels(site) == {**before, "10.0.1.1": "false-positive", "10.0.1.2": "false-positive"}


def test_undo_takes_back_a_mute_and_what_it_hid(site):
    hosts(site, "10.0.1.1")

    def muted(_):
        assert site.ingest([line(999, src="10.0.1.1")]) == [("suppress", "rule")]
        assert site.json("queue") == []

    press(site, "m x enter", muted, "u u")
    assert site.json("rules") == []
    assert [group["open_count"] for group in site.json("queue")] == [10]


def test_alerts_that_were_not_on_the_screen_stay_open(sqlite_site):
    hosts(sqlite_site, "10.0.1.1")
    press(sqlite_site, lambda _: sqlite_site.ingest([line(999, src="10.0.1.1")]), "f")
    assert [group["open_count"] for group in sqlite_site.json("queue")] == [1]


def test_a_true_label_given_since_the_list_was_drawn_is_spared(sqlite_site):
    hosts(sqlite_site, "10.0.1.1")
    screens = []
    press(sqlite_site, lambda _: sqlite_site.run("label", 1, "--as", "tp"), "f", screens.append)
    assert "Spared 1 alert labelled true" in screens[0]
    assert sqlite_site.column("SELECT id FROM alerts WHERE label = 'true-positive'") == [1]


def test_a_true_label_on_the_screen_is_replaced_after_a_question(sqlite_site):
    hosts(sqlite_site, "10.0.1.1")
    sqlite_site.run("label", 1, "--as", "tp")
    press(sqlite_site, "f y")
    assert sqlite_site.column("SELECT DISTINCT label FROM alerts") == ["false-positive"]


def test_a_burst_since_the_list_was_drawn_does_not_become_usual(sqlite_site):
    sqlite_site.ingest(steady(60))
    press(sqlite_site, lambda _: sqlite_site.ingest(steady(300, start=7200, every=0.1)), "f")
    assert sqlite_site.ingest(steady(300, start=30_000, every=0.1))[-1] == ("review", "no-model")


def test_hostile_text_stays_text(sqlite_site):
    sqlite_site.ingest(hostile_log())
    screens = []
    press(sqlite_site, *("j", screens.append) * 5, "e", screens.append)
    assert MESSAGES[2] in screens[0]
    assert "no model was active" in screens[-1]
    assert all(map(is_inert, screens))


def test_review_needs_a_terminal(sqlite_site):
    assert "needs a terminal" in sqlite_site.fails("review")
