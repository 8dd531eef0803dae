"""Chosen columns, header rows, and CSV that a spreadsheet has saved."""

import csv
import io

import pytest

from tests.support.parsing import read

COLUMNS = ("timestamp", "sig_id", "msg", "src", "srcport")
ROWS = [
    ["04/05/09-09:00:00.000001", "7", 'TEST a, "b"; c|d', "192.0.2.7", "80"],
    ["04/05/09-09:00:01.000001", "8", "TEST plain", "192.0.2.8", ""],
]


def saved(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue().encode()


def check(result):
    assert result.rejects == []
    assert [
        (row["time"][:10], row["signature_key"], row["signature"], row["src_port"]) for row in result.rows()
    ] == [
        ("2009-04-05", "1:7", ROWS[0][2], 80),
        ("2009-04-05", "1:8", ROWS[1][2], None),
    ]


@pytest.mark.parametrize("delimiter", ",;|\t")
@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_any_separator_and_quoting(delimiter, quoting):
    check(read(saved(ROWS, delimiter=delimiter, quoting=quoting), columns=COLUMNS))


def test_a_header_row_names_the_columns_and_is_remembered():
    log = saved([[name.upper() for name in COLUMNS], ROWS[0], COLUMNS, ROWS[1]])
    result = read(log, cuts=range(0, len(log), 20))
    check(result)
    assert result.skipped == 2


def test_a_header_row_in_other_words_is_skipped():
    check(read(saved([["Time", "Rule no.", "Message", "Source IPv4", "Port"], *ROWS]), columns=COLUMNS))


def test_columns_can_be_pasted_and_skipped():
    check(read(saved([["x", *row] for row in ROWS]), columns=("- timestamp sig_id, msg src srcport",)))


def test_a_wrong_count_is_explained():
    [reject] = read(saved([ROWS[0][:-1]]), columns=COLUMNS).rejects
    assert reject.cause == "4 columns where 5 are named"


def test_snort3_escapes_nothing():
    line = b'1000000000, "a "b", c\\\\d", Some class, "R0VUIC94IEhUVFAvMS4w", 1:7:1\n'
    result = read(line, columns=("seconds", "msg", "class", "b64_data", "rule"))
    assert result.alerts.select("signature", "classification", "request").row(0) == (
        'a "b", c\\\\d',
        "Some class",
        "/x",
    )
    assert result.attachments.select("row", "kind", "data").rows() == [(0, "payload", b"GET /x HTTP/1.0")]
