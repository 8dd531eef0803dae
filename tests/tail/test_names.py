import pytest

from alertsieve.tail.discovery import names


@pytest.mark.parametrize(
    ("name", "base"),
    [
        ("alert", "alert"),
        ("alert.1", "alert"),
        ("alert.12.gz", "alert"),
        ("alert.gz", "alert"),
        ("alert-20270101.gz", "alert"),
        ("alert-2027010113", "alert"),
        ("eve.json-20270101-1798761600", "eve.json"),
        ("fast.log.2027-01-01", "fast.log"),
        ("snort.u2", "snort.u2"),
        ("snort.u2.1798881474", "snort.u2"),
        ("snort.u2.2027010113", "snort.u2"),
        ("1_unified2.log.1798881474", "1_unified2.log"),
        ("eve.2.json", "eve.2.json"),
        ("sensor-2", "sensor-2"),
        ("alert-20279999", "alert-20279999"),
        ("eve.json.2027_0102_1200", "eve.json"),
        ("eve.1.json.gz", "eve.json"),
        ("eve.1.json.2.gz", "eve.1.json"),
        ("eve-20270102.json.gz", "eve.json"),
        ("eve-2027-01-02-13:00.json.1", "eve.json"),
        ("eve-2027-01-02-13:00.12.json", "eve.12.json"),
        ("eve-2027-01-02.12.json", "eve.12.json"),
        ("2027/01/02/12_alert_json.txt", "12_alert_json.txt"),
        ("2027-01-02.json", "DATE.json"),
        ("alert-10.0.0.1", "alert-10.0.0.1"),
        ("alert-10.0.0.1.2.gz", "alert-10.0.0.1"),
        ("10.20.11.12.log.gz", "10.20.11.12.log"),
        ("2027-01-02-10.0.0.1.log", "10.0.0.1.log"),
        ("2001:db8::10:20.log", "2001:db8::10:20.log"),
        ("suricata_em012345/eve.json", "suricata_em012345/eve.json"),
    ],
)
def test_base_name(name, base):
    assert names.split(name).base == base


def test_age():
    oldest_first = ["a.999999999", "a-20270101", "a.10.gz", "a.2", "a.2.gz", "a.1", "a.0", "a.gz", "a"]
    assert sorted(set(oldest_first), key=lambda name: names.split(name).age) == oldest_first
