"""The sample files, where each record sits below what is expected of it."""

from random import Random

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alertsieve.formats.base import FORMAT_NAMES
from tests.support.damage import check_round
from tests.support.parsing import SAMPLE_OPTIONS, TEXT_FORMATS, is_alert, read, sample_alerts, samples

CASES = [
    pytest.param(expected, record, id=f"{name}-{number}")
    for name in TEXT_FORMATS
    for number, (expected, record) in enumerate(samples(name), 1)
]
EVERYTHING = b"".join(record for name in TEXT_FORMATS for _, record in samples(name))


@pytest.mark.parametrize(("expected", "record"), CASES)
def test_record_alone(expected, record):
    result = read(record, **SAMPLE_OPTIONS)
    if expected == "skipped":
        assert (len(result.alerts), result.rejects, result.skipped) == (0, [], 1)
    elif not is_alert(expected):
        [reject] = result.rejects
        assert expected["rejected"] in reject.cause
        assert (reject.offset, reject.data.strip(), len(result.alerts)) == (0, record.strip(), 0)
    else:
        assert (result.rejects, result.skipped) == ([], 0)
        [row] = result.rows()
        assert {key: row[key] for key in expected} == expected


def test_records_of_all_formats_in_one_file_read_as_they_do_alone():
    expected = [case.values[0] for case in CASES if is_alert(case.values[0])] * 12
    rows = read(EVERYTHING * 12, **SAMPLE_OPTIONS).rows()
    assert [{key: row[key] for key in keys} for row, keys in zip(rows, expected, strict=True)] == expected


@pytest.mark.parametrize("name", TEXT_FORMATS)
def test_format_is_detected_after_junk_and_can_be_named(name):
    record = sample_alerts(name)[0]
    detected = read(b"exported on Monday\n" + record, cuts=[19], **SAMPLE_OPTIONS)
    assert detected.state["format"] == name
    assert detected.alerts.equals(read(record, format=name, **SAMPLE_OPTIONS).alerts)


@pytest.mark.parametrize("name", TEXT_FORMATS)
@pytest.mark.parametrize(
    "resave",
    [
        pytest.param(lambda log: log.replace(b"\n", b"\r\n"), id="crlf"),
        pytest.param(lambda log: b"\xef\xbb\xbf" + log, id="bom"),
        pytest.param(lambda log: b"\n \n" + log + b"\n\n", id="blank lines"),
        pytest.param(lambda log: log.replace(b"\n", b"  \n"), id="trailing spaces"),
        pytest.param(lambda log: log.rstrip(), id="no last newline"),
    ],
)
def test_resaved_logs_read_the_same(name, resave):
    log = b"".join(sample_alerts(name))
    result = read(resave(log), **SAMPLE_OPTIONS)
    assert (result.rows(), result.rejects) == (read(log, **SAMPLE_OPTIONS).rows(), [])


@settings(max_examples=6, derandomize=True, deadline=None, database=None)
@given(st.lists(st.integers(0, len(EVERYTHING)), min_size=4, max_size=12))
def test_cuts_and_restarts_change_nothing(cuts):
    whole, in_pieces = read(EVERYTHING, **SAMPLE_OPTIONS), read(EVERYTHING, cuts, **SAMPLE_OPTIONS)
    assert in_pieces.rows() == whole.rows()
    assert in_pieces.attachments.equals(whole.attachments)
    assert (in_pieces.rejects, in_pieces.skipped) == (whole.rejects, whole.skipped)


@pytest.mark.parametrize("name", FORMAT_NAMES)
@pytest.mark.parametrize("seed", range(4))
def test_damaged_records_spare_their_neighbours(name, seed):
    check_round(name, Random(seed))
