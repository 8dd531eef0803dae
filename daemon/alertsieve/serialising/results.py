"""Results are frozen dataclasses, which any front end can render. Their fields are their JSON."""

from base64 import b64encode
from collections.abc import Callable, Mapping
from dataclasses import field, fields, is_dataclass
from functools import cache
from typing import Any, TypeVar

from alertsieve import times
from alertsieve.times import Time

Result = TypeVar("Result")

# The names that users know fields by, where those differ.
PUBLIC_NAMES = {"signature_key": "rule", "data": "base64"}


def unlisted() -> Any:
    """A field that JSON leaves out."""
    return field(repr=False)


def from_row(kind: Callable[..., Result], row: Mapping[str, Any], **given: Any) -> Result:
    """A result whose fields, unless they are given, are a row's columns."""
    return kind(**{name: given[name] if name in given else row[name] for name, *_ in _layout(kind)})


def for_json(value: Any) -> Any:
    """One level of a result as plain values. It serves as the `default` of `json.dumps`."""
    if not is_dataclass(value):
        return b64encode(value).decode() if isinstance(value, bytes) else str(value)
    kind: Any = type(value)
    return {
        key: times.iso(item) if (item := getattr(value, name)) is not None and is_time else item
        for name, key, is_time in _layout(kind)
        if key
    }


@cache
def _layout(kind: Any) -> list[tuple[str, str | None, bool]]:
    """Each field's name, its key in JSON if it has one, and whether it is a time."""
    return [
        (
            each.name,
            PUBLIC_NAMES.get(each.name, each.name) if each.repr else None,
            each.type in (Time, Time | None),
        )
        for each in fields(kind)
    ]
