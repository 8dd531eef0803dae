"""Every report on one HTML page, with no script and nothing to fetch."""

from collections import Counter
from datetime import date, timedelta
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from sqlalchemy import Connection

from alertsieve import times
from alertsieve.reports.rows import for_people, report_rows
from alertsieve.text import plain
from alertsieve_db.queries.filters import Filter
from alertsieve_db.queries.row_dicts import RowDict

CHART_DAYS = 60
_TABLES = ("signatures", "hosts", "suppressed", "patterns", "labels", "models")


def render_page(connection: Connection, match: Filter, limit: int | None) -> str:
    days = report_rows(connection, "daily", match, None)
    totals: Counter[str] = Counter()
    for day in days:
        totals.update({key: day[key] for key in ("alerts", "escalated", "for_review", "suppressed")})
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["cell"] = _cell
    return environment.from_string(files(__package__).joinpath("page.html").read_text("utf-8")).render(
        made=times.readable(times.now()),
        filtered=bool(match),
        period=days and (days[-1]["day"], days[0]["day"]),
        totals=totals,
        days=_charted(days),
        **{
            name: [for_people(row) for row in report_rows(connection, name, match, limit)] for name in _TABLES
        },
    )


def _charted(newest_first: list[RowDict]) -> list[RowDict]:
    """The latest days, oldest first, with an empty place for each day of a short silence."""
    known = {date.fromisoformat(day["day"]): day for day in newest_first[:CHART_DAYS]}
    if known and (length := (max(known) - min(known)).days) < 2 * CHART_DAYS:
        silent = dict.fromkeys(("alerts", "escalated", "for_review", "suppressed"), 0)
        every_day = (min(known) + timedelta(days) for days in range(length))
        known = {day: silent | {"day": str(day)} for day in every_day} | known
    return [known[day] for day in sorted(known)]


def _cell(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else ""
    return "" if value is None else f"{value:,}" if isinstance(value, int) else plain(value)
