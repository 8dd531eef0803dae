"""What a pattern covers, as it is stored, and the same in words."""

from enum import StrEnum

import msgspec
import polars as pl

from alertsieve.features.sides import Side
from alertsieve.text import counted
from alertsieve.triage.vouched import FREE
from alertsieve_db.schema.decisions import Part

# The parts that say whom a client asked for, whatever its address.
NAMES = (Part.HOST, Part.DNS_NAME, Part.TLS_NAME)

# Rule sets split a long list of addresses over signatures called "... group 12", and move addresses between
# them. So those form one family, and any other signature is a family by itself.
FAMILY = (
    pl.when(pl.col("sid").is_not_null())
    .then(pl.col("signature").str.extract(r"^(.{1,150} group )[0-9]+$") + "*")
    .fill_null(pl.col("signature_key"))
    .alias("family")
)

_NOUNS = {
    Part.HOST: "HTTP host",
    Part.DNS_NAME: "DNS name",
    Part.TLS_NAME: "TLS name",
    Part.PATH: "path",
    Part.QUERY: "query parameter",
    Part.FILE: "file",
}
_FREE_PORTS = {Part.PORT: "any under 1024", Part.HIGH_PORT: "any from 1024"}
_HIGHEST_PORT = 32768


class State(StrEnum):
    ACTIVE = "active"
    # Its false labels are too few as yet.
    LEARNING = "learning"
    # Too few have come since a true label, or since it was dropped.
    FALLEN = "fallen"
    DROPPED = "dropped"
    # No false label is left.
    UNDONE = "undone"


class End(msgspec.Struct, frozen=True, omit_defaults=True):
    """The sources, or the destinations, that a pattern covers."""

    # Addresses, networks and names. The empty name is an absent end.
    terms: tuple[str, ...] = ()
    # Every host on its side.
    whole: bool = False

    def describe(self, side: int) -> str:
        if self.whole:
            return f"any {Side(side).name.lower()} host"
        return _either([term or "an unnamed host" for term in self.terms]) or "no host"


class Definition(msgspec.Struct, frozen=True, omit_defaults=True):
    src: End = End()
    dst: End = End()
    # Its ends are this wide only because a name in the subject pins the traffic down.
    needs_name: bool = False
    # By Part, as `Vouched` takes them.
    values: dict[int, tuple[int, ...]] = {}
    floors: dict[int, int] = {}
    # The highest levels that its labels vouch for.
    minute: int = 0
    hour: int = 0
    fan_out: int = 0
    convergence: int = 0
    # Inside sources that it hides even while they are in an incident.
    excused: tuple[str, ...] = ()

    def to_json(self) -> str:
        return msgspec.json.encode(self).decode()

    @classmethod
    def from_json(cls, text: str) -> "Definition":
        return msgspec.json.decode(text, type=cls)

    def describe(self, src_side: int, dst_side: int) -> str:
        words = f"from {self.src.describe(src_side)} to {self.dst.describe(dst_side)}"
        if ports := self._ports():
            words += f", on {ports}"
        subjects = [
            f"any {noun}"
            if self.floors.get(part) == FREE
            else counted(len(self.values[part]), f"known {noun}")
            for part, noun in _NOUNS.items()
            if part in self.values or part in self.floors
        ]
        if subjects:
            words += f", with {_either(subjects, 'and')}"
        return words + (", if blocked" if self.floors.get(Part.BLOCKED) else "")

    def _ports(self) -> str:
        free = [words for part, words in _FREE_PORTS.items() if part in self.floors]
        known = [
            "any client's" if port == _HIGHEST_PORT else str(port)
            for part in _FREE_PORTS
            for port in self.values.get(part, ())
        ]
        if len(free) == len(_FREE_PORTS):
            return "any port"
        return f"port {_either(known + free)}" if known else _either(free).replace("any", "any port")


def _either(words: list[str], last: str = "or") -> str:
    return f" {last} ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
