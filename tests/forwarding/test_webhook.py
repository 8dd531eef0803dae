import json
import ssl
import threading
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import trustme

from tests.forwarding.harness import forwarding
from tests.support.hostile import SECRET
from tests.support.site import steady


class Receiver(BaseHTTPRequestHandler):
    """Gives its server's `answers` in turn, then takes up to two alerts a request."""

    def do_POST(self):
        lines = self.rfile.read(int(self.headers["Content-Length"])).splitlines()
        status = self.server.answers.pop(0) if self.server.answers else 413 if len(lines) > 2 else 204
        if status is None:
            self.wfile.write(f"no HTTP at {self.path}\r\n".encode())
            return
        if status == 204:
            self.server.ids += [json.loads(text)["alertsieve"]["id"] for text in lines]
        self.server.seen.add((self.path, self.headers["Authorization"], self.headers["X-Key"]))
        self.send_response(status, self.path)
        self.send_header("Location", "/elsewhere")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_a_webhook_gets_every_alert_and_the_log_no_secret(sqlite_site, tmp_path, logged, scheme):
    sqlite_site.ingest(steady(5))
    settings = {"backfill": True, "headers": {"X-Key": SECRET}}
    with HTTPServer(("127.0.0.1", 0), Receiver) as server:
        server.answers, server.ids, server.seen = [500, 302, None], [], set()
        if scheme == "https":
            authority, context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            authority.issue_cert("127.0.0.1").configure_cert(context)
            authority.cert_pem.write_to_path(settings.setdefault("ca_file", str(tmp_path / "ca.pem")))
            server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        path = f"/hook/{SECRET}?key={SECRET}"
        with forwarding(
            sqlite_site, f"{scheme}://me:{SECRET}%40@127.0.0.1:{server.server_port}{path}", **settings
        ) as forwarder:
            forwarder.drain()
        server.shutdown()
    assert server.ids == [1, 2, 3, 4, 5]
    assert server.seen == {(path, f"Basic {b64encode(f'me:{SECRET}@'.encode()).decode()}", SECRET)}
    assert "status 500" in logged.text
    assert SECRET not in logged.text + repr(forwarder.output)
