"""Real sensors' output, and other parsers' test cases."""

import gzip
import json
import re
from datetime import UTC, datetime
from functools import cache

import polars as pl
import pytest

from alertsieve.formats.values.addresses import protocol_name
from tests.support.data import DATA, needs_data
from tests.support.parsing import read

pytestmark = needs_data

SENSORS = DATA / "sensors"
# For each run: its number of alerts, and the log that the others are compared with.
RUNS = {
    "darpa98-snort2": (509, "alert_full.txt"),
    "darpa98-snort3": (329, "alert_json-allfields-y.txt"),
    "darpa98-suricata": (290, "eve-alerts-payload.json"),
    "mixed-snort2": (390, "alert_full.txt"),
    "mixed-snort3": (339, "alert_json-allfields-y.txt"),
    "mixed-suricata": (296, "eve-alerts-payload.json"),
}
DATED = {"snort2": "alert_fast-y-U.txt", "snort3": "alert_fast-y-U.txt", "suricata": "eve.json"}


def logs(*patterns):
    paths = sorted(path for pattern in patterns for path in DATA.glob(pattern) if path.is_file())
    return [
        pytest.param(path, id=f"{path.parent.name}/{path.name}")
        for path in paths
        if path.suffix not in (".fields", ".map") and path.name != "LICENSE"
    ]


def content(path):
    return gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()


@cache
def result_of(path):
    fields = path.with_suffix(".fields")
    zone = "America/New_York" if path.parent.name == "mixed-suricata" else "UTC"
    return read(
        content(path),
        # Snort keeps the offset that it started with.
        timezone="-05:00" if "newyork" in path.name else zone,
        year=1998 if path.parent.name.startswith("darpa98") else None,
        columns=tuple(fields.read_text().split()) if fields.exists() else None,
        maps=DATA / "maps",
    )


def comparable(path):
    extra = pl.col("extra").str
    return result_of(path).alerts.with_columns(
        pl.col("classification").str.to_lowercase(),
        icmp_type=extra.json_path_match("$.icmp_type"),
        icmp_code=extra.json_path_match("$.icmp_code"),
    )


def excused(path, column, alerts, reference):
    """Where the sensor itself writes something else in this format, or nothing."""
    name, snort3 = path.name, path.parent.name.endswith("snort3")
    binary, absent = "unified2" in name, alerts[column].is_null()
    rule = reference["signature_key"].str
    not_ip = reference["src_ip"].is_null()
    fragment = reference["protocol"].is_in(["TCP", "UDP", "IP"]) & reference["src_port"].is_null()
    port_scan = rule.starts_with("122:")
    lacks_text = binary or name in ("alert_csv.txt", "alert_json.txt")
    excuses = [
        absent & (snort3 and name == "alert_full.txt") & (alerts["src_ip"].is_null()),
        absent & not_ip & ("syslog" in name),
        not_ip & ("syslog" in name and column == "signature_key"),
    ]
    match column:
        case "signature":
            # The maps word the preprocessors' messages differently, and lack some.
            excuses.append((reference["gid"] != 1) & lacks_text)
        case "classification" | "priority":
            excuses.append(absent & (lacks_text and not binary))
        case "protocol":
            excuses.append(reference["protocol"].is_in(["IP", "ARP", "MPLS"]) | port_scan)
            excuses.append(absent & ~reference["protocol"].is_in(["TCP", "UDP", "ICMP"]) & ("csv" in name))
        case "src_port" | "dst_port":
            excuses.append(fragment | port_scan)
        case "src_ip" | "dst_ip":
            excuses.append(reference[column].str.contains(":") & ("legacy" in name))
        case "length":
            # Snort 2's text has the length of a reassembled stream, and its spool the first packet's.
            stream = path.parent.name == "darpa98-snort2" and binary
            excuses += [absent, reference[column].is_null(), rule.contains("^(119|120):|^1:1122$") & stream]
        case "icmp_type" | "icmp_code":
            excuses += [absent, reference[column].is_null()]
    return (
        pl.select(pl.any_horizontal(excuse.alias(str(n)) for n, excuse in enumerate(excuses)))
        .to_series()
        .fill_null(False)
    )


@pytest.mark.parametrize("path", logs(*(f"sensors/{run}/*" for run in RUNS)))
def test_all_formats_of_a_run_agree(path):
    count, reference_name = RUNS[path.parent.name]
    alerts, reference = comparable(path), comparable(path.with_name(reference_name))
    assert (len(alerts), result_of(path).rejects) == (count, [])
    for column in set(alerts.columns) - {"time", "request", "extra", "event_key"}:
        differs = alerts[column].ne_missing(reference[column]) & ~excused(path, column, alerts, reference)
        assert alerts.filter(differs)[column].to_list() == [], column

    if "syslog" not in path.name:
        times = pl.from_epoch(alerts["time"], "us")
        dated = comparable(path.with_name(DATED[path.parent.name.partition("-")[2]]))
        expected = pl.from_epoch(dated["time"], "us")
        if "days" in result_of(path).state and path.parent.name.startswith("mixed"):
            times, expected = times.dt.strftime("%m-%d %T%.f"), expected.dt.strftime("%m-%d %T%.f")
        assert times.to_list() == expected.to_list()


def alerts_in(data):
    """Counted without the parser."""
    if not data.startswith(b"\0"):
        starts = rb"\[\*\*\] \[\d+:\d+:\d+\]"
        return len(re.findall(starts, data)) or len(data.splitlines())
    count = position = 0
    while position < len(data):
        count += data[position + 3] not in (2, 3, 110)
        position += 8 + int.from_bytes(data[position + 4 : position + 8])
    return count


@pytest.mark.parametrize(
    "path", logs("sensors/mixed-barnyard2/*", "sensors/variants-*/**/*", "field/**/*", "cef/*/cef.log")
)
def test_every_alert_is_read(path):
    data = content(path)
    result = read(data, cuts=range(0, len(data), 300_001))
    assert (len(result.alerts), result.rejects) == (alerts_in(data), [])


def test_only_a_packet_that_opens_a_spool_lacks_its_event():
    spool = result_of(max(SENSORS.glob("variants-snort2/rollover/snort.u2.*")))
    assert spool.attachments["row"].is_null().arg_true().to_list() == [0]


def test_barnyard2_names_the_same_rules_in_cef_and_fast():
    cef, fast = (
        result_of(SENSORS / "mixed-barnyard2" / name).alerts for name in ("alert_cef.txt", "alert_fast.txt")
    )
    assert set(cef.select("signature_key", "rev", "signature").rows()) <= set(
        fast.select("signature_key", "rev", "signature").rows()
    )


COLUMN_OF_KEY = {
    "src": "src_ip", "dst": "dst_ip", "spt": "src_port", "dpt": "dst_port", "cat": "classification",
}  # fmt: skip
HEADER = {
    "deviceVendor": "vendor", "deviceProduct": "product", "deviceVersion": "version",
    "deviceEventClassId": "class_id", "severity": "severity",
}  # fmt: skip


def values_of(row, expected):
    """Check the header, and give every value by its CEF key."""
    assert row["signature"] == expected["name"]
    assert {key: row["extra"][ours] for key, ours in HEADER.items()} == {
        key: expected.get(key) or "" for key in HEADER
    }
    columns = {key: str(row[column]) for key, column in COLUMN_OF_KEY.items() if row[column] is not None}
    return {**row["extra"], **columns}


def test_cef_parser_cases():
    cases = [json.loads(path.read_text()) for path in sorted(DATA.glob("cef/cef-parser/messages/*.json"))]
    rows = read("\n".join(case["input"] for case in cases).encode(), year=2017).rows()
    for row, case in zip(rows, cases, strict=True):
        expected = case["expected"]
        values, pairs = values_of(row, expected), dict(expected["extensions"])
        if moment := pairs.pop("rt", None) or expected.get("timestamp"):
            assert (
                row["time"] == pl.from_epoch(pl.Series([int(moment)]), "ms").dt.strftime("%FT%T%.6f").item()
            )
        for key, value in pairs.items():
            if not key.endswith("Label"):
                assert values[pairs.get(f"{key}Label", key)] == value


GRAYLOG_OWN = {"level", "facility", "deviceAddress"}


@pytest.mark.parametrize("path", logs("cef/graylog/fixtures/*.json"))
def test_graylog_cases(path):
    case = json.loads(re.sub(r"(?m)^\s*//.*$", "", path.read_text()))
    [row] = read(case["testString"].encode()).rows()
    values = values_of(row, case)
    for key, value in case.get("extensions", {}).items():
        if key == "rt":
            assert datetime.fromisoformat(row["time"] + "Z") == moment_of(value)
        elif key == "policy_apply_date":  # Graylog respells dates; alertsieve keeps what was written.
            assert moment_of(values[key] + " GMT+00:00") == moment_of(value)
        elif key == "proto":
            assert row["protocol"] == protocol_name(value)
        elif key not in GRAYLOG_OWN:
            assert type(value)(values[key]) == value


def moment_of(value):
    if str(value).isdecimal():
        return datetime.fromtimestamp(int(value) / 1000, UTC)
    if "GMT" in value:
        return datetime.strptime(value, "%b %d %Y %H:%M:%S GMT%z")
    return datetime.fromisoformat(value)
