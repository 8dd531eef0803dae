"""A driver's values as JSON has them, so that both databases give the same output."""

import math
from collections.abc import Iterable
from datetime import datetime
from decimal import Decimal
from typing import IO

from alertsieve import times


def portable(value: object) -> object:
    match value:
        case None | int() | str() | dict():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case Decimal():
            return (
                int(value) if value.is_finite() and value == value.to_integral() else portable(float(value))
            )
        case datetime():
            return times.iso(times.from_datetime(value))
        case bytes():
            return value.hex()
        case list():
            return [portable(item) for item in value]
    return str(value)


def rounded(share: float | None) -> float | None:
    """Scores are stored in single precision, which the two databases widen differently."""
    return None if share is None else float(f"{share:.5g}")


def write_json_array(file: IO[str], encoded: Iterable[str]) -> None:
    """An item a line, without holding them all."""
    file.write("[")
    file.writelines(f"{',' if number else ''}\n{item}" for number, item in enumerate(encoded))
    file.write("\n]\n")
