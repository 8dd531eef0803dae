"""The sink for each scheme."""

from alertsieve.forwarding.sinks.base import Sink
from alertsieve.forwarding.sinks.file import FileSink
from alertsieve.forwarding.sinks.syslog import DatagramSink, StreamSink
from alertsieve.forwarding.sinks.webhook import WebhookSink

SINKS: dict[str, type[Sink]] = {
    "file": FileSink,
    "udp": DatagramSink,
    "tcp": StreamSink,
    "tls": StreamSink,
    "http": WebhookSink,
    "https": WebhookSink,
}
