"""An alert that `ingest` stored from half a line gives way to the whole line."""

import pytest

from tests.admin.test_retention import change
from tests.db.test_grants import as_role  # noqa: F401
from tests.support.running import Daemon, until
from tests.support.site import Site, line, steady

WHOLE = line(600, dst="10.0.0.123", port=445)
PING = "03/14/26-00:10:00.000000  [**] [1:1000:1] Rule 1000 [**] [Priority: 2] {ICMP} 10.0.0.1 -> 10.0.0.23\n"
CEF = "CEF:0|V|P|1|7|Test|5|rt=1773447000000 src=10.0.0.1 dst=10.0.0.123 dpt=445 proto=TCP\n"
FULL = (
    "[**] [1:7:1] Test [**]\n[Priority: 2]\n03/14/26-00:10:00.000000 10.0.0.1:1 -> 10.0.0.2:80\n"
    "TCP TTL:64 TOS:0x0 ID:1 IpLen:20 DgmLen:1500\n***AP*** Seq: 0x1  Ack: 0x1  Win: 0x1  TcpLen: 20\n\n"
)


def contents(site):
    """Everything that does not depend on which ids were given."""
    return [
        sorted(site.sql(query), key=repr)
        for query in (
            "SELECT time, rule, src_ip, dst_ip, dst_port, protocol, length, verdict, extra FROM alerts",
            "SELECT time, ordinal, shown_ordinal FROM alert_rows",
            (
                "SELECT dst_ip, first_seen, last_seen,"
                " alert_count, suppressed_count, open_count, open_decision,"
                " first_alert_id = (SELECT min(id) FROM alert_rows WHERE group_id = g.id),"
                " last_alert_id = (SELECT max(id) FROM alert_rows WHERE group_id = g.id) FROM alert_groups g"
            ),
            "SELECT day, decision, sum(alert_count) FROM daily_totals GROUP BY 1, 2",
            "SELECT sum(alert_count) FROM source_progress",
            "SELECT cause FROM rejects",
        )
    ]


def read_whole(folder, *logs):
    (folder := folder / "whole").mkdir()
    other = Site(str(folder / "alerts.db"), folder)
    for lines in logs:
        other.append(lines)
    other.run("ingest", other.log)
    return other


@pytest.mark.parametrize(
    ("record", "cuts"),
    [
        (WHOLE, [-1]),
        (WHOLE, [-2]),
        (WHOLE, [-3, -2]),
        (WHOLE, [-7]),
        (PING, [-2]),
        (CEF, [CEF.index("23 "), CEF.index("45 ")]),
        (FULL, [FULL.index("00\n***")]),
    ],
)
def test_the_end_is_as_if_the_line_had_been_whole(sqlite_site, record, cuts):
    site = sqlite_site
    site.append(steady(3))
    for start, stop in zip([0, *cuts], [*cuts, None], strict=True):
        site.append([record[start:stop]])
        site.run("ingest", site.log)
    site.ingest([line(700)])
    assert contents(site) == contents(read_whole(site.folder, steady(3), [record, line(700)]))


def test_a_saved_file_without_a_last_newline_is_read_at_once(site):
    assert site.ingest([WHOLE.rstrip()]) == [("review", "no-model")]


def test_a_line_that_is_plainly_cut_is_not_stored_meanwhile(sqlite_site):
    sqlite_site.append([WHOLE[:-7]])
    assert sqlite_site.json("ingest", sqlite_site.log)["stored"] == 0


def test_another_alert_straight_after_the_line_replaces_nothing(sqlite_site):
    sqlite_site.ingest([WHOLE.rstrip()])
    sqlite_site.ingest([line(700)])
    assert sqlite_site.column("SELECT dst_port FROM alerts ORDER BY id") == [445, 80]


def test_the_daemon_corrects_what_ingest_stored_and_decides_afresh(site):
    site.ingest(steady(1))
    site.run("mute", "--dst", "10.0.0.2", "--reason", "ours", "--for", "1d")
    assert site.ingest([PING[:-2]]) == [("suppress", "rule")]
    with Daemon(site.arguments("run", site.log)):
        site.append([PING[-2:]])
        until(lambda: site.column("SELECT id FROM alerts WHERE dst_ip = '10.0.0.23'"))
    assert site.sql("SELECT dst_ip, verdict FROM alerts ORDER BY id") == [
        ("10.0.0.2", "review"),
        ("10.0.0.23", "review"),
    ]
    assert site.sql("SELECT alert_count, suppressed_count FROM alert_groups") == [(1, 0), (1, 0)]
    assert site.column("SELECT hits FROM rule_hits") == [0]


def test_later_alerts_of_the_group_close_ranks(site):
    site.ingest([PING[:-2]])
    (other := site.folder / "other").write_text("".join(steady(2, start=700)))
    site.run("ingest", other)
    site.append([PING[-2:]])
    site.run("ingest", site.log)
    assert site.sql("SELECT ordinal, shown_ordinal FROM alert_rows ORDER BY id") == [(1, 1), (2, 2), (1, 1)]
    site.run("label", "--dst", "10.0.0.2", "--as", "false-positive", "--yes")
    assert site.column("SELECT open_count FROM alert_groups ORDER BY id") == [0, 1]


def test_an_alert_keeps_its_place_if_a_later_one_has_been_pruned(sqlite_site):
    site = sqlite_site
    site.ingest([line(0, port=445)[:-2]])
    (other := site.folder / "other").write_text("".join(steady(2, start=700)))
    site.run("ingest", other)
    change(site, "DELETE FROM alert_rows WHERE id = 2")
    site.append(["5\n"])
    site.run("ingest", site.log)
    assert site.sql("SELECT id, ordinal, dst_port FROM alert_rows") == [(1, 1, 445), (3, 3, 80)]


def test_a_correction_in_the_same_run_as_a_large_batch(sqlite_site):
    site = sqlite_site
    many = [line(number, src=f"10.1.{number // 200}.{number % 200}") for number in range(300)]
    site.ingest([line(0), PING[:-2]])
    (other := site.folder / "a-first").write_text("".join([*many, line(650)]))
    site.append([PING[-2:], line(700)])
    site.run("ingest", other, site.log)
    recount = "SELECT count(*) FROM alert_rows WHERE group_id = g.id"
    assert site.sql(f"SELECT id FROM alert_groups g WHERE alert_count != ({recount})") == []


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (WHOLE, [("10.0.0.123", 445, "true-positive")]),
        (PING, [("10.0.0.2", None, "true-positive"), ("10.0.0.23", None, None)]),
    ],
)
def test_a_label_is_never_taken_away(site, record, expected):
    site.ingest([record[:-2]])
    site.run("label", 1, "--as", "true-positive")
    site.append([record[-2:]])
    assert "half a line" in site.attempt("ingest", site.log).stderr
    assert site.sql("SELECT dst_ip, dst_port, label FROM alerts ORDER BY id") == expected


def test_a_user_who_may_not_change_alerts_stores_both(as_role):  # noqa: F811
    sensor = as_role("sensor")
    sensor.ingest([WHOLE[:-2]])
    sensor.append([WHOLE[-2:]])
    assert "may not change" in sensor.attempt("ingest", sensor.log).stderr
    assert sensor.column("SELECT dst_port FROM alerts ORDER BY id") == [44, 445]
