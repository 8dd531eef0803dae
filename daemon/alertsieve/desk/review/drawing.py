"""Groups and details as styled text. It is never read as markup, and control characters are escaped."""

from rich.text import Text

from alertsieve import times
from alertsieve.desk.groups import Group
from alertsieve.desk.sections import Sections, flow
from alertsieve.text import plain

HEADINGS = ("Risk", "Open", "Trend", "Signature", "Hosts", "")
# What the numbers and two IPv4 addresses take. On a narrow screen the hosts give way: the details have them.
_BESIDE_SIGNATURE = 58
_SIGNATURE_WIDTHS = (54, 90)
_HOSTS_WIDTH = 82


def row(group: Group, screen_width: int) -> list[Text]:
    is_urgent = group.verdict == "escalate" or group.original
    title = ("└ " if group.incident != group.group_id else "") + plain(group.title)
    least, most = _SIGNATURE_WIDTHS
    return [
        Text(f"{'!' if is_urgent else ''}{group.risk:.0f}", "bold red" if is_urgent else "", justify="right"),
        Text(f"{group.open_count:,}", justify="right"),
        Text(group.trend, "yellow" if group.trend in {"new", "rising"} else "dim"),
        Text(title[: min(max(screen_width - _BESIDE_SIGNATURE, least), most)]),
        Text(plain(flow(group))[:_HOSTS_WIDTH]),
        Text("; ".join(group.remarks), "italic yellow"),
    ]


def of_group(group: Group) -> Sections:
    counts = f"{group.count:,}: {group.open_count:,} open, {group.suppressed_count:,} suppressed"
    seen = f"{times.readable(group.first_seen)} to {times.readable(group.last_seen)} UTC"
    why = [("why", note) for note in group.remarks]
    return {f"Group {group.group_id}, {flow(group)}": [("alerts", counts), ("seen", seen), *why]}


def details(sections: Sections) -> Text:
    text = Text()
    for title, lines in sections.items():
        if not lines:
            continue
        text.append(f"{plain(title)}\n", "bold")
        width = min(max(len(name) for name, _ in lines), 24)
        for name, value in lines:
            text.append(f" {plain(name):{width}} ", "cyan").append(f" {plain(value)}\n")
    text.rstrip()
    return text
