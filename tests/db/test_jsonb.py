"""`extra` must be readable as jsonb, whatever JSON a record held."""

import json

import pytest

from alertsieve import jsonb
from tests.released.conftest import ReleasedSite

AWKWARD = {
    "1e999999": "1e999999",
    "-1.5E-99999": "-1.5E-99999",
    "[ 1e5000 ]": ["1e5000"],
    "9" * 140_000: "9" * 140_000,
    "0." + "1" * 20_000: "0." + "1" * 20_000,
    r'"a\u0000\ud800b\uDC00"': "a\ufffd\ufffdb\ufffd",
    r'{"\ud800\ud83d\ude00":1}': {"\ufffd\U0001f600": 1},
}
PLAIN = ["1.5e10", "-0.5", str(2**64), r'"\\u0000 \ud83d\ude00 \"1e999, [{"', json.dumps([[1]] * 400)]
DEEP = "[" * 30_000 + "]" * 30_000
RECORDS = (
    '{"timestamp":"2026-03-14T00:00:00+0000","event_type":"alert","alert":{"signature_id":1},"x":%s}\n',
    '{"timestamp":"2026-03-14T00:00:00+0000","event_type":"alert","alert":{"signature_id":1,"x":%s}}\n',
    '{"seconds":1773446400,"rule":"1:1:1","x":%s}\n',
)


def values(site, count=100):
    extras = [row["extra"] for row in site.json("sql", f"SELECT extra FROM alerts ORDER BY id LIMIT {count}")]
    extras = [json.loads(extra) if isinstance(extra, str) else extra for extra in extras]
    return [extra.get("alert", extra)["x"] for extra in extras]


def check(found):
    assert found[:-1] == [*AWKWARD.values(), *map(json.loads, PLAIN)]
    assert json.dumps(found[-1]).replace('"', "") == DEEP


@pytest.mark.parametrize("record", RECORDS, ids=["eve", "eve's alert", "snort"])
def test_any_json_is_stored_so_that_it_can_be_selected(site, record):
    site.ingest([record % value for value in (*AWKWARD, *PLAIN, DEEP)])
    check(values(site))


def test_the_upgrade_cleans_what_a_release_stored(location, tmp_path):
    released = ReleasedSite(location, tmp_path)
    for at, value in enumerate(stored := (*AWKWARD, *PLAIN, DEEP), 1):
        released.directly(f"""UPDATE alert_rows SET extra = '{{"x":{value}}}' WHERE id = {at}""")
    check(values(released, len(stored)))


@pytest.mark.parametrize("value", PLAIN, ids=range(len(PLAIN)))
def test_sound_json_is_left_as_it_is(value):
    assert jsonb.cleaned(value) == value


def test_a_value_in_the_place_of_http_is_cleaned_too(site):
    site.ingest([RECORDS[0] % '1,"http":1e999999'])
    assert '"1e999999"' in str(site.column("SELECT CAST(extra AS text) FROM alerts")[0])
    assert values(site) == [1]
