"""What `check` reports."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from alertsieve.errors import UserError
from alertsieve_db.errors import StoreError

OK, WARNING, PROBLEM = "ok", "warning", "problem"


class Finding(NamedTuple):
    level: str
    subject: str
    message: str


# Levels and messages.
Findings = Iterator[tuple[str, str]]


def about(subject: str, check: Callable[[], Findings]) -> Iterator[Finding]:
    try:
        for level, message in check():
            yield Finding(level, subject, message)
    except (UserError, StoreError) as error:
        yield Finding(PROBLEM, subject, str(error))
