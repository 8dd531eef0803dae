import subprocess
import sys

import polars as pl
import pytest

from alertsieve import times
from alertsieve.config.settings import Training
from alertsieve.learn.registry import MODELS
from alertsieve.training import examples
from alertsieve.training.calibration import calibrate, scored
from alertsieve.training.fitting import Recipe
from alertsieve.triage import model_archive
from alertsieve_db.database import Database
from alertsieve_db.queries import models
from tests.support.site import history, line, next_day, steady


def active(site):
    return [model["id"] for model in site.json("models") if model["active"]]


@pytest.mark.parametrize(
    "options", [*(["--model", name] for name in MODELS), ["--sampler", "mas-oss"]], ids=" ".join
)
def test_every_model_is_stored_then_loaded_by_another_process_and_scores(sqlite_site, options):
    site = sqlite_site
    assert site.learn(*options)["figures"]["threshold"] is not None
    site.append(next_day())
    subprocess.run([sys.executable, "-m", "alertsieve", *site.arguments("ingest", site.log)], check=True)
    rows = site.sql("SELECT score, predicted_type FROM alerts WHERE model_id = 1 ORDER BY id")
    scored = pl.DataFrame(rows, {"score": pl.Float64, "type": pl.String}, orient="row")
    scored = scored.with_columns(
        truth=pl.Series([alert.attack_type for alert in next_day()], dtype=pl.String)
    )
    attacks = scored.drop_nulls("truth")
    assert attacks["score"].mean() > 0.7
    assert scored.filter(pl.col("truth").is_null())["score"].mean() < 0.1
    assert attacks["type"].eq_missing(attacks["truth"]).mean() > 0.6


def test_auto_picks_the_model_that_removes_most(sqlite_site):
    figures = sqlite_site.learn("--model", "auto")["figures"]
    assert len(figures["compared"]) > 2
    assert figures["compared"][figures["kind"]] == max(figures["compared"].values())


def test_anfis_drops_attributes_that_tell_attacks_only_by_their_addresses(sqlite_site):
    site, alerts = sqlite_site, []
    for number in range(60):
        start = number * 7200
        alerts += [(text, None) for text in steady(20, start, 300, src=f"20.0.0.{number % 5 + 1}")]
        # The same signature and ports, but as a burst, and always from one far network.
        alerts += [(text, "flood") for text in steady(20, start + 6500, 0.1, src=f"223.0.0.{number + 1}")]
    lines, truth = zip(*alerts, strict=True)
    site.ingest(lines)
    site.label_newest(truth)
    figures = site.json("train", "--model", "anfis")["figures"]
    assert figures["inputs"] == "context"
    assert figures["compared"]["anfis on context"] > 0.9
    assert figures["compared"]["anfis on attributes"] < 0.5
    assert ("suppress", "model") in site.ingest(steady(40, 500_000, 300, src="223.0.0.200"))
    assert "newest" in site.json("show", len(alerts) + 1)["normalised_by"]
    assert "group_minute is " in site.run("explain", len(alerts) + 1)


def test_anfis_can_be_tuned_on_new_labels(sqlite_site):
    site = sqlite_site
    site.learn("--model", "anfis")
    site.ingest(next_day())
    site.label_newest([alert.attack_type for alert in next_day()])
    result = site.json("train", "--update")
    assert (result["model_id"], result["figures"]["kind"]) == (2, "anfis")
    assert result["figures"]["inputs"] == "context"
    assert result["figures"]["false_removed"] > 0.5


def test_a_tuned_model_is_checked_on_alerts_that_its_trial_has_never_seen(sqlite_site):
    sqlite_site.learn("--model", "anfis")
    with Database.open(sqlite_site.location) as database, database.read() as connection:
        rows, active = examples.load_examples(connection), model_archive.load(models.data(connection, 1))
    tuned = calibrate(rows, Recipe("anfis", None, "context", active, times.now()), Training()).held_out
    assert tuned["score"].equals(
        calibrate(rows, Recipe("anfis", None, "context"), Training()).held_out["score"]
    )
    assert not tuned["score"].equals(scored(active, tuned.drop("score", "familiar"))["score"])


def test_training_states_counts_and_no_confidence_bound(sqlite_site):
    figures = sqlite_site.learn()["figures"]
    shown = sqlite_site.run("models", "show")
    assert f"(0 of {figures['true_alerts']:,}; budget 0.50%)" in shown
    assert "confidence" not in shown


def test_without_both_labels_nothing_is_trained(site):
    site.ingest(steady(3))
    assert "no true or false-positive labels" in site.run("train")
    site.run("label", "--group", 1, "--as", "fp")
    assert "no true-positive labels" in site.run("train")
    assert site.json("models") == []


def test_with_thin_evidence_a_model_ranks_but_does_not_suppress(site):
    site.ingest([*steady(30), *steady(3, start=2000, sid=7, src="192.0.2.1", dst="192.0.2.2")])
    site.label_newest([None] * 30 + ["scan"] * 3)
    assert "200 true alerts" in site.run("train")
    assert set(site.ingest([line(3000, src="10.0.0.7"), line(3001, sid=7, src="192.0.2.7")])) == {
        ("review", "no-model")
    }
    assert site.column("SELECT count(score) FROM alerts") == [2]


def test_a_worse_model_is_kept_but_not_promoted_and_rollback_walks_back(site):
    site.learn()
    # So small a budget cannot be checked on these labels, so this model could not suppress.
    assert site.json("train", "--miss-budget", 0.00001)["outcome"] == "kept"
    assert active(site) == [1]
    assert site.json("train")["outcome"] == "promoted"
    site.run("models", "activate", 2)
    for expected in ([3], [1], []):
        site.run("models", "rollback")
        assert active(site) == expected
    assert "nothing to roll back" in site.fails("models", "rollback")
    assert "no model 9" in site.fails("models", "activate", 9)


def test_a_slip_of_the_analysts_is_listed_and_does_not_spoil_the_model(sqlite_site):
    site = sqlite_site
    site.learn()
    (noisiest,) = site.column(
        "SELECT group_id FROM alerts WHERE sid = 1000004 GROUP BY 1 ORDER BY count(*) DESC LIMIT 1"
    )
    site.run("label", "--group", noisiest, "--as", "true-positive")
    result = site.json("train")
    assert noisiest in [suspect["group_id"] for suspect in result["suspects"]]
    assert result["figures"]["false_removed"] > 0.9


def test_a_damaged_model_hides_nothing(sqlite_site):
    sqlite_site.learn()
    with Database.open(sqlite_site.location) as database, database.write() as connection:
        connection.exec_driver_sql("UPDATE models SET data = substr(data, 1, 500)")
    assert "model" not in {reason for _, reason in sqlite_site.ingest(next_day())}
    assert sqlite_site.json("train")["outcome"] == "promoted"


def test_the_sample_stands_for_every_labelled_alert_with_its_own_label(site):
    site.ingest(steady(3000, every=1))
    truth = ["scan" if number % 7 == 0 else None for number in range(3000)]
    site.label_newest(truth)
    with Database.open(site.location) as database, database.read() as connection:
        sample = examples.load_examples(connection)
    assert sample.height < 1000
    assert dict(sample.group_by("is_true").agg(pl.sum("stands_for")).rows()) == {True: 429, False: 2571}
    assert sample["attack_type"].to_list() == [truth[alert_id - 1] for alert_id in sample["id"]]


def test_replay_gives_the_same_from_a_log_and_from_a_database_that_it_leaves_alone(sqlite_site):
    site, alerts = sqlite_site, [*history(), *next_day()]
    site.ingest(alerts)
    site.label_newest([alert.attack_type for alert in alerts])
    (truth := site.folder / "truth.txt").write_text(
        "".join(f"{alert.attack_type or '-'}\n" for alert in alerts)
    )
    before = (site.folder / "alerts.db").read_bytes()
    result = site.json("replay", "--labels-per-day", 200)
    assert (site.folder / "alerts.db").read_bytes() == before
    assert result == site.json("replay", site.log, "--labels", truth, "--labels-per-day", 200)
    ours, *baselines = result["scorecards"]
    assert (ours["true_missed"], ours["attack_types_hidden"], result["trainings"]) == (0, [], 1)
    assert ours["false_removed_after_first_day"] > 0.3
    assert baselines[0]["true_missed"] > 0


def test_replay_counts_a_group_once_a_shift_however_many_alerts_it_has(sqlite_site):
    site, day, shift = sqlite_site, 86_400, 8 * 3600
    routine = steady(288, every=600)
    # Each stranger is new, and so is shown. The first comes in two shifts, three times in each.
    strangers = [
        *(line(day + at + 1, sid=7, src="192.0.2.1") for at in (0, 1, 2, shift, shift + 1, shift + 2)),
        line(day + 2 * shift + 1, sid=8, src="192.0.2.2"),
    ]
    site.append(sorted(routine + strangers))
    (truth := site.folder / "truth.txt").write_text("-\n" * 295)
    cards = {card["method"]: card for card in site.json("replay", site.log, "--labels", truth)["scorecards"]}
    # Of six visits, three are the routine group's. Only the baseline hides the stranger's second.
    assert (cards["alertsieve"]["visits_left"], cards["alertsieve"]["work_removed"]) == (3, 0.5)
    assert cards["alertsieve"]["false_removed_after_first_day"] == 144 / 151
    assert cards["known groups only"]["visits_left"] == 2
    assert "work removed" in site.run("replay", site.log, "--labels", truth)
