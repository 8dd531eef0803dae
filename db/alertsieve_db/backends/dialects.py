"""How each database writes stored values as the times and JSON that users read."""

from dataclasses import dataclass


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
