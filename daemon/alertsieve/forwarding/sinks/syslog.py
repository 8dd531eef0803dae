"""Syslog in the form of RFC 5424, over UDP, TCP or TLS."""

import socket
import ssl
import time
from abc import abstractmethod
from collections.abc import Iterator, Sequence
from contextlib import suppress

from alertsieve import times
from alertsieve.forwarding.sinks.base import TIMEOUT_SECONDS, Message, Sink, tls_context

LOCAL0 = 16
# A receiver that lives this long after a message has had time to write it.
SETTLE_SECONDS = 0.5
LARGEST_DATAGRAM = 65_000
# UDP has no flow control: faster than this, a burst overflows the receiver's buffer.
DATAGRAMS_A_SECOND = 5000

_SEVERITIES = {"escalate": 2, "review": 4, "suppress": 6}


class _Syslog(Sink):
    lingers = 2.0
    _socket: socket.socket | None = None
    _last_sent = 0.0

    def send(self, messages: Sequence[Message]) -> None:
        self._socket = self._socket or self._connect()
        self._transmit(self._socket, self._with_headers(messages))
        self._last_sent = time.monotonic()

    def confirm(self) -> None:
        if self._socket is None:
            return
        with suppress(TimeoutError):
            while True:
                self._socket.settimeout(max(self._last_sent + SETTLE_SECONDS - time.monotonic(), 0.001))
                if not self._socket.recv(4096):
                    raise ConnectionError("the receiver closed the connection")
        self._socket.settimeout(TIMEOUT_SECONDS)
        self._finish(self._socket)
        self.close()

    def close(self) -> None:
        if self._socket is not None:
            self._socket.close()
            self._socket = None

    def _with_headers(self, messages: Sequence[Message]) -> Iterator[bytes]:
        facility = LOCAL0 if self.output.facility is None else self.output.facility
        rest = f"1 {times.iso(times.now())} {socket.gethostname()} alertsieve - - - ".encode()
        return (b"<%d>%b%b" % (facility * 8 + _SEVERITIES[verdict], rest, line) for verdict, line in messages)

    @abstractmethod
    def _connect(self) -> socket.socket: ...

    @abstractmethod
    def _transmit(self, link: socket.socket, messages: Iterator[bytes]) -> None: ...

    def _finish(self, link: socket.socket) -> None:
        """Get what proof of delivery there is."""


class DatagramSink(_Syslog):
    def _connect(self) -> socket.socket:
        family, kind, protocol, _, address = socket.getaddrinfo(*self.output.address, type=socket.SOCK_DGRAM)[
            0
        ]
        link = socket.socket(family, kind, protocol)
        try:
            # Connected, so that a closed port is reported.
            link.connect(address)
        except OSError:
            link.close()
            raise
        return link

    def _transmit(self, link: socket.socket, messages: Iterator[bytes]) -> None:
        for number, message in enumerate(messages, 1):
            link.send(message[:LARGEST_DATAGRAM])
            if number % 25 == 0:
                time.sleep(25 / DATAGRAMS_A_SECOND)


class StreamSink(_Syslog):
    def _connect(self) -> socket.socket:
        context = tls_context(self.output) if self.output.scheme == "tls" else None
        link = socket.create_connection(self.output.address, TIMEOUT_SECONDS)
        return context.wrap_socket(link, server_hostname=self.output.address[0]) if context else link

    def _transmit(self, link: socket.socket, messages: Iterator[bytes]) -> None:
        # RFC 5425 requires counting over TLS.
        counted = (self.output.framing or self.output.scheme) in {"octet-count", "tls"}
        link.sendall(b"".join(b"%d %b" % (len(text), text) if counted else text + b"\n" for text in messages))

    def _finish(self, link: socket.socket) -> None:
        """Syslog acknowledges nothing, and a write succeeds as soon as it is in a buffer. But a receiver
        answers our closing with its own only once it has read everything; if it stops first, it resets."""
        if isinstance(link, ssl.SSLSocket):
            try:
                link.unwrap()
            except ssl.SSLEOFError:
                # Some receivers close without TLS's farewell. After a reset, which looks alike, this raises.
                link.getpeername()
            return
        link.shutdown(socket.SHUT_WR)
        while link.recv(4096):
            pass
