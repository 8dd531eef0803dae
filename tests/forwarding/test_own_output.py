"""What a deployment forwards must not come back as new alerts, and nothing else may be mistaken for it."""

import json
import re

import pytest

from tests.forwarding.harness import eventually, forwarding
from tests.forwarding.test_syslog import Rsyslog, needs_rsyslog
from tests.support.site import Site, line

FOREIGN_CEF = "CEF:0|Acme|Wall|2|scan|Port scan|5|rt=1773446400000 src=192.0.2.1 dst=10.0.0.2"
ALERTS = {"eve": [line(0), line(1)], "cef": [line(0), f"{FOREIGN_CEF}\n"]}
FORMATS = pytest.mark.parametrize("form", ALERTS)


def outcome(site, path, *options):
    counts = json.loads(site.attempt("ingest", path, "--json", *options).stdout)
    return counts["stored"], counts["skipped"], counts["unreadable"]


def central(site):
    return Site(str(site.folder / "central.db"), site.folder)


def forwarded(site, form):
    site.ingest(ALERTS[form])
    with forwarding(site, out := site.folder / "out", format=form, backfill=True) as forwarder:
        forwarder.drain()
    return out


@FORMATS
def test_a_forwarded_file_is_read_only_by_another_deployment(site, form):
    out = forwarded(site, form)
    assert outcome(site, out, "--sensor", "under another name") == (0, 2, 0)
    with forwarding(other := central(site), site.folder / "onward"):
        assert outcome(other, out) == (2, 0, 0)


@FORMATS
def test_an_export_bears_no_mark(sqlite_site, form):
    forwarded(sqlite_site, form)
    sqlite_site.run("export", "--format", form, "-o", out := sqlite_site.folder / "exported")
    assert outcome(sqlite_site, out)[0] >= 1
    assert "forwarded" not in out.read_text()


@needs_rsyslog
@FORMATS
@pytest.mark.parametrize(
    "template", ["FileFormat", "TraditionalFileFormat", "SyslogProtocol23Format", "SysklogdFileFormat"]
)
def test_records_are_known_again_after_rsyslog(sqlite_site, tmp_path, form, template):
    sqlite_site.ingest(ALERTS[form])
    rsyslog = Rsyslog(tmp_path, "tcp", f"RSYSLOG_{template}")
    rsyslog.start()
    try:
        with forwarding(sqlite_site, rsyslog.url, format=form, backfill=True) as forwarder:
            forwarder.drain()
        eventually(lambda: rsyslog.out.exists() and rsyslog.out.read_text().count("\n") == 2)
    finally:
        rsyslog.stop()
    assert outcome(sqlite_site, rsyslog.out) == (0, 2, 0)
    assert outcome(central(sqlite_site), rsyslog.out) == (2, 0, 0)


@FORMATS
def test_a_record_that_syslog_cut_or_folded_is_still_known(sqlite_site, form):
    record = forwarded(sqlite_site, form).read_text().splitlines()[0]
    prefix = "Mar 14 09:00:00 edge alertsieve "
    (log := sqlite_site.folder / "messages").write_text(
        f"{prefix}{record[:160]}\n{prefix}message repeated 2 times: [{record}]\n"
    )
    assert outcome(sqlite_site, log) == (0, 2, 0)


@FORMATS
def test_quoting_a_marked_record_hides_no_alert(sqlite_site, form):
    record = forwarded(sqlite_site, form).read_text().splitlines()[0]
    mark = re.search("[0-9a-f]{32}", record)[0]
    event = {"timestamp": "2026-03-14T00:00:00+0000", "event_type": "alert", "alert": {"signature_id": 1}}
    attacks = [
        json.dumps({**event, "http": {"url": record, "forwarded_by": mark}}, separators=(",", ":")),
        f"{FOREIGN_CEF} request=/ forwardedBy={mark} {record}",
        f"Mar 14 09:00:00 gate waf: {FOREIGN_CEF} msg=Mar 14 09:00:00 edge alertsieve[1]: {record}",
        line(5).replace("Rule", record).strip(),
        record.replace(mark, "0" * 32),
    ]
    (log := sqlite_site.folder / "attacks").write_text("\n".join(attacks) + "\n")
    assert outcome(sqlite_site, log) == (len(attacks), 0, 0)


def test_the_daemons_log_is_passed_over_but_not_alerts_under_its_name(sqlite_site):
    messages = [f"/logs/{FOREIGN_CEF}: gone", "a.log: expected [**] [gid:sid:rev] MESSAGE", line(0).strip()]
    prefixes = ["Mar 14 09:00:00 edge alertsieve[7]:", "<28>1 2026-03-14T09:00:00Z edge alertsieve 7 - -"]
    sqlite_site.append(f"{prefix} {message}\n" for prefix in prefixes for message in messages)
    assert outcome(sqlite_site, sqlite_site.log) == (2, 4, 0)
