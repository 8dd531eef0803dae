"""The queue as text: a table, or two lines a group on a terminal that is too narrow for one."""

import shutil
import sys
from collections.abc import Sequence

from alertsieve import times
from alertsieve.cli.printing import print_table, say
from alertsieve.desk.sections import flow, notes
from alertsieve.text import plain
from alertsieve_db.queries.records import Record

TABLE_WIDTH = 170
GROUPS_IN_A_TABLE = 20
# More of one incident would push the others off the screen.
GROUPS_AN_INCIDENT = 3


def groups_on_a_screen() -> int:
    return max((shutil.get_terminal_size().lines - 3) // 2, 10) if _is_narrow() else GROUPS_IN_A_TABLE


def arranged(incidents: Sequence[Sequence[Record]], *, abridged: bool) -> list[Record]:
    """The groups to list, each with a `handle` that marks all but an incident's first, and its `notes`."""
    rows = []
    for incident in incidents:
        listed = incident[:GROUPS_AN_INCIDENT] if abridged else incident
        for place, group in enumerate(listed, 1):
            unlisted = place == len(listed) and len(incident) - place
            remarks = (*notes(group), unlisted and f"+{unlisted} related")
            handle = f"{' + ' if place > 1 else ''}{group['group_id']}"
            rows.append(
                group | {"handle": handle, "notes": "".join(f"  [{note}]" for note in remarks if note)}
            )
    return rows


def print_groups(groups: Sequence[Record], *, empty: str) -> None:
    if not (groups and _is_narrow()):
        print_table([_table_row(group) for group in groups], empty=empty)
        return
    width, indent = shutil.get_terminal_size().columns, max(len(group["handle"]) for group in groups) + 1
    say(f"{'group':{indent}}risk")
    for group in groups:
        urgency = "!" if group["verdict"] == "escalate" else " "
        title = (
            f"{group['handle']:{indent}}{group['risk']:3.0f}{urgency} {group['signature'] or group['rule']}"
        )
        seen = " to ".join(
            dict.fromkeys(times.readable(group[end])[5:16] for end in ("first_seen", "last_seen"))
        )
        say(plain(title)[:width])
        say(
            f"{'':{indent}}{flow(group)}  {group['open_count']:,} "
            f"open  {seen}  {group['trend']}{group['notes']}"
        )


def _table_row(group: Record) -> Record:
    return {
        "group": group["handle"],
        "risk": round(group["risk"]),
        "verdict": group["verdict"],
        "open": group["open_count"],
        "first seen": times.readable(group["first_seen"])[:16],
        "last seen": times.readable(group["last_seen"])[:16],
        "trend": group["trend"],
        "source": group["src"],
        "destination": group["dst"],
        "signature": (group["signature"] or group["rule"]) + group["notes"],
    }


def _is_narrow() -> bool:
    return sys.stdout.isatty() and shutil.get_terminal_size().columns < TABLE_WIDTH
