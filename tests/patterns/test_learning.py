import pytest

from alertsieve.config.loading import load_config
from alertsieve.pipeline.commit import Committer
from alertsieve.pipeline.ingest import ingest
from alertsieve.pipeline.sources import watches
from alertsieve_db.database import Database
from tests.support.data import DATA, needs_data
from tests.support.noise import (
    BY_PATTERN,
    DAY,
    HOUR,
    SERVER,
    SHOWN,
    eve,
    knock,
    logged,
    newest,
    released,
    teach,
    teach_scanners,
    why,
)
from tests.support.running import Daemon, until
from tests.support.site import line, steady


def covers(site):
    return [(each["sources"], each["destinations"]) for each in site.json("patterns")]


def test_a_new_scanner_is_hidden_with_no_training_and_no_true_label(site):
    teach_scanners(site)
    assert site.ingest([knock(DAY, 50), knock(DAY + 60, 51)]) == [BY_PATTERN] * 2
    (pattern,) = site.json("patterns")
    assert (pattern["hits"], pattern["false_groups"], pattern["state"]) == (2, 3, "active")
    sentence = (
        'Pattern 1 hides 1:1000 "Rule 1000" from any outside host to 10.0.0.2, on port 80, '
        "on the evidence of 3 false alerts in 3 groups."
    )
    assert site.run("patterns") == f"{sentence} 2 hits.\n"
    assert why(site).startswith("Suppressed: pattern 1 covered it")
    assert sentence in why(site)
    assert site.sql("SELECT pattern_id, state, suppressed FROM report_patterns") == [(1, "active", 2)]
    assert site.column("SELECT pattern_id FROM alerts ORDER BY id") == [None, None, None, 1, 1]
    shown = site.json("patterns", "show", 1)
    assert [group["src"] for group in shown["groups"]] == ["198.18.2.7", "198.18.1.7", "198.18.0.7"]
    assert "198.18.2.7" in site.run("patterns", "show", 1)
    assert "no pattern 9" in site.fails("patterns", "show", 9)


@pytest.mark.parametrize(
    ("labelled", "sources", "hidden", "shown"),
    [
        (["10.1.1.1", "10.2.2.2"], ["10.1.1.1", "10.2.2.2"], "10.1.1.1", "10.1.1.9"),
        (["10.1.1.1", "10.1.1.2", "10.1.1.3"], ["10.1.1.0/24"], "10.1.1.9", "10.1.2.1"),
        (["10.1.1.1", "10.1.1.2", "10.2.2.2"], None, "192.168.0.1", "198.18.0.1"),
        (["198.18.0.1", "198.18.0.2"], ["198.18.0.0/24"], "198.18.0.3", "198.18.1.1"),
        (["198.18.0.1", "198.18.1.1"], None, "203.0.113.1", "10.1.1.1"),
        (["fd00::1", "fd00::2"], ["fd00::/64"], "fd00::9:9", "fd00:0:0:1::1"),
    ],
)
def test_an_end_widens_from_host_to_network_to_side(sqlite_site, labelled, sources, hidden, shown):
    teach(sqlite_site, [eve(at * 60, src, SERVER) for at, src in enumerate(labelled)])
    assert covers(sqlite_site) == [(sources, [SERVER])]
    later = [eve(DAY, hidden, SERVER), eve(2 * DAY, shown, SERVER), eve(3 * DAY, hidden, "10.0.0.3")]
    assert sqlite_site.ingest(later) == [BY_PATTERN, SHOWN, SHOWN]
    assert "Pattern 1 did not hide it: its hosts are not among those" in why(sqlite_site)


def test_one_rare_group_teaches_nothing(sqlite_site):
    teach(sqlite_site, [knock(at * 60, 1) for at in range(40)])
    assert sqlite_site.ingest([knock(DAY, 1), knock(DAY, 2)]) == [SHOWN] * 2
    assert sqlite_site.json("patterns") == []
    assert "hides nothing yet" in sqlite_site.run("patterns", "--all")


def test_a_pattern_does_not_lower_the_bar_of_memory_for_its_only_group(sqlite_site):
    sqlite_site.configure("audit_share = 0\nmemory_min_alerts = 1000")
    teach(sqlite_site, steady(60))
    assert sqlite_site.ingest([line(DAY)]) == [SHOWN]


def test_alerts_without_a_source_need_more_evidence(sqlite_site):
    teach(sqlite_site, [logged(at * 600, f"10.0.{at % 3}.1") for at in range(9)])
    assert sqlite_site.ingest([logged(DAY, "10.0.0.1")]) == [SHOWN]
    sqlite_site.label_newest([None])
    assert sqlite_site.ingest([logged(DAY + 600, host) for host in ("10.0.1.1", "10.0.3.1")]) == [
        BY_PATTERN,
        SHOWN,
    ]
    teach(sqlite_site, [logged(DAY + 1200, f"10.0.{at}.1") for at in range(3, 10)])
    assert sqlite_site.ingest([logged(DAY + 1800, "10.9.9.9")]) == [BY_PATTERN]


def test_without_a_source_a_true_label_on_any_host_tells_against_a_pattern(sqlite_site):
    teach(sqlite_site, [logged(at * 600, f"10.0.{at % 2}.1") for at in range(12)])
    sqlite_site.ingest([logged(DAY, "10.9.9.9")])
    sqlite_site.label_newest(["cracking"])
    assert sqlite_site.ingest([logged(DAY + 600, "10.0.1.1")]) == [SHOWN]


def test_a_pattern_that_falls_after_a_batch_was_prepared_hides_none_of_it(sqlite_site, monkeypatch):
    teach_scanners(sqlite_site)
    commit = Committer.commit

    def label_first(*arguments):
        sqlite_site.run("label", 1, "--as", "tp")
        return commit(*arguments)

    monkeypatch.setattr(Committer, "commit", label_first)
    sqlite_site.append([knock(DAY, 50)])
    with Database.open(sqlite_site.location) as database:
        config = load_config(sqlite_site.config)
        ingest(database, watches(config, [str(sqlite_site.log)]), config)
    assert sqlite_site.sql("SELECT verdict, reason FROM alerts WHERE id = 4") == [SHOWN]


def test_a_known_name_lets_the_lease_and_the_servers_address_change(sqlite_site):
    site, client, server, name = sqlite_site, "10.1.0.21", "198.18.0.10", {"host": "updates.example"}
    teach(site, [eve(at * 600, client, server, **name) for at in range(60)])
    later = {
        "lease": ("10.1.0.77", server, name),
        "address": (client, "203.0.113.5", name),
        "network": ("10.9.0.1", server, name),
        "name": (client, "203.0.113.6", {"host": "other.example"}),
        "path": (client, "203.0.113.7", name | {"url": "/stage2.sh"}),
        "no name": (client, "203.0.113.8", {}),
    }
    verdicts = site.ingest(
        [eve(DAY + at * HOUR, *ends, **more) for at, (*ends, more) in enumerate(later.values())]
    )
    assert [kind for kind, verdict in zip(later, verdicts, strict=True) if verdict == BY_PATTERN] == [
        "lease",
        "address",
    ]


def test_the_name_of_our_own_server_widens_nothing(sqlite_site):
    teach(sqlite_site, [eve(at * 600, "198.18.0.1", SERVER, host="shop.example") for at in range(60)])
    assert sqlite_site.ingest([eve(DAY, "198.18.0.2", SERVER, host="shop.example")]) == [SHOWN]


@pytest.mark.parametrize(
    ("other", "words"),
    [
        ({"port": 4444}, "this port"),
        ({"severity": 1}, "so high a severity"),
        ({"url": "/?id=1+UNION+SELECT+1"}, "of an attack"),
        ({"url": "/admin?id=1"}, "this path"),
    ],
)
def test_a_new_subject_is_shown(sqlite_site, other, words):
    usual = {"host": "shop.example", "url": "/?id=1"}
    teach(sqlite_site, [eve(at * 60, f"198.18.{at}.1", SERVER, **usual) for at in range(30)])
    later = [
        eve(DAY, "203.0.113.1", SERVER, **usual | {"url": "/?id=7"}),
        eve(DAY, "203.0.113.2", SERVER, **usual | other),
    ]
    assert sqlite_site.ingest(later) == [BY_PATTERN, SHOWN]
    assert words in why(sqlite_site)


def test_a_part_that_varies_across_groups_may(sqlite_site):
    teach(
        sqlite_site,
        [
            eve(at * 60, f"198.18.{at}.1", SERVER, port=20 + at, host="a", url=f"/{'x' * at}")
            for at in range(12)
        ],
    )
    assert sqlite_site.ingest([eve(DAY, "203.0.113.1", SERVER, port=445, host="a", url="/new")]) == [
        BY_PATTERN
    ]
    assert "on any port under 1024, with 1 known HTTP host and any path" in sqlite_site.run("patterns")


def test_a_burst_is_shown_and_so_is_what_a_groups_own_label_did_not_see(sqlite_site):
    teach(sqlite_site, [knock(0, 0), knock(60, 1, port=443)])
    assert sqlite_site.ingest([knock(DAY, 0, port=443), knock(DAY, 2, port=443)]) == [SHOWN, BY_PATTERN]
    burst = sqlite_site.ingest([knock(2 * DAY + at / 10, 3) for at in range(40)])
    assert (burst[0], burst[-1]) == (BY_PATTERN, SHOWN)


def test_the_numbered_parts_of_one_list_share_a_pattern(site):
    def listed(at, message):
        return eve(at * HOUR * 2, f"198.18.{at}.1", SERVER, sid=2000 + at, message=message)

    teach(site, [listed(at, f"Poor reputation group {at}") for at in (1, 2)])
    later = [
        listed(30, "Poor reputation group 30"),
        listed(31, "Botnet group 31"),
        listed(32, "Poor reputation 32"),
    ]
    assert site.ingest(later) == [BY_PATTERN, SHOWN, SHOWN]
    assert site.json("patterns", "drop", 1)["released"] == 1


def test_a_pattern_expires_until_a_new_label(sqlite_site):
    teach_scanners(sqlite_site)
    assert sqlite_site.ingest([knock(29 * DAY, 50), knock(31 * DAY, 51)]) == [BY_PATTERN, SHOWN]
    assert "the pattern has expired" in why(sqlite_site)
    assert [each["state"] for each in sqlite_site.json("patterns", "--all")] == ["expired"]
    sqlite_site.label_newest([None])
    assert sqlite_site.ingest([knock(32 * DAY, 52)]) == [BY_PATTERN]


def test_a_pattern_falls_at_a_true_label_and_needs_new_evidence(site):
    teach_scanners(site, 12)
    site.ingest([knock(DAY, 50)])
    action = site.json("label", newest(site), "--as", "tp")["action_id"]
    assert site.ingest([knock(DAY + 60, 51)]) == [SHOWN]
    assert f"Pattern 1 fell at the true label of action {action}" in site.run("patterns", "--all")
    site.run("undo")
    assert site.ingest([knock(DAY + 120, 52)]) == [BY_PATTERN]

    site.run("label", newest(site), "--as", "tp")
    teach(site, [knock(DAY + 180, 53)])
    assert site.json("patterns") == []
    teach(site, [knock(DAY + 240, 54)])
    assert site.ingest([knock(DAY + 300, 55)]) == [BY_PATTERN]


def test_a_signature_that_is_often_true_gets_no_pattern_whatever_the_order(sqlite_site):
    sqlite_site.ingest([knock(0, 99)])
    sqlite_site.label_newest(["attack"])
    teach_scanners(sqlite_site, 9)
    assert sqlite_site.ingest([knock(DAY, 50)]) == [SHOWN]


def test_a_true_label_on_other_hosts_leaves_a_narrow_pattern(sqlite_site):
    teach(sqlite_site, [line(at, src="10.0.9.9", dst=f"10.0.0.{at}") for at in range(1, 4)])
    sqlite_site.ingest([line(HOUR, src="10.0.6.6", dst="10.0.0.7")])
    sqlite_site.label_newest(["scan"])
    assert sqlite_site.ingest([line(DAY, src="10.0.9.9", dst="10.0.0.8")]) == [BY_PATTERN]


def test_dropping_releases_what_it_hid_and_only_new_labels_bring_it_back(site):
    teach_scanners(site)
    teach_scanners(site, sid=2000)
    site.ingest([knock(DAY, 50), knock(DAY, 51, sid=2000)])
    assert site.json("patterns", "drop", 1, "--note", "too wide")["released"] == 1
    assert [group["open_count"] for group in site.json("queue")] == [1]
    assert "dropped pattern 1: too wide" in why(site, 7)
    assert site.ingest([knock(DAY + 60, 52), knock(DAY + 60, 53, sid=2000)]) == [SHOWN, BY_PATTERN]
    teach(site, [knock(DAY + 120, 54), knock(DAY + 120, 55)])
    assert site.ingest([knock(DAY + 180, 56)]) == [BY_PATTERN]
    assert "no pattern 9" in site.fails("patterns", "drop", 9)


def test_undo_releases_what_only_that_label_let_a_pattern_hide(site):
    teach(site, [line(0, src="198.18.0.1"), line(1, src="198.18.0.2")])
    teach(site, [knock(HOUR, 5, port=22)])
    later = [line(DAY, src="198.18.0.3"), knock(DAY, 6), line(DAY, src="198.18.0.4", port=22)]
    assert site.ingest(later) == [BY_PATTERN] * 3
    site.run("undo")
    assert released(site) == [5, 6]
    site.run("undo")
    assert released(site) == [4, 5, 6]
    assert site.ingest([line(2 * DAY, src="198.18.0.3")]) == [SHOWN]


def test_patterns_are_audited_and_can_be_switched_off(sqlite_site):
    site = sqlite_site
    teach_scanners(site)
    site.configure("audit_share = 0.3")
    assert set(site.ingest([knock(DAY + at * 60, 10 + at) for at in range(40)])) == {
        BY_PATTERN,
        ("review", "audit"),
    }
    audited = site.column("SELECT id FROM alerts WHERE would_suppress = 'pattern'")
    site.run("label", *audited, "--as", "fp")
    assert site.json("status")["pattern_audit"]["labelled"] == len(audited)
    site.configure("patterns = false")
    assert site.ingest([knock(2 * DAY, 60)]) == [SHOWN]
    site.configure()
    site.run("suppression", "off")
    assert site.ingest([knock(2 * DAY, 61)]) == [("review", "suppression-off")]


def test_patterns_follow_the_sensors_home_networks_whoever_labels(site):
    plain = site.config.read_text()
    teach(site, [knock(host, host, dst="203.0.113.2") for host in range(3)])
    site.config.write_text(f'home_networks = "203.0.113.0/24, 198.18.9.0/24"\n{plain}')
    assert site.ingest([knock(DAY, 8, dst="203.0.113.2"), knock(2 * DAY, 9, dst="203.0.113.2")]) == [
        BY_PATTERN,
        SHOWN,
    ]
    site.config.write_text(plain)
    site.run("label", 4, "--as", "fp")
    assert [(each["src_side"], each["dst_side"]) for each in site.json("patterns")] == [("outside", "inside")]


def test_a_daemon_puts_back_the_home_networks_that_an_import_took_away(sqlite_site):
    site, plain = sqlite_site, sqlite_site.config.read_text()
    site.config.write_text(f'home_networks = "203.0.113.0/24"\n{plain}')
    (followed := site.folder / "followed.log").write_text(knock(0, 40))
    with Daemon(site.arguments("run", followed)) as daemon:
        until(lambda: newest(site))
        site.config.write_text(plain)
        teach_scanners(site, dst="203.0.113.2")
        with followed.open("a") as log:
            log.write(knock(HOUR, 41))
        until(lambda: newest(site) == 5)
        daemon.stop()
    assert [each["dst_side"] for each in site.json("patterns")] == ["inside"]


def test_a_label_on_one_sensor_reaches_anothers_daemon(site):
    (other := site.folder / "core.log").write_text(knock(0, 40))
    verdicts = "SELECT reason FROM alerts WHERE sensor = 'core' ORDER BY id"
    with Daemon(site.arguments("run", other, "--sensor", "core")) as daemon:
        until(lambda: site.column(verdicts))
        teach_scanners(site)
        with other.open("a") as log:
            log.write(knock(HOUR, 41))
        until(lambda: len(site.column(verdicts)) == 2)
        daemon.stop()
    assert site.column(verdicts) == ["no-model", "pattern"]


def test_a_models_attack_score_overrules_a_pattern(sqlite_site, monkeypatch):
    teach_scanners(sqlite_site, sid=7)
    sqlite_site.learn()
    teach_scanners(sqlite_site, sid=8)
    assert sqlite_site.ingest([knock(2 * DAY, 50, sid=7)]) == [BY_PATTERN]
    monkeypatch.setattr("alertsieve.triage.model.ATTACK_SCORE", 0)
    # It was trained on no alert of the first signature, so its score of that counts for nothing.
    verdicts = sqlite_site.ingest([knock(2 * DAY, 51, sid=8), knock(2 * DAY, 52, sid=7)])
    assert (verdicts[0], verdicts[1] == BY_PATTERN) == (BY_PATTERN, False)
    assert "the model scored it as an attack" in why(sqlite_site)


@needs_data
def test_a_day_of_drift(sqlite_site):
    first, second = (
        (DATA.parent / f"cases/scenarios/drift-{day}.json").read_text().splitlines(True) for day in (1, 2)
    )
    teach(sqlite_site, first)
    sqlite_site.ingest(second)
    shown = sqlite_site.sql(
        """
        SELECT sid, count(*) FROM alerts
        WHERE id > 100 AND (verdict <> 'suppress' OR released) GROUP BY 1 ORDER BY 1"""
    )
    assert [count for _, count in shown] == [1, 20, 1, 2]
