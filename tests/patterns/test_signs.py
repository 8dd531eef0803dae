import random
from contextlib import closing

import pytest

from alertsieve.config.settings import Config, Triage
from alertsieve.formats.base import Chunk, Ending, ReadOptions
from alertsieve.formats.parser import Parser
from alertsieve.patterns import hindsight
from alertsieve.pipeline.pipeline import Pipeline, as_parsed
from alertsieve.tail.batch import Batch
from alertsieve.triage.verdicts import decide
from alertsieve_db.database import Database
from alertsieve_db.errors import Unavailable
from alertsieve_db.queries import selection
from alertsieve_db.queries.filters import Filter
from tests.support.noise import (
    BY_PATTERN,
    DAY,
    HOUR,
    SERVER,
    SHOWN,
    knock,
    logged,
    newest,
    released,
    teach,
    teach_browsing,
    teach_scanners,
    why,
)
from tests.support.running import Daemon, until
from tests.support.site import MODELS_ALONE, Site, line

INCIDENT = ("review", "incident")


def test_a_signature_that_turns_round_is_shown(sqlite_site):
    teach_scanners(sqlite_site)
    assert (
        sqlite_site.ingest([line(DAY, src=SERVER, dst="198.18.9.9"), line(DAY, src="10.0.0.9")])
        == [SHOWN] * 2
    )


def test_a_new_signature_brings_back_what_its_two_hosts_had_hidden(site):
    teach_scanners(site)
    assert (
        site.ingest([knock(DAY, 50), knock(DAY + 2 * HOUR, 50), knock(DAY + 2 * HOUR, 51)])
        == [BY_PATTERN] * 3
    )
    site.append([line(DAY + 2.5 * HOUR, sid=666, src=SERVER, dst="198.18.50.7", priority=3)])
    assert "Released 1 suppressed alert in hindsight." in site.run("ingest", site.log)
    assert released(site) == [5]
    assert "in hindsight: at alert 7, its two hosts raised a signature that has no false label" in why(
        site, 5
    )
    assert site.sql("SELECT who, source, released FROM report_labels WHERE kind = 'release'") == [
        ("alertsieve", "hindsight", 1)
    ]
    assert sorted(group["open_count"] for group in site.json("queue")) == [1, 1]

    later = [knock(DAY + 3 * HOUR, 50), knock(DAY + 3 * HOUR, 51), knock(DAY + 4 * HOUR, 50)]
    assert site.ingest(later) == [SHOWN, BY_PATTERN, BY_PATTERN]


def test_a_sign_keeps_to_its_hour_after_a_long_silence(sqlite_site):
    teach_scanners(sqlite_site)
    days = [
        knock(day * DAY + at, 50, sid=sid)
        for day, at, sid in ((1, 0, 1000), (2, 0, 666), (3, 0, 1000), (3, 9, 666))
    ]
    assert sqlite_site.ingest(days) == [BY_PATTERN, SHOWN] * 2
    assert released(sqlite_site) == [6]


def test_a_false_label_or_a_mute_clears_a_new_signature(sqlite_site):
    site = sqlite_site
    teach_scanners(site)
    site.run("mute", "--signature", 555, "--reason", "ours")
    assert site.ingest([knock(DAY, 50), knock(DAY, 50, sid=555), knock(DAY, 50)])[::2] == [BY_PATTERN] * 2
    assert site.ingest([knock(DAY, 50)]) == [BY_PATTERN]
    assert released(site) == []
    teach(site, [knock(DAY, 51, sid=666)])
    assert site.ingest([knock(DAY + 60, 51)]) == [BY_PATTERN]


@pytest.mark.parametrize(("sids", "priority", "verdict"), [(2, 3, BY_PATTERN), (3, 3, SHOWN), (1, 1, SHOWN)])
def test_an_inside_host_that_raises_several_new_signatures_or_a_grave_one(
    sqlite_site, sids, priority, verdict
):
    site, host = sqlite_site, "10.1.0.5"
    teach_browsing(site)
    news = [
        line(DAY + 60, sid=sid + 1, src=host, dst=f"10.0.0.{sid + 1}", priority=priority)
        for sid in range(sids)
    ]
    verdicts = site.ingest(
        [line(DAY, src=host, dst="203.0.113.1"), *news, line(DAY + 120, src=host, dst="203.0.113.2")]
    )
    assert (verdicts[0], verdicts[-1], released(site)) == (
        BY_PATTERN,
        verdict,
        [10] if verdict == SHOWN else [],
    )


def test_an_outside_host_with_a_new_signature_is_shown_everywhere(sqlite_site):
    teach_scanners(sqlite_site)
    assert (
        sqlite_site.ingest([knock(DAY, 50, sid=666, dst="10.0.0.9", priority=3), knock(DAY, 50)])
        == [SHOWN] * 2
    )


def test_a_servers_answers_do_not_make_it_suspect(sqlite_site):
    def answer(second, sid, host):
        return line(second, sid, SERVER, f"198.18.{host}.7", 50000).replace(":40000", ":443")

    teach(sqlite_site, [answer(host, 1000, host) for host in range(3)])
    later = [
        *(answer(DAY, sid, sid) for sid in range(1, 5)),
        *(answer(DAY + at, 1000, 10 + at) for at in range(60)),
    ]
    assert set(sqlite_site.ingest(later)[4:]) == {BY_PATTERN}


@pytest.mark.parametrize("source", ["10.1.0.5", "198.19.0.1"])
def test_fan_out_is_shown_from_its_start(site, source):
    teach_browsing(site)
    teach(site, [knock(HOUR + at, at, dst=f"10.0.{at}.1") for at in range(3)])
    peers = "203.0.113" if source.startswith("10.") else "10.0.9"
    verdicts = site.ingest([line(DAY + at * 5, src=source, dst=f"{peers}.{at}") for at in range(1, 60)])
    assert (verdicts[0], verdicts[-1]) == (BY_PATTERN, SHOWN)
    assert len(released(site)) == verdicts.count(BY_PATTERN)
    assert "far more peers" in why(site)
    assert any("far more peers" in (group["why"] or "") for group in site.json("queue"))


def test_several_inside_hosts_that_turn_to_one_new_peer_are_shown(site):
    teach_browsing(site)
    bots = [line(DAY + at * 300, src=f"10.1.0.{at}", dst="203.0.113.66") for at in range(1, 6)]
    assert site.ingest(bots) == [BY_PATTERN] * 2 + [SHOWN] * 3
    assert released(site) == [10, 11]
    assert "several inside hosts turned to one new outside peer" in why(site, 10)
    # A peer that the site has known for a day is no news.
    assert set(
        site.ingest([line(3 * DAY + at, src=f"10.1.1.{at}", dst="198.18.0.9") for at in range(1, 6)])
    ) == {BY_PATTERN}


def test_a_true_label_brings_back_what_was_lately_hidden_between_its_hosts(site):
    teach_scanners(site)
    teach_scanners(site, sid=2000)
    later = [knock(DAY, 50), knock(5 * DAY, 50), knock(5 * DAY, 51), knock(5.5 * DAY, 50, sid=2000)]
    assert site.ingest(later) == [BY_PATTERN] * 4
    done = site.json("label", 10, "--as", "tp")
    assert (done["released"], released(site)) == (2, [8, 10])
    assert f"action {done['action_id']} labelled an alert between these hosts true" in why(site, 8)


def test_an_incident_outranks_a_pattern_unless_the_host_has_been_cleared_for_it(sqlite_site):
    site, host, attacker = sqlite_site, "10.1.0.5", "203.0.113.66"
    teach_browsing(site)
    site.ingest([line(DAY, sid=666, src=attacker, dst=host)])
    site.label_newest(["break-in"])
    assert site.ingest([line(DAY + 2 * HOUR, src=host, dst="203.0.113.1")]) == [INCIDENT]
    site.label_newest([None])
    later = [line(DAY + 3 * HOUR, src=host, dst=peer) for peer in ("203.0.113.2", attacker)]
    assert site.ingest(later) == [BY_PATTERN, INCIDENT]


def test_undo_takes_back_the_clearing_of_a_host_and_of_a_new_signature(site):
    host = "10.1.0.5"
    teach_browsing(site)
    site.ingest([line(DAY, sid=666, src="203.0.113.66", dst=host)])
    site.label_newest(["break-in"])
    teach(site, [line(DAY + 2 * HOUR, src=host, dst="203.0.113.1")])
    teach(site, [line(DAY + 3 * HOUR, sid=777, src="10.1.1.5", dst="203.0.113.2")])
    later = [line(DAY + 3.5 * HOUR, src=src, dst="203.0.113.2") for src in ("10.1.1.5", host)]
    assert site.ingest([*later, line(DAY + 6 * HOUR, src="10.1.1.5", dst="203.0.113.2")]) == [BY_PATTERN] * 3
    site.run("undo")
    assert released(site) == [13]
    site.run("undo")
    assert released(site) == [13, 14]


def test_an_inside_hosts_habit_goes_on_being_hidden_in_an_incident_and_an_outside_ones_does_not(sqlite_site):
    site, ends = sqlite_site, {"10.1.0.5": "198.18.{}.1", "203.0.113.66": "10.0.{}.1"}
    teach(
        site, [line(at * HOUR, src=src, dst=dst.format(at)) for at in range(10) for src, dst in ends.items()]
    )
    site.ingest([line(DAY, sid=666, src="203.0.113.66", dst="10.1.0.5")])
    site.label_newest(["break-in"])
    assert site.ingest([line(DAY + 2 * HOUR, src=src, dst=dst.format(99)) for src, dst in ends.items()]) == [
        BY_PATTERN,
        INCIDENT,
    ]


def test_the_model_is_held_to_signs_hindsight_and_subjects(sqlite_site):
    site = sqlite_site
    site.configure(MODELS_ALONE)
    teach(site, [knock(at * 200, at % 40, sid=7) for at in range(400)])
    site.learn()
    later = [
        *(knock(2 * DAY + at * 200, 50, sid=sid) for at, sid in enumerate((7, 666, 7))),
        knock(2 * DAY + 2 * HOUR, 51, sid=7, port=8080),
    ]
    assert site.ingest(later) == [("suppress", "model")] + [("review", "unfamiliar")] * 3
    assert released(site) == [newest(site) - 3]
    assert "but its two hosts raised a signature" in why(site, newest(site) - 1)
    assert "no false label of this signature saw this port" in why(site)


def test_an_odd_alert_on_a_host_does_not_bring_back_its_floods(sqlite_site):
    teach(sqlite_site, [logged(at * 30, f"10.0.0.{1 + at % 2}") for at in range(200)])
    flood = [logged(DAY + at * 30, "10.0.0.3", "odd" if at == 100 else "cron") for at in range(102)]
    assert (sqlite_site.ingest(flood)[-1], len(released(sqlite_site))) == (BY_PATTERN, 49)


def test_a_model_shows_a_rare_group_without_a_source_if_its_signature_has_been_true(sqlite_site, monkeypatch):
    site = sqlite_site
    site.configure(MODELS_ALONE)
    teach(site, [logged(at * 200, f"10.0.0.{at % 40}") for at in range(400)])
    site.learn()
    # Whatever the score of these alerts, it is under this threshold.
    monkeypatch.setattr(
        "alertsieve.pipeline.commit.decide",
        lambda *facts, **more: decide(*facts, **more | {"threshold": 1.1}),
    )
    assert site.ingest([logged(2 * DAY, "10.0.0.50")]) == [("suppress", "model")]
    site.run("label", 1, "--as", "tp")
    assert site.ingest([logged(2 * DAY + 200, "10.0.0.51")]) == [("review", "unfamiliar")]
    assert "its signature has had a true label" in why(site)


def test_a_release_between_two_batches_of_a_backlog_keeps_its_groups_open(sqlite_site):
    teach_scanners(sqlite_site)
    crowd = [knock(DAY + host, host) for host in range(10, 250)]
    parts = [*crowd, knock(DAY + 300, 10, sid=666)], [knock(DAY + 400, 10)]
    chunks = [
        Parser(ReadOptions(timezone="UTC")).parse(Chunk("".join(part).encode(), 0, Ending.CLOSED, 2e9), {})
        for part in parts
    ]
    with Database.open(sqlite_site.location) as database, closing(Pipeline(database, Config())) as pipeline:
        list(pipeline.store(Batch("edge", 1, "log", parsed) for parsed in chunks))
    assert sqlite_site.column("SELECT open_alerts FROM report_groups WHERE group_id = 4") == [2]


def test_a_release_that_was_interrupted_is_made_at_the_next_start(site, monkeypatch):
    def lose_the_database(_):
        raise Unavailable("gone")

    teach_scanners(site)
    site.append([knock(DAY, 50), knock(DAY, 50, sid=666)])
    with monkeypatch.context() as patch:
        patch.setattr(hindsight, "release_due", lose_the_database)
        site.fails("ingest", site.log)
    assert (newest(site), released(site)) == (5, [])
    with Daemon(site.arguments("run", site.log)) as daemon:
        until(lambda: released(site) == [4])
        daemon.stop()


def _busy_day(chance):
    inside = [f"10.1.{at % 3}.{at}" for at in range(1, 9)]
    second, lines = DAY, []
    for _ in range(500):
        # Some arrive a little out of order.
        second += chance.choice([0, 1, 20, 200] * 30 + [DAY])
        host, peer = chance.choice(inside), f"203.0.113.{chance.randint(1, 60)}"
        sid = chance.choice([1000] * 30 + [1, 2, 3, 4])
        ends = (host, peer) if chance.random() < 0.7 else (peer, host)
        lines.append(
            line(second - chance.choice([0, 0, 30]), sid, *ends, priority=chance.choice([2] * 9 + [3]))
        )
        if chance.random() < 0.005:
            lines += [line(second, src=host, dst=f"198.19.0.{at}") for at in range(30)]
    return lines


@pytest.mark.parametrize("seed", range(2))
def test_nothing_depends_on_batch_size_or_restarts(tmp_path, seed):
    chance = random.Random(seed)
    lines, outcomes = _busy_day(chance), []
    whole = Site(str(tmp_path / "whole.db"), tmp_path)
    whole.ingest(lines)
    with Database.open(whole.location) as database, database.read() as connection:
        alerts = selection.find_alerts(connection, Filter(), ["id", *selection.BATCH_COLUMNS]).sort("id")
    for size, restarts in ((5000, False), (7, False), (23, True)):
        (folder := tmp_path / str(size)).mkdir()
        site = Site(str(folder / "alerts.db"), folder)
        teach_browsing(site)
        teach(site, [knock(HOUR + at, at, dst=f"10.0.{at}.1") for at in range(3)])
        batches = [Batch("edge", 1, "log", as_parsed(part)) for part in alerts.iter_slices(size)]
        with Database.open(site.location) as database:
            for run in [[batch] for batch in batches] if restarts else [batches]:
                with closing(Pipeline(database, Config(triage=Triage(audit_share=0)))) as pipeline:
                    list(pipeline.store(run))
        outcomes.append(
            site.sql("""
                SELECT a.id, decision, veto, note FROM alert_rows a
                LEFT JOIN releases ON alert_id = a.id
                LEFT JOIN actions ON actions.id = action_id ORDER BY 1""")
        )
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert {40, 41, 42, 43} <= {veto for _, _, veto, _ in outcomes[0]}
    assert len({note.partition(",")[2] for *_, note in outcomes[0] if note}) >= 3
