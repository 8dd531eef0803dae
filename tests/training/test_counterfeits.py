from tests.support.noise import BY_PATTERN, HOUR, knock, teach, teach_scanners
from tests.support.site import history, next_day


def test_false_labels_alone_give_a_model_that_ranks_attacks_first_and_hides_nothing(sqlite_site):
    site = sqlite_site
    teach(site, [alert for alert in history() if not alert.attack_type])
    trained = site.json("train")
    assert (trained["outcome"], trained["figures"]["counterfeit"], trained["figures"]["threshold"]) == (
        "promoted",
        True,
        None,
    )
    assert "counterfeit" in site.run("models", "show")

    assert ("suppress", "model") not in site.ingest(next_day())
    scores = site.column("SELECT score FROM alerts WHERE score IS NOT NULL ORDER BY id")
    attacks, noise = (
        sorted(
            score for score, alert in zip(scores, next_day(), strict=True) if bool(alert.attack_type) == kind
        )
        for kind in (True, False)
    )
    assert attacks[len(attacks) // 2] > noise[len(noise) * 9 // 10]


def test_its_scores_do_not_overrule_patterns_and_real_attacks_replace_it(sqlite_site, monkeypatch):
    site = sqlite_site
    teach_scanners(site, 25)
    site.run("train")
    with monkeypatch.context() as patch:
        patch.setattr("alertsieve.triage.model.ATTACK_SCORE", 0)
        assert site.ingest([knock(HOUR, 50)]) == [BY_PATTERN]
    trained = site.learn()
    assert (trained["outcome"], trained["figures"]["counterfeit"]) == ("promoted", False)


def test_a_few_false_groups_teach_no_model(sqlite_site):
    teach_scanners(sqlite_site, 19)
    assert sqlite_site.json("train")["outcome"] == "no-labels"
