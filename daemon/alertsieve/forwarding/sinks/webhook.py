"""Posting lines over HTTP."""

from base64 import b64encode
from collections.abc import Sequence
from contextlib import closing
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from urllib.parse import unquote_to_bytes

from alertsieve.forwarding.sinks.base import TIMEOUT_SECONDS, Message, Sink, tls_context

DEFAULT_BATCH = 500


class WebhookSink(Sink):
    def send(self, messages: Sequence[Message]) -> None:
        size = self.output.batch or DEFAULT_BATCH
        for start in range(0, len(messages), size):
            self._deliver([line for _, line in messages[start : start + size]])

    def _deliver(self, lines: Sequence[bytes]) -> None:
        status = self._post(b"\n".join(lines) + b"\n")
        if status == HTTPStatus.REQUEST_ENTITY_TOO_LARGE and len(lines) > 1:
            self._deliver(lines[: len(lines) // 2])
            self._deliver(lines[len(lines) // 2 :])
        # A redirect is not followed: it would carry the headers to another host.
        elif not 200 <= status < 300:
            raise OSError(f"the receiver answered with HTTP status {status}")

    def _post(self, body: bytes) -> int:
        url, (host, port) = self.output.url, self.output.address
        if self.output.scheme == "https":
            link: HTTPConnection = HTTPSConnection(
                host, port, timeout=TIMEOUT_SECONDS, context=tls_context(self.output)
            )
        else:
            link = HTTPConnection(host, port, timeout=TIMEOUT_SECONDS)
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        with closing(link):
            try:
                link.request("POST", target, body, self._headers())
                return link.getresponse().status
            except HTTPException as error:
                # Its text quotes the answer, which may quote the request.
                raise OSError(f"the receiver gave no HTTP answer ({type(error).__name__})") from None

    def _headers(self) -> dict[str, str]:
        json = "application/json" if self.output.batch == 1 else "application/x-ndjson"
        headers = {
            "User-Agent": "alertsieve",
            "Content-Type": json if self.output.format == "eve" else "text/plain; charset=utf-8",
        }
        if (url := self.output.url).username is not None:
            login = unquote_to_bytes(f"{url.username}:{url.password or ''}")
            headers["Authorization"] = f"Basic {b64encode(login).decode()}"
        return headers | {name.title(): value for name, value in self.output.headers.items()}
