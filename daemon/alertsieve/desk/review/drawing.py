"""What `review` draws: groups, details and questions. Text is never read as markup."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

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


class Confirm(ModalScreen[bool]):
    BINDINGS: ClassVar[list[BindingType]] = [("y,enter", "answer(True)"), ("n,escape,q", "answer(False)")]

    def __init__(self, question: str) -> None:
        super().__init__()
        self._question = question

    def compose(self) -> ComposeResult:
        yield Vertical(Static(f"{plain(self._question)}  (y/n)", markup=False))

    def action_answer(self, agreed: bool) -> None:
        self.dismiss(agreed)


class Ask(ModalScreen[str]):
    """Gives the empty string if it is cancelled."""

    BINDINGS: ClassVar[list[BindingType]] = [("escape", "cancel")]

    def __init__(self, question: str, suggestion: str = "") -> None:
        super().__init__()
        self._question, self._suggestion = question, suggestion

    def compose(self) -> ComposeResult:
        yield Vertical(
            Static(f"{plain(self._question)}  (Esc cancels)", markup=False), Input(self._suggestion)
        )

    def on_input_submitted(self, event: Input.Submitted) -> None:
        self.dismiss(event.value.strip())

    def action_cancel(self) -> None:
        self.dismiss("")
