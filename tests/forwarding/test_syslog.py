import re
import shutil
import signal
import socket
import ssl
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext, suppress
from pathlib import Path

import pytest
import trustme

from alertsieve.config.outputs import Output
from alertsieve.forwarding.sinks.syslog import SETTLE_SECONDS, StreamSink
from tests.forwarding.harness import eventually, forwarding, ids
from tests.support.hostile import hostile_log
from tests.support.postgres import free_port
from tests.support.site import steady

RSYSLOGD = shutil.which("rsyslogd") or shutil.which("/usr/sbin/rsyslogd")
needs_rsyslog = pytest.mark.skipif(RSYSLOGD is None, reason="rsyslogd is not installed")


class Rsyslog:
    """A real rsyslog on loopback, which writes each message's text to `out`."""

    def __init__(self, folder, scheme, template="bare"):
        self.folder, self.out, self.port = folder, folder / "received", free_port()
        self.url, self.settings, tls = f"{scheme}://127.0.0.1:{self.port}", {}, ""
        if scheme == "tls":
            if not any(Path("/usr").glob("lib*/**/rsyslog/lmnsd_gtls.so")):
                pytest.skip("rsyslog's GnuTLS driver is not installed")
            authority = trustme.CA()
            authority.cert_pem.write_to_path(ca_file := folder / "ca.pem")
            authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(
                pem := folder / "own.pem"
            )
            self.settings = {"ca_file": str(ca_file)}
            tls = (
                f'defaultNetstreamDriver="gtls" defaultNetstreamDriverCAFile="{ca_file}" '
                f'defaultNetstreamDriverCertFile="{pem}" defaultNetstreamDriverKeyFile="{pem}"'
            )
        module = "imudp" if scheme == "udp" else "imtcp"
        mode = 'StreamDriver.Mode="1" StreamDriver.AuthMode="anon"' if tls else ""
        (folder / "rsyslog.conf").write_text(f"""
            global(workDirectory="{folder}" {tls})
            module(load="{module}" {mode})
            input(type="{module}" address="127.0.0.1" port="{self.port}")
            template(name="bare" type="string" string="%msg%\\n")
            if $app-name == "alertsieve" then
                action(type="omfile" file="{self.out}" template="{template}")""")

    def start(self):
        command = [RSYSLOGD, "-n", "-f", self.folder / "rsyslog.conf", "-i", self.folder / "rsyslog.pid"]
        self.process = subprocess.Popen(command)

    def stop(self, number=signal.SIGTERM):
        self.process.send_signal(number)
        self.process.wait(60)


@pytest.fixture
def rsyslog(request, tmp_path):
    receiver = Rsyslog(tmp_path, request.param)
    receiver.start()
    yield receiver
    with suppress(ProcessLookupError):
        receiver.stop(signal.SIGKILL)


@needs_rsyslog
@pytest.mark.parametrize("rsyslog", ["tcp", "tls"], indirect=True)
def test_nothing_is_missing_when_rsyslog_stops_and_starts(sqlite_site, rsyslog):
    site = sqlite_site
    with forwarding(site, rsyslog.url, **rsyslog.settings) as forwarder:
        site.ingest(steady(300))
        eventually(lambda: ids(rsyslog.out))
        rsyslog.stop()
        site.ingest(steady(300, 20_000))
        eventually(lambda: forwarder.problem)
        rsyslog.start()
        forwarder.drain()

        # Frozen, it leaves what is sent in the kernel's buffers, which its death then throws away.
        eventually(lambda: 600 in ids(rsyslog.out))
        rsyslog.process.send_signal(signal.SIGSTOP)
        site.ingest(steady(50, 40_000))
        forwarder.join(1)
        rsyslog.stop(signal.SIGKILL)
        rsyslog.start()
        forwarder.drain()
    rsyslog.stop()
    assert set(ids(rsyslog.out)) == set(range(1, 651))


@needs_rsyslog
@pytest.mark.parametrize("rsyslog", ["udp", "tcp"], indirect=True)
def test_hostile_text_arrives_as_it_was_sent(sqlite_site, rsyslog):
    sqlite_site.ingest(hostile_log())
    with forwarding(sqlite_site, rsyslog.url, format="cef", backfill=True) as forwarder:
        forwarder.drain()
    rsyslog.stop()
    unmarked = re.sub(r"\|forwardedBy=[0-9a-f]{32} ", "|", rsyslog.out.read_text())
    assert set(unmarked.splitlines()) == set(sqlite_site.run("export", "--format", "cef").splitlines())


@needs_rsyslog
@pytest.mark.parametrize("rsyslog", ["tls"], indirect=True)
def test_an_unknown_certificate_is_refused(sqlite_site, rsyslog):
    sqlite_site.ingest(steady(1))
    with forwarding(sqlite_site, rsyslog.url, backfill=True) as forwarder:
        eventually(lambda: "CERTIFICATE_VERIFY_FAILED" in (forwarder.problem or ""))
        assert forwarder.waiting() == 1


def test_a_receiver_that_reads_and_then_dies_confirms_nothing():
    with socket.create_server(("127.0.0.1", 0)) as server:
        to = f"tcp://127.0.0.1:{server.getsockname()[1]}"
        sink = StreamSink(Output(name="siem", to=to, framing="octet-count", facility=4))
        sink.send([("escalate", b"text")])
        with server.accept()[0] as link:
            size, message = link.recv(4096).split(b" ", 1)
        with pytest.raises(ConnectionError):
            sink.confirm()
        sink.close()
    assert int(size) == len(message)
    assert message.startswith(b"<34>1 ")
    assert message.endswith(b" alertsieve - - - text")


@pytest.mark.parametrize("reads", [True, False])
def test_a_tls_receiver_that_hangs_up_confirms_only_if_it_has_read(tmp_path, reads):
    authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    authority.cert_pem.write_to_path(ca_file := str(tmp_path / "ca.pem"))

    def receive():
        with context.wrap_socket(server.accept()[0], server_side=True) as link:
            while reads and link.recv(4096):
                pass
            time.sleep(0 if reads else 2 * SETTLE_SECONDS)

    with socket.create_server(("127.0.0.1", 0)) as server, ThreadPoolExecutor(1) as pool:
        pool.submit(receive)
        sink = StreamSink(
            Output(name="siem", to=f"tls://127.0.0.1:{server.getsockname()[1]}", ca_file=ca_file)
        )
        sink.send([("review", b"text")])
        with nullcontext() if reads else pytest.raises(OSError, match=r"."):
            sink.confirm()
        sink.close()
