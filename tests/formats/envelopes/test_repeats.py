"""Messages that a syslog daemon has folded. Each log is read whole, and with a restart after every line."""

import json
from itertools import accumulate

import pytest

from tests.support.parsing import fast_line, read

SYSLOG = "[1:7:1] TEST [Priority: 1] {TCP} 192.0.2.7:1 -> 192.0.2.8:2"
EVE = '{"timestamp":"2021-03-14T09:00:00.000000+0000","event_type":"alert","alert":{"signature_id":7}%s}'
CEF = "CEF:0|a|b|1|1:7|TEST|5|src=192.0.2.7"
MESSAGES = {
    "syslog": SYSLOG,
    "fast": fast_line(sid=7).decode().strip(),
    "eve": EVE % "",
    "cef": CEF,
    "json": '{"seconds":1615712400,"rule":"1:7:1"}',
    "csv": "03/14-09:00:00.000000, 1, TCP, raw, 60, C2S, 192.0.2.7:1, 192.0.2.8:2, 1:7:1, allow",
}


def logged(*lines):
    data = [f"Mar 14 09:00:{second:02} {text}\n".encode() for second, text in enumerate(lines)]
    whole, parts = read(b"".join(data)), read(b"".join(data), accumulate(map(len, data)))
    assert (parts.rows(), parts.skipped) == (whole.rows(), whole.skipped)
    return whole


@pytest.mark.parametrize("message", MESSAGES.values(), ids=MESSAGES)
@pytest.mark.parametrize(
    "fold",
    [
        "gate snort[4]: message repeated 500 times: [ {}]",
        "gate last message repeated 500 times",
        "gate syslogd: last message repeated 500 times",
    ],
)
def test_a_fold_is_the_same_alert_with_a_count(message, fold):
    first, second = logged(f"gate snort[4]: {message}", fold.format(message)).rows()
    assert (first["repeats"], second["repeats"]) == (None, 500)
    assert second["extra"] == {**(first["extra"] or {}), "repeated": 500}
    assert (second["signature_key"], second["src_ip"]) == ("1:7", first["src_ip"])


def test_the_last_message_is_the_last_of_that_host():
    result = logged(
        "late last message repeated 2 times",
        f"gate snort[4]: {SYSLOG}",
        "mail cron[5]: tick",
        "gate last message repeated 3 times",
        "mail last message repeated 4 times",
        "gate last message repeated 5 times",
        "gate cron[5]: tick",
        "gate last message repeated 6 times",
    )
    assert [(row["time"][17:19], row["repeats"]) for row in result.rows()] == [
        ("01", None),
        ("03", 3),
        ("05", 5),
    ]
    assert (result.skipped, result.rejects) == (5, [])


def test_a_log_may_name_no_hosts():
    assert logged(f"snort[4]: {SYSLOG}", "last message repeated 3 times").rows()[1]["repeats"] == 3


def test_a_quotation_that_rsyslog_cut_is_completed_from_the_line_before():
    message = EVE % f',"note":"{"x" * 900}"'
    fold = f"gate suricata[4]: message repeated 9 times: [{f' {message}'[:800]}]"
    second = logged(f"gate suricata[4]: {message}", fold).rows()[1]
    assert (second["repeats"], second["extra"]["note"]) == (9, "x" * 900)


def test_words_inside_an_alert_fold_nothing():
    [row] = logged(f"gate app: {CEF} msg=last message repeated 9 times: [ x]").rows()
    assert row["repeats"] is None


@pytest.mark.parametrize(
    ("count", "repeats"),
    [("40", 40), ("1", None), ("0", None), ("-3", None), ("x", None), ("9" * 15, 2**31 - 1)],
)
def test_cef_counts_its_own_repeats(count, repeats):
    [row] = logged(f"gate app: {CEF} cnt={count}").rows()
    assert (row["repeats"], row["extra"]["cnt"]) == (repeats, count)


def test_both_counts_multiply():
    assert logged(f"gate app: message repeated 3 times: [ {CEF} cnt=4]").rows()[0]["repeats"] == 12


def test_the_state_stays_small_with_many_hosts():
    log = "".join(f"Mar 14 09:00:00 host{number} snort: {SYSLOG}\n" for number in range(1500))
    assert len(json.dumps(read(log.encode()).state)) < 20_000
