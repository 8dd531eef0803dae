"""Small sites whose noise has been labelled false, for tests of patterns."""

import json
from datetime import timedelta

from tests.support.site import START, line

HOUR, DAY = 3600, 86400
SERVER = "10.0.0.2"
BY_PATTERN, SHOWN = ("suppress", "pattern"), ("review", "no-model")


def knock(second, host, **fields):
    """An alert from the outside host of this number, each in a network of its own."""
    return line(second, **{"src": f"198.18.{host}.7", "dst": SERVER} | fields)


def eve(second, src, dst, sid=1000, port=80, host=None, url="/", message="Probe", severity=3):
    record = {
        "timestamp": f"{START + timedelta(seconds=second):%Y-%m-%dT%H:%M:%S.%f}+0000",
        "event_type": "alert",
        "src_ip": src,
        "src_port": 40000,
        "dest_ip": dst,
        "dest_port": port,
        "proto": "TCP",
        "alert": {"signature_id": sid, "signature": message, "severity": severity},
        **({"http": {"hostname": host, "url": url}} if host else {}),
    }
    return json.dumps(record) + "\n"


def logged(second, host, name="cron"):
    """An alert from a host's own log, which has no source."""
    return f"CEF:0|a|b|1|{name}|{name}|3|rt={int(START.timestamp() + second) * 1000} dst={host}\n"


def teach(site, lines):
    """Store alerts, and label them false."""
    site.ingest(lines)
    return site.label_newest([None] * len(lines))


def teach_scanners(site, count=3, **fields):
    return teach(site, [knock(host * 60, host, **fields) for host in range(count)])


def teach_browsing(site):
    """Three inside networks' hosts, each to a few outside peers."""
    teach(site, [line(at * 600, src=f"10.1.{at % 3}.5", dst=f"198.18.{at}.9") for at in range(9)])


def newest(site):
    return site.column("SELECT max(id) FROM alerts")[0]


def why(site, alert_id=None):
    return " ".join(site.json("explain", alert_id or newest(site))["why"])


def released(site):
    return site.column("SELECT id FROM alerts WHERE released ORDER BY id")
