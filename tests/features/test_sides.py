import polars as pl
import pytest

from alertsieve.features.sides import Networks, Side, infer
from tests.support.site import line, steady

VISITORS = [f"{20 + number}.{number}.3.4" for number in range(12)]


def pairs(*rows):
    return pl.DataFrame(rows, {"src_ip": pl.String, "dst_ip": pl.String}, orient="row")


def test_networks_may_overlap_and_include_both_their_ends():
    home = Networks(["10.0.0.0/8", "10.1.0.0/16", "192.0.2.7/32", "2001:db8::/32"])
    inside = ["10.0.0.0", "10.1.255.255", "10.2.0.0", "10.255.255.255", "192.0.2.7", "2001:db8:ffff::1"]
    outside = ["9.255.255.255", "11.0.0.0", "192.0.2.6", "192.0.2.8", "2001:db9::", "::a00:1"]
    sides = home.sides(pl.Series([*inside, *outside, None])).to_list()
    assert sides == [Side.INSIDE] * 6 + [Side.OUTSIDE] * 6 + [Side.NONE]


@pytest.mark.parametrize(
    ("seen", "home"),
    [
        pytest.param([(each, "192.0.2.7") for each in VISITORS], ("192.0.2.7",), id="one server"),
        pytest.param([("192.0.2.7", each) for each in VISITORS], ("192.0.2.7",), id="behind NAT"),
        pytest.param(
            [(each, f"192.0.2.{at % 4}") for at, each in enumerate(VISITORS)],
            ("192.0.2.0/24",),
            id="a network",
        ),
        pytest.param(
            [(f"2001:{at:x}::1", f"2001:db8::{at % 4 + 1}") for at in range(1, 13)],
            ("2001:db8::/64",),
            id="IPv6",
        ),
        pytest.param([("192.0.2.7", f"198.51.{at}.1") for at in range(200)], (), id="a scanner"),
        pytest.param([(f"10.{at}.0.1", "192.0.2.53") for at in range(200)], (), id="a public resolver"),
        pytest.param([(None, "192.0.2.7"), (None, None)], (), id="absent ends"),
        pytest.param([], (), id="no alerts"),
    ],
)
def test_a_public_host_is_inside_if_its_peers_come_from_all_over(seen, home):
    assert infer(pairs(*seen)) == home


def test_a_scanner_of_many_home_networks_is_not_one_of_them():
    own = [f"{100 + number}.0.0.1" for number in range(11)]
    seen = [(f"{20 + at}.{number}.0.1", host) for number, host in enumerate(own) for at in range(12)]
    assert set(infer(pairs(*seen, *(("192.0.2.7", host) for host in own)))) == set(own)


def set_home(site, value):
    site.config.write_text(f"home_networks = {value}\n{site.config.read_text()}")


def test_status_says_what_is_inside(site):
    site.ingest([line(at, src=each, dst="192.0.2.7") for at, each in enumerate(VISITORS)])
    assert "the private ranges, and by the alerts 192.0.2.7" in site.run("status")
    set_home(site, '["198.51.100.0/24"]')
    assert site.json("status")["home"] == {
        "networks": ["198.51.100.0/24"],
        "configured": True,
        "inferred": [],
    }


@pytest.mark.parametrize(
    "value",
    [
        '["10.0.0.0/8", "2001:DB8::1"]',
        '"[10.0.0.0/8,2001:db8::1]"',
        '"10.1.2.3/255.0.0.0; 2001:db8::1"',
        '[" 10.0.0.0/8\u00a0", "\u200b2001:db8::1/128"]',
    ],
)
def test_home_networks_are_read_as_people_write_them(sqlite_site, value):
    sqlite_site.ingest(steady(1))
    set_home(sqlite_site, value)
    assert sqlite_site.json("status")["home"]["networks"] == ["10.0.0.0/8", "2001:db8::1/128"]


@pytest.mark.parametrize("value", ['"any"', '["$HOME_NET"]', '["!10.0.0.0/8"]', '["10.0.0.0/33"]', "[]"])
def test_what_is_no_network_is_refused(sqlite_site, value):
    set_home(sqlite_site, value)
    assert "`home_networks`" in sqlite_site.fails("queue")
