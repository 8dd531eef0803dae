"""What the forwarder needs of a receiver."""

import ssl
from abc import ABC, abstractmethod
from collections.abc import Sequence

from alertsieve.config.outputs import Output

TIMEOUT_SECONDS = 30

# An alert's verdict, and its line without a line break.
Message = tuple[str, bytes]


class Sink(ABC):
    """A way to a receiver. Every failure is an OSError, whose text holds no secret."""

    # For how many seconds sending may go on before it is confirmed.
    lingers = 0.0

    def __init__(self, output: Output) -> None:
        self.output = output

    @abstractmethod
    def send(self, messages: Sequence[Message]) -> None: ...

    def confirm(self) -> None:  # noqa: B027
        """Return only if the receiver has everything that was sent."""

    def close(self) -> None:  # noqa: B027
        """Let go of the receiver. The next `send` finds it again."""


def tls_context(output: Output) -> ssl.SSLContext:
    """An output's TLS settings, which always check the receiver's certificate and name."""
    try:
        context = ssl.create_default_context(cafile=output.ca_file)
        if output.cert_file:
            # An encrypted key must fail, not wait for a password on the terminal.
            context.load_cert_chain(output.cert_file, output.key_file, password="")
    except OSError as error:
        raise OSError(f"cannot load `ca_file`, `cert_file` or `key_file`: {error.strerror}") from error
    return context
