"""The HTTP server for /metrics and /health."""

import socket
import socketserver
import threading
from collections.abc import Callable
from contextlib import suppress
from http import HTTPStatus

from prometheus_client import CollectorRegistry, MetricsHandler

from alertsieve.config.settings import Metrics
from alertsieve.errors import UserError
from alertsieve.text import plain


class Endpoint(socketserver.ThreadingTCPServer):
    allow_reuse_address = True
    daemon_threads = True

    def __init__(
        self, settings: Metrics, metrics: CollectorRegistry, trouble: Callable[[], str | None]
    ) -> None:
        self.trouble = trouble
        self.address_family = socket.AF_INET6 if ":" in settings.address else socket.AF_INET
        try:
            super().__init__((settings.address, settings.port), _Handler.factory(metrics))
        except (OSError, TypeError) as error:
            raise UserError(
                f"cannot serve metrics on {settings.address} port {settings.port} ({error}): change [metrics]"
            ) from error
        threading.Thread(target=self.serve_forever, name="metrics", daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _Handler(MetricsHandler):
    server: Endpoint
    timeout = 10

    def do_GET(self) -> None:  # noqa: N802
        with suppress(ConnectionError):
            match self.path.partition("?")[0]:
                case "/metrics":
                    super().do_GET()
                case "/health":
                    trouble = self.server.trouble()
                    self._answer(
                        HTTPStatus.SERVICE_UNAVAILABLE if trouble else HTTPStatus.OK, trouble or "ok"
                    )
                case _:
                    self._answer(HTTPStatus.NOT_FOUND, "there are /metrics and /health")

    def _answer(self, status: HTTPStatus, text: str) -> None:
        self.send_response(status)
        self.send_header("Content-Type", "text/plain; charset=utf-8")
        self.end_headers()
        self.wfile.write(f"{plain(text)}\n".encode())
