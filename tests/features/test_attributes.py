import numpy as np
import polars as pl

from alertsieve.alerts import ALERT_SCHEMA
from alertsieve.features.attributes import ATTRIBUTE_NAMES, attributes


def values(*alerts):
    return attributes(pl.DataFrame(list(alerts), schema=ALERT_SCHEMA))


def test_a_whole_alert():
    alert = {"signature_key": "1:9", "sid": 9, "rev": 2, "src_ip": "10.0.0.255", "dst_ip": "10.0.1.0"}
    alert |= {"src_port": 5, "dst_port": 80, "length": 60, "protocol": "TCP"}
    assert values(alert).tolist() == [[9, 2, 167_772_415, 167_772_416, 5, 80, 60, 10]]


def test_a_rule_without_a_sid_hashes_the_same_everywhere():
    row = values({"signature_key": "123456789"})[0]
    # The check value of CRC-32.
    assert row[0] == 0xCBF43926 % 2**22
    assert np.isnan(row[1:-1]).all()
    assert row[-1] == 0


def test_ipv6_lies_above_ipv4_whatever_the_batch():
    alerts = [
        {"signature_key": "r", "src_ip": ip} for ip in ("255.255.255.255", "2001:db8::1", "::ffff:1.2.3.4")
    ]
    column = values(*alerts)[:, ATTRIBUTE_NAMES.index("src_ip")]
    assert column[0] < min(column[1:])
    assert column[1] != column[2]
    np.testing.assert_array_equal(values(alerts[1])[0], values(*alerts)[1])


def test_no_alerts():
    assert values().shape == (0, 8)
