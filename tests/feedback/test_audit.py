import pytest
from scipy.stats import binomtest

from alertsieve.feedback.audit import Sample, binomial_interval
from tests.support.site import line, next_day, steady

AUDITED = "SELECT id FROM alerts WHERE reason = 'audit' AND would_suppress = 'model' ORDER BY id"


@pytest.mark.parametrize(("hits", "trials"), [(0, 20), (3, 20), (20, 20)])
def test_the_interval_is_clopper_and_pearsons(hits, trials):
    assert binomial_interval(hits, trials) == pytest.approx(tuple(binomtest(hits, trials).proportion_ci()))


def test_attacks_in_the_audit_sample_stop_the_model_until_they_are_taken_back(site):
    site.configure("audit_share = 0.05\npatterns = false")
    site.learn()
    first, second, third = (next_day()[start : start + 700] for start in (0, 700, 1400))
    assert ("suppress", "model") in site.ingest(first)
    audited = site.column(AUDITED)
    assert site.json("label", *audited[3:], "--as", "false-positive")["halted"] is None
    assert "miss rate" in site.json("label", *audited[:3], "--as", "true-positive")["halted"]
    assert ("suppress", "model") not in site.ingest(second)
    site.run("undo")
    assert ("suppress", "model") in site.ingest(third)
    (stopped,) = site.column("SELECT max(id) FROM alerts WHERE reason = 'no-model'")
    assert "the audit sample had stopped that model" in site.run("explain", stopped)


def test_retraining_neither_resets_the_sample_nor_ends_a_stop(site):
    site.configure("audit_share = 0.05\npatterns = false")
    site.learn()
    first, second, third = (next_day()[start : start + 700] for start in (0, 700, 1400))
    site.ingest(first)
    audited = site.column(AUDITED)
    site.run("label", *audited[3:], "--as", "fp")
    site.run("models", "activate", site.json("train")["model_id"])
    assert site.json("label", *audited[:3], "--as", "tp")["halted"]
    assert "models resume" in site.run("train")
    assert site.json("models", "show")["halted"]
    assert ("suppress", "model") not in site.ingest(second)

    site.run("models", "resume")
    site.run("label", 1, "--as", "fp")
    assert site.json("status")["model"]["miss_estimate"]["audited"] == 0
    assert site.json("models", "show")["halted"] is None
    assert "no-model" not in {reason for _, reason in site.ingest(third)}
    assert "nothing to resume" in site.fails("models", "resume")


def test_a_stop_is_not_ended_by_the_attacks_that_are_shown_after_it(sqlite_site):
    site = sqlite_site
    site.configure("audit_share = 0.05\npatterns = false")
    site.learn()
    site.ingest(next_day()[:700])
    assert site.json("label", *site.column(AUDITED)[:2], "--as", "tp")["halted"]
    site.ingest([line(2 * 86400, sid=7, src="192.0.2.1")])
    site.run("label", "--sid", 7, "--as", "tp", "--yes")
    site.ingest(steady(5000, start=2 * 86400, every=0.1, sid=7, src="192.0.2.1"))
    site.run("label", "--sid", 7, "--as", "tp", "--yes")
    assert site.json("models", "show")["halted"]


def test_the_attacks_caught_on_earlier_days_do_not_cover_for_a_bad_one(sqlite_site):
    site = sqlite_site
    site.configure("audit_share = 0.05\npatterns = false")
    site.learn()
    site.ingest([line(86000, sid=7, src="192.0.2.1")])
    site.ingest(steady(5000, start=86001, every=0.01, sid=7, src="192.0.2.1"))
    site.run("label", "--sid", 7, "--as", "tp", "--yes")
    site.ingest(next_day()[:700])
    assert site.json("label", *site.column(AUDITED)[:2], "--as", "tp")["halted"]


def test_memory_has_an_estimate_of_its_own(site):
    site.configure("audit_share = 0.1")
    site.ingest(steady(60))
    assert site.json("status")["memory_audit"] is None
    site.run("label", "--group", 1, "--as", "fp")
    site.ingest(steady(200, start=3600))
    audited = site.column("SELECT id FROM alerts WHERE reason = 'audit' ORDER BY id")
    site.run("label", *audited[2:], "--as", "fp")
    site.run("label", audited[0], "--as", "tp")
    counts = {"stands_for": 200, "audited": len(audited), "labelled": len(audited) - 1, "found_true": 1}
    assert site.json("status")["memory_audit"] == counts
    assert "of the 200 that it hid" in site.run("status")


def test_the_interval_allows_for_the_part_of_the_sample_that_nobody_labelled():
    assert Sample(100_000, audited=200, labelled=200, found_true=0).true_hidden()[2] < 2000
    assert Sample(100_000, audited=200, labelled=150, found_true=0).true_hidden()[2] > 25_000
    assert Sample(100_000, audited=200, labelled=2, found_true=2).true_hidden()[1] < 200
