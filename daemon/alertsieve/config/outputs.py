"""What the configuration says of an output."""

import re
from typing import Annotated, Literal
from urllib.parse import SplitResult, urlsplit

from msgspec import Meta, field

from alertsieve.config.sections import Name, Section

DEFAULT_PORTS = {"udp": 514, "tcp": 514, "tls": 6514, "http": 80, "https": 443}
PATH_KEYS = ("to", "ca_file", "cert_file", "key_file")

# host:port with or without a path, an IP address alone, or rsyslog's @host.
_ADDRESS = re.compile(
    r"(?:[^/]*@)?(?:[\w.-]+|\[[^/]+\]):[0-9]{1,5}(?:/.*)?"
    r"|[0-9]+(?:\.[0-9]+){3}|\[?[0-9a-fA-F:]*::[0-9a-fA-F:]*\]?|@[^/]+"
)
_WEBHOOKS = ("http", "https")
_SCHEMES_OF_KEY = {
    "headers": _WEBHOOKS,
    "batch": _WEBHOOKS,
    "framing": ("tcp", "tls"),
    "facility": ("udp", "tcp", "tls"),
    **dict.fromkeys(("ca_file", "cert_file", "key_file"), ("tls", "https")),
}


class Output(Section, frozen=True, kw_only=True):
    """Where alerts are forwarded to. No message or repr quotes `to` or a header: they hold secrets."""

    name: Name
    # A file, or a udp://, tcp://, tls://, http:// or https:// URL.
    to: Name
    format: Literal["eve", "cef"] = "eve"
    backfill: bool = False
    include_suppressed: bool = False
    # For how long a group's repeats are counted rather than sent.
    fold: str | None = None
    payloads: bool = False
    headers: dict[str, str] = field(default_factory=dict)
    # Alerts in one request.
    batch: Annotated[int, Meta(ge=1, le=10_000)] | None = None
    framing: Literal["newline", "octet-count"] | None = None
    facility: Annotated[int, Meta(ge=0, le=23)] | None = None
    ca_file: Name | None = None
    cert_file: Name | None = None
    key_file: Name | None = None

    def __post_init__(self) -> None:
        self.check_durations("fold")
        if "\0" in self.to or (self.scheme == "file" and re.match(r"(?:udp|tcp|tls|https?):", self.to)):
            raise ValueError("`to` must be a file path, or a URL such as tcp://siem.example.org:514")
        if self.scheme == "file" and _ADDRESS.fullmatch(self.to.strip()):
            raise ValueError(
                "`to` looks like an address: put udp://, tcp:// or tls:// before it, or ./ if it is a file"
            )
        if self.scheme != "file" or "://" in self.to:
            self._check_url()
        for key, schemes in _SCHEMES_OF_KEY.items():
            if getattr(self, key) not in (None, {}) and self.scheme not in schemes:
                raise ValueError(f"`{key}` is only for {' and '.join(f'{name}://' for name in schemes)}")
        if self.key_file and not self.cert_file:
            raise ValueError("`key_file` needs `cert_file`")
        for name, value in self.headers.items():
            if not (re.fullmatch(r"[A-Za-z0-9_-]+", name) and re.fullmatch(r"[ -~]*", value)):
                raise ValueError("`headers` must have plain names, and values of printable ASCII on one line")

    def _check_url(self) -> None:
        if self.scheme not in DEFAULT_PORTS:
            raise ValueError(
                "`to` must be a file path, or start with udp://, tcp://, tls://, http:// or https://"
            )
        try:
            host, port = self.url.hostname, self.url.port
            sound = bool(host and host.encode("idna")) and port != 0 and re.fullmatch(r"[!-~]+", self.to)
        except ValueError:
            sound = False
        if not sound:
            raise ValueError(
                "`to` needs a host, a port from 1 to 65535 if any, and %XX for special characters"
            )

    @property
    def scheme(self) -> str:
        return self.to.partition("://")[0].lower() if "://" in self.to else "file"

    @property
    def url(self) -> SplitResult:
        return urlsplit(self.to)

    @property
    def address(self) -> tuple[str, int]:
        return self.url.hostname or "", self.url.port or DEFAULT_PORTS[self.scheme]

    @property
    def destination(self) -> str:
        """Where it sends to, without any secret."""
        if self.scheme == "file":
            return self.to
        host, port = self.address
        return f"{self.scheme}://{f'[{host}]' if ':' in host else host}:{port}"

    def __repr__(self) -> str:
        return f"Output({self.name!r} to {self.destination!r})"
