"""What a text format is given besides its lines."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from alertsieve.formats.snort.maps import Maps


@dataclass(frozen=True)
class ParseContext:
    columns: tuple[str, ...] | None
    maps: Maps
    # The file's modification time, for records that bear no time of their own.
    modified: float
    # The state to be stored after this chunk. A format may add to it.
    state: dict[str, Any]
    # Gives the mark on the records that this deployment forwards, if it has one.
    own_mark: Callable[[], str | None]
