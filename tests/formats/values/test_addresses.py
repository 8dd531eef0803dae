import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from alertsieve.formats.values.addresses import canonical_address, canonical_addresses

CASES = {
    "192.0.2.7": "192.0.2.7",
    "192.000.002.010": "192.0.2.10",
    "2001:0DB8:0000:0000:0001:0000:0000:0000": "2001:db8:0:0:1::",
    "::ffff:192.0.2.7": "192.0.2.7",
    "::0.1.0.2": "::1:2",
    "192.0.2.256": None,
    "192.0.2": None,
    "192.0.2.٣": None,
    "host\0": None,
    "": None,
}


@pytest.mark.parametrize(("text", "expected"), CASES.items())
def test_one_address(text, expected):
    assert canonical_address(text) == expected


def test_a_column():
    assert canonical_addresses(pl.Series([*CASES, None] * 20)).to_list() == [*CASES.values(), None] * 20


@settings(max_examples=100, derandomize=True, deadline=None, database=None)
@given(st.ip_addresses(v=6).filter(lambda address: not address.ipv4_mapped))
def test_ipv6_is_spelled_as_the_standard_library_does(address):
    assert canonical_address(address.exploded) == str(address)
