"""How each database writes stored numbers as the times and words that users read."""

from collections.abc import Callable
from dataclasses import dataclass

from alertsieve_db.schema.decisions import Decision


@dataclass(frozen=True)
class Dialect:
    """How one database writes the conversions that the views need. `{0}` is the value."""

    dialect: str
    time: str
    day: str
    json: str
    create: str


DIALECTS = {
    "sqlite": Dialect(
        dialect="sqlite",
        time="strftime('%Y-%m-%dT%H:%M:%S', {0} / 1000000, 'unixepoch') || printf('.%06dZ', {0} % 1000000)",
        day="date({0} * 86400, 'unixepoch')",
        json="{0}",
        create="CREATE VIEW",
    ),
    "postgresql": Dialect(
        dialect="postgresql+psycopg",
        time="(timestamptz 'epoch' + {0} / 1000000 * interval '1 s' + {0} % 1000000 * interval '1 us')",
        day="(date 'epoch' + {0})",
        json="CAST({0} AS jsonb)",
        # Replacing keeps the grants, and users' own views on top of ours.
        create="CREATE OR REPLACE VIEW",
    ),
}


def decision_word(column: str, word: Callable[[Decision], str | None]) -> str:
    cases = " ".join(f"WHEN {decision:d} THEN '{word(decision)}'" for decision in Decision if word(decision))
    return f"CASE {column} {cases} END"


def label_word(column: str) -> str:
    return f"CASE WHEN {column} THEN 'true-positive' WHEN NOT {column} THEN 'false-positive' END"
