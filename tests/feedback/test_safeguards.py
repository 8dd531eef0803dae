"""What a label, an undo or a mute must not do to the alerts that it was not about."""

import pytest

from alertsieve.errors import UserError
from alertsieve.feedback import labelling, targets
from alertsieve.feedback.actions import Author
from alertsieve_db.database import Database
from alertsieve_db.queries.filters import Filter
from tests.support.site import MODELS_ALONE, line, next_day, steady

HOUR, DAY = 3600, 86400
SHOWN, REMEMBERED = ("review", "no-model"), ("suppress", "label")
TRUE, FALSE = "true-positive", "false-positive"


def labels(site):
    return site.column("SELECT label FROM alerts ORDER BY id")


def released(site):
    return site.column("SELECT id FROM alerts WHERE released ORDER BY id")


def waiting(site):
    return [group["open_count"] for group in site.json("queue")]


def hidden_of_a_burst(site, start):
    return site.ingest(steady(300, start=start, every=0.1)).count(REMEMBERED)


@pytest.mark.parametrize(
    "choice", [(1,), (360,), ("--until", "2026-03-14T02:00:00.05"), ("--dst-port", 80)], ids=str
)
def test_a_label_vouches_only_for_the_rate_of_its_own_alerts(sqlite_site, choice):
    site = sqlite_site
    site.ingest([*steady(60), *steady(299, start=2 * HOUR, every=0.1, port=22), line(2 * HOUR + 30)])
    site.run("label", *choice, "--as", "fp", "--yes")
    assert 0 < hidden_of_a_burst(site, 9 * HOUR) < 15


@pytest.mark.parametrize("choice", [("--group", 1), ("--dst-port", 80)], ids=str)
def test_a_burst_that_was_labelled_false_is_usual(sqlite_site, choice):
    sqlite_site.ingest([*steady(60), *steady(300, start=2 * HOUR, every=0.1)])
    sqlite_site.run("label", *choice, "--as", "fp", "--yes")
    assert hidden_of_a_burst(sqlite_site, 9 * HOUR) == 300


def test_a_spared_burst_is_not_usual_once_its_true_label_is_undone(sqlite_site):
    site = sqlite_site
    site.ingest([*steady(60), *steady(300, start=2 * HOUR, every=0.1)])
    true = site.json("label", "--since", "2026-03-14T02:00", "--as", "tp", "--yes")
    site.run("label", "--group", 1, "--as", "fp")
    site.run("undo", true["action_id"])
    assert waiting(site) == [300]
    assert hidden_of_a_burst(site, 9 * HOUR) < 15


@pytest.mark.parametrize("choice", [("--sid", 1000), ("--group", 1), ("--dst-port", 80)], ids=str)
def test_a_false_label_by_filter_spares_true_positives_and_says_so(site, choice):
    site.ingest(steady(4))
    site.run("label", 2, "--as", "tp")
    assert "3 false-positive, sparing 1 alert labelled true" in site.run(
        "label", *choice, "--as", "fp", "--dry-run"
    )
    assert "sparing 1 alert" in site.run("label", *choice, "--as", "fp", "--yes")
    assert labels(site) == [FALSE, TRUE, FALSE, FALSE]
    assert site.ingest([line(300)]) == [("escalate", "label")]


def test_a_true_label_is_replaced_only_when_that_is_asked_for(sqlite_site):
    site = sqlite_site
    site.ingest(steady(2))
    site.run("label", "--group", 1, "--as", "tp")
    assert "--replace-true" in site.fails("label", "--sid", 1000, "--as", "fp", "--yes")
    for choice in (("--sid", 1000, "--replace-true"), ("--group", 1), (1, 2)):
        assert "replacing 2 true labels" in site.run("label", *choice, "--as", "fp", "--yes")
        assert labels(site) == [FALSE, FALSE]
        site.run("undo")


def test_a_decision_leaves_what_happened_after_its_author_looked(site):
    site.ingest(steady(60))
    site.run("label", "--group", 1, "--as", "fp")
    site.ingest(steady(5, start=HOUR))
    with Database.open(site.location) as database:
        named, whole = (
            targets.by_filter(database, match) for match in (Filter(ids=(1, 2)), Filter(groups=(1,)))
        )
        site.run("release", 61, 62)
        site.run("label", 1, "--as", "tp")
        assert labelling.label(database, named.labelled(is_true=False), Author("analyst"))[1].spared == 1
        labelling.resolve(database, whole, Author("analyst"))
    assert (labels(site)[0], waiting(site)) == (TRUE, [5])
    assert site.ingest([line(2 * HOUR)]) == [("escalate", "label")]


def test_a_decision_does_not_pass_to_other_alerts_when_a_half_read_one_is_taken_back(site):
    half = line(60, dst="10.0.0.22").replace("{TCP}", "{ICMP}").replace(":40000", "").removesuffix("2:80\n")
    site.ingest([half + "\n", half])
    with Database.open(site.location) as database:
        target = targets.by_filter(database, Filter(groups=(1,))).labelled(is_true=False)
        site.append(["2\n", half + "\n"])
        site.run("ingest", site.log)
        with pytest.raises(UserError, match="look again"):
            labelling.label(database, target, Author("analyst"))
    assert site.sql("SELECT dst_ip, label FROM alerts WHERE id > 1 ORDER BY id") == [
        ("10.0.0.22", None),
        ("10.0.0.2", None),
    ]


def test_released_alerts_wait_until_a_decision_covers_them(site):
    site.ingest(steady(60))
    site.run("label", "--group", 1, "--as", "fp")
    site.ingest(steady(5, start=HOUR))
    site.run("release", "--group", 1)
    site.run("label", 1, "--as", "fp")
    assert waiting(site) == [5]
    site.run("label", 61, 62, "--as", "fp")
    assert waiting(site) == [3]
    site.run("undo")
    assert waiting(site) == [5]


def test_undo_releases_what_an_expired_label_would_not_have_hidden(site):
    site.ingest(steady(60))
    site.run("label", "--group", 1, "--as", "fp")
    site.ingest([line(DAY), line(60 * DAY)])
    site.run("label", 62, "--as", "fp")
    assert site.ingest(steady(3, start=61 * DAY)) == [REMEMBERED] * 3
    site.run("undo")
    assert released(site) == [63, 64, 65]


def test_undo_releases_only_the_burst_that_its_label_made_usual(sqlite_site):
    site = sqlite_site
    site.ingest(steady(60))
    site.run("label", "--group", 1, "--as", "fp")
    quiet = hidden_of_a_burst(site, 3 * HOUR)
    site.run("label", "--group", 1, "--as", "fp")
    assert hidden_of_a_burst(site, 6 * HOUR) == 300
    assert site.json("undo")["released"] == 300 - quiet


@pytest.mark.parametrize("silencer", [("label", 1, "--as", "fp"), ("resolve", "--group", 1)], ids=str)
def test_undo_releases_what_a_silenced_true_positive_would_have_escalated(sqlite_site, silencer):
    site = sqlite_site
    site.ingest([line(0)])
    site.run("label", 1, "--as", "tp")
    site.run(*silencer)
    site.run("mute", "--group", 1, "--reason", "ours", "--yes")
    assert site.ingest([line(60)]) == [("suppress", "rule")]
    site.run("undo")
    assert released(site) == [2]


def test_undo_takes_back_what_a_model_learnt_from_the_label_alone(sqlite_site):
    site = sqlite_site

    def from_new_hosts(hosts):
        return site.ingest(
            [line(DAY + host * 900, 7, f"10.20.1.{host}", "10.20.0.12", 161) for host in hosts]
        )

    site.configure(MODELS_ALONE)
    site.learn()
    from_new_hosts(range(1, 20))
    site.run("label", "--sid", 7, "--as", "fp", "--yes")
    site.run("models", "activate", site.json("train")["model_id"])
    hidden = from_new_hosts(range(20, 30)).count(("suppress", "model"))
    assert site.json("undo")["released"] == hidden > 0
    assert "suppress" not in {verdict for verdict, _ in from_new_hosts(range(30, 40))}
    assert ("suppress", "model") in site.ingest(next_day())


def test_a_group_that_undo_reopens_is_as_urgent_as_it_was(site):
    (site.folder / "rules.toml").write_text('[[rule]]\naction = "escalate"\ndst_port = 22\nreason = "x"')
    site.configure('audit_share = 0\nrules = "rules.toml"')
    site.ingest([line(0, port=22)])
    site.run("label", 1, "--as", "fp")
    site.ingest([line(1)])
    site.run("undo")
    assert [(group["verdict"], group["open_count"]) for group in site.json("queue")] == [("escalate", 2)]


@pytest.mark.parametrize(
    ("muted", "verdict"),
    [
        (("--sid", 7), ("review", "incident")),
        (("--src", "10.0.0.0/24"), ("review", "incident")),
        (("--host", "198.51.100.9"), ("review", "incident")),
        (("--src", "10.0.0.0/24", "--src", "10.9.9.9"), ("review", "incident")),
        (("--src", "10.0.0.2"), ("suppress", "rule")),
        (("--host", "10.0.0.2/32", "--sid", 7), ("suppress", "rule")),
    ],
    ids=str,
)
def test_an_incident_outranks_a_mute_that_does_not_name_its_host(sqlite_site, muted, verdict):
    site = sqlite_site
    site.ingest([line(0, src="203.0.113.5")])
    site.run("mute", *muted, "--reason", "noise")
    assert site.ingest([line(1, 7, "10.0.0.2", "198.51.100.9")]) == [("suppress", "rule")]
    site.run("label", 1, "--as", "tp")
    assert site.ingest([line(2, 7, "10.0.0.2", "198.51.100.9")]) == [verdict]


def test_a_later_mute_that_names_the_host_holds_behind_a_wider_one(sqlite_site):
    site = sqlite_site
    site.ingest([line(0)])
    site.run("mute", "--sid", 7, "--reason", "noise")
    site.run("mute", "--src", "10.0.0.2", "--reason", "our scanner")
    site.run("label", 1, "--as", "tp")
    site.ingest([line(1, 7, "10.0.0.2")])
    assert [rule["hits"] for rule in site.json("rules")] == [0, 1]


def test_a_victim_that_is_known_by_name_is_watched(site):
    record = "CEF:0|Acme|Guard|1|{}|Odd|5|rt=1773446400000 shost={} dhost={}\n"
    site.ingest([record.format("exploit", "outsider", "web-1")])
    site.run("label", 1, "--as", "tp")
    assert site.ingest([record.format("beacon", "web-1", "elsewhere")]) == [("review", "incident")]


@pytest.mark.parametrize("set_back_to", [-9000 * DAY, 20 * DAY])
def test_a_clock_that_is_set_back_revives_no_label(sqlite_site, set_back_to):
    sqlite_site.ingest(steady(60))
    sqlite_site.run("label", "--group", 1, "--as", "fp")
    assert sqlite_site.ingest([line(40 * DAY), line(set_back_to)]) == [SHOWN, SHOWN]
    assert sqlite_site.ingest([line(set_back_to + 60)]) == [SHOWN]


@pytest.mark.parametrize(("others", "second"), [(20, 20 * DAY), (0, -9000 * DAY)])
def test_nor_that_of_a_group_that_has_been_silent(sqlite_site, others, second):
    sqlite_site.ingest(steady(60))
    sqlite_site.run("label", "--group", 1, "--as", "fp")
    assert sqlite_site.ingest([*steady(others, start=40 * DAY, sid=7), line(second)])[-1] == SHOWN


def test_a_folded_run_of_alerts_is_a_burst(site):
    text = "[1:408:5] Echo reply [Priority: 3] {ICMP} 10.0.0.1 -> 10.0.0.2"

    def logged(minute, message=text):
        return f"2026-03-14T{minute // 60:02d}:{minute % 60:02d}:00+00:00 edge snort[1]: {message}\n"

    site.ingest([logged(minute) for minute in range(0, 600, 10)])
    site.run("label", "--group", 1, "--as", "fp")
    assert site.ingest([logged(610, f"message repeated 2 times: [ {text}]")]) == [REMEMBERED]
    assert site.ingest([logged(620, f"message repeated 50000 times: [ {text}]")]) == [SHOWN]
    # The next start must count them again, without a snapshot.
    with Database.open(site.location) as database, database.write() as connection:
        connection.exec_driver_sql("DELETE FROM snapshots")
    assert site.ingest([logged(621)]) == [SHOWN]


def test_why_a_label_did_not_hold_does_not_change_with_the_settings(sqlite_site):
    site = sqlite_site
    site.ingest(steady(60))
    site.run("label", "--group", 1, "--as", "fp")
    hidden_of_a_burst(site, HOUR)
    site.configure("memory_min_alerts = 5000")
    assert "bursting" in site.run("explain", 360)
    assert "bursting" in site.json("queue")[0]["why"]


def test_a_dry_run_of_resolve_prints_json(sqlite_site):
    sqlite_site.ingest(steady(2))
    assert sqlite_site.json("resolve", "--group", 1, "--dry-run") == {"alerts": 2, "groups": 1}
