"""The queue as text: a table, or two lines a group on a terminal that is too narrow for one."""

import shutil
import sys
from collections.abc import Sequence
from typing import NamedTuple

from alertsieve import times
from alertsieve.cli.printing import print_table, say
from alertsieve.desk.groups import Group
from alertsieve.desk.sections import flow
from alertsieve.text import plain

TABLE_WIDTH = 170
GROUPS_IN_A_TABLE = 20
# More of one incident would push the others off the screen.
GROUPS_AN_INCIDENT = 3


def groups_on_a_screen() -> int:
    return max((shutil.get_terminal_size().lines - 3) // 2, 10) if _is_narrow() else GROUPS_IN_A_TABLE


class Line(NamedTuple):
    group: Group
    # Its id, marked unless it is its incident's first.
    handle: str
    remarks: str


def arranged(incidents: Sequence[Sequence[Group]], *, abridged: bool) -> list[Line]:
    lines = []
    for incident in incidents:
        listed = incident[:GROUPS_AN_INCIDENT] if abridged else incident
        for place, group in enumerate(listed, 1):
            unlisted = place == len(listed) and len(incident) - place
            remarks = (*group.remarks, unlisted and f"+{unlisted} related")
            handle = f"{' + ' if place > 1 else ''}{group.group_id}"
            lines.append(Line(group, handle, "".join(f"  [{text}]" for text in remarks if text)))
    return lines


def print_groups(lines: Sequence[Line], *, empty: str) -> None:
    if not (lines and _is_narrow()):
        print_table([_table_row(*line) for line in lines], empty=empty)
        return
    width, indent = shutil.get_terminal_size().columns, max(len(line.handle) for line in lines) + 1
    say(f"{'group':{indent}}risk")
    for group, handle, remarks in lines:
        urgency = "!" if group.verdict == "escalate" else " "
        say(plain(f"{handle:{indent}}{group.risk:3.0f}{urgency} {group.title}")[:width])
        seen = " to ".join(
            dict.fromkeys(times.readable(end)[5:16] for end in (group.first_seen, group.last_seen))
        )
        say(f"{'':{indent}}{flow(group)}  {group.open_count:,} open  {seen}  {group.trend}{remarks}")


def _table_row(group: Group, handle: str, remarks: str) -> dict[str, object]:
    return {
        "group": handle,
        "risk": round(group.risk),
        "verdict": group.verdict,
        "open": group.open_count,
        "first seen": times.readable(group.first_seen)[:16],
        "last seen": times.readable(group.last_seen)[:16],
        "trend": group.trend,
        "source": group.src,
        "destination": group.dst,
        "signature": group.title + remarks,
    }


def _is_narrow() -> bool:
    return sys.stdout.isatty() and shutil.get_terminal_size().columns < TABLE_WIDTH
