"""The screen: a list of groups, the chosen one's details, and a key for each decision."""

import ipaddress
from collections.abc import Callable
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import App, ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.screen import Screen
from textual.widgets import DataTable, Footer, Static

from alertsieve.config.settings import Triage
from alertsieve.desk import details, sections
from alertsieve.desk.explanation import explain
from alertsieve.desk.groups import Group
from alertsieve.desk.queue import ORDERS, Listing, list_queue
from alertsieve.desk.review import drawing
from alertsieve.desk.review.actions import MUTE_LASTS, SCOPES, Cover, Sitting
from alertsieve.desk.review.drawing import Ask, Confirm
from alertsieve.errors import UserError
from alertsieve.text import counted, plain
from alertsieve_db.database import Database
from alertsieve_db.errors import StoreError
from alertsieve_db.queries.filters import Filter, network_of

ROWS = 300
MOST_BYTES = 2048
_HELP = {
    "Decide": [
        ("t", "true positive; T also asks for the type of attack"),
        ("f", "false positive"),
        ("m", f"mute for {MUTE_LASTS}: real but authorised, so it teaches the model nothing"),
        ("r", "resolve: close without a label"),
        ("n", "add a note"),
        ("u", "undo the last decision"),
    ],
    "Choose what a decision covers": [(str(key), words) for key, words in enumerate(SCOPES.values(), 1)],
    "Look": [
        ("s", "skip the group until review starts again"),
        ("e", "explain the verdict"),
        ("o", f"next order: {', '.join(ORDERS)}"),
        ("g", "look for new alerts"),
        ("j k", "move, as the arrows do; J and K scroll these details"),
    ],
}


class QueueScreen(Screen[None]):
    """The list and details. They never change by themselves, so a key acts on what was being read."""

    BINDINGS: ClassVar[list[BindingType]] = [
        ("t", "label(True)", "true"),
        ("f", "label(False)", "false"),
        ("m", "mute", "mute"),
        ("s", "skip", "skip"),
        ("n", "note", "note"),
        ("u", "undo", "undo"),
        ("e", "explain", "why"),
        ("o", "order", "order"),
        ("question_mark", "help", "keys"),
        ("q", "app.quit", "quit"),
        *(Binding(str(key), f"scope('{scope}')", show=False) for key, scope in enumerate(SCOPES, 1)),
        Binding("T", "label_with_type", show=False),
        Binding("r", "resolve", show=False),
        Binding("g", "reload", show=False),
        Binding("j", "move(1)", show=False),
        Binding("k", "move(-1)", show=False),
        Binding("J", "scroll_details(5)", show=False),
        Binding("K", "scroll_details(-5)", show=False),
    ]

    def __init__(self, database: Database, match: Filter, settings: Triage, order: str, who: str) -> None:
        super().__init__()
        self._database, self._settings, self._order = database, settings, order
        self._list = partial(list_queue, database, match)
        self._sitting = Sitting(database, match, settings, who)
        self._listing = Listing((), 0, 0, 0)
        self._groups: list[Group] = []
        self._skipped: set[int] = set()
        self._scope, self._network = "group", ""
        self._table: DataTable[Text] = DataTable(cursor_type="row", cursor_foreground_priority="css")
        self._heading, self._details, self._status = (
            Static(id=name) for name in ("heading", "details", "status")
        )

    def compose(self) -> ComposeResult:
        yield self._heading
        yield self._table
        yield VerticalScroll(self._details)
        yield self._status
        yield Footer(compact=True)

    def on_mount(self) -> None:
        self._do(lambda: "Keys 1 to 5 choose what a decision covers; ? lists every key.")

    def on_data_table_row_highlighted(self) -> None:
        self._show(self._describe)

    @property
    def _group(self) -> Group | None:
        return self._groups[self._table.cursor_row] if self._groups else None

    def _do(self, change: Callable[[], str]) -> None:
        """Make a change, list the queue again, and say how it went."""
        try:
            words = change()
            self._listing = self._list(order=self._order, limit=ROWS + len(self._skipped))
        except (UserError, StoreError) as error:
            words = f"Error: {error}"
        self._say(words)
        self._draw()

    def _say(self, words: str) -> None:
        self._status.update(Text(plain(words)))

    def _draw(self) -> None:
        place = self._table.cursor_row
        # The cursor stays on its group, or else goes to the next one that is left.
        onwards = [group.group_id for group in self._groups[place:]]
        self._groups = [group for group in self._listing.groups if group.group_id not in self._skipped]
        rows = {group.group_id: row for row, group in enumerate(self._groups)}
        self._table.clear(columns=True).add_columns(*drawing.HEADINGS)
        self._table.add_rows(drawing.row(group, self.app.size.width) for group in self._groups)
        row = next((rows[group] for group in onwards if group in rows), place)
        # The next one may have sunk, once parted from its incident, and riskier groups must not be passed.
        self._table.move_cursor(row=row if onwards and onwards[0] in rows else min(row, place))
        self._draw_heading()
        self._show(self._describe)

    def _draw_heading(self) -> None:
        size = (
            f"{counted(self._listing.group_count, 'open group')}, "
            f"{counted(self._listing.open_alerts, 'alert')}"
        )
        covers = f"its signature and {self._network}" if self._scope == "network" else SCOPES[self._scope]
        emphasis = "" if self._scope == "group" else "bold reverse"
        self._heading.update(
            Text.assemble(f"{size} | by {self._order} | deciding on ", (plain(covers), emphasis))
        )

    def _show(self, describe: Callable[[Group], sections.Sections]) -> None:
        if self._group is None:
            self._details.update(Text("Nothing is waiting. Press g to look again."))
            return
        try:
            self._details.update(drawing.details(describe(self._group)))
        except (UserError, StoreError) as error:
            self._details.update(
                drawing.details(drawing.of_group(self._group) | {"Error": [("", str(error))]})
            )
        self.query_one(VerticalScroll).scroll_home(animate=False)

    def _describe(self, group: Group) -> sections.Sections:
        with self._database.read() as connection:
            alert = details.newest_of_group(connection, group.group_id)
        return drawing.of_group(group) | sections.of_alert(alert, most_bytes=MOST_BYTES)

    def _explain(self, group: Group) -> sections.Sections:

        with self._database.read() as connection:
            alert = details.newest_of_group(connection, group.group_id)
            return sections.of_explanation(explain(connection, alert, self._settings))

    def _with_cover(self, proceed: Callable[[Cover], None]) -> None:
        try:
            if self._group is not None:
                proceed(self._sitting.cover(self._group, self._listing.seen, self._scope, self._network))
        except (UserError, StoreError) as error:
            self._say(f"Error: {error}")

    def _confirm(self, question: str | None, change: Callable[[], str]) -> None:
        if question is None:
            self._do(change)
        else:
            self.app.push_screen(Confirm(question), lambda agreed: self._do(change) if agreed else None)

    def _ask(self, question: str, change: Callable[[str], str], suggestion: str = "") -> None:
        self.app.push_screen(
            Ask(question, suggestion), lambda text: self._do(partial(change, text)) if text else None
        )

    def action_label(self, is_true: bool) -> None:
        def proceed(cover: Cover) -> None:
            question, overrules = None, False
            if self._scope != "group":
                cover = cover if is_true else cover.without_findings()
                question = f"Label {cover.words} {'true' if is_true else 'false'}: {cover}?"
            elif not is_true and cover.holds_findings:
                question = f"Some of {cover.words} is labelled true. Label it all false?"
                overrules = True
            self._confirm(question, partial(self._sitting.label, cover, is_true=is_true, overrules=overrules))

        self._with_cover(proceed)

    def action_label_with_type(self) -> None:
        self._with_cover(
            lambda cover: self._ask(
                f"Label {cover.words} true: {cover}. What type of attack?",
                lambda text: self._sitting.label(cover, is_true=True, attack_type=text),
            )
        )

    def action_resolve(self) -> None:
        self._with_cover(
            lambda cover: self._confirm(
                None if self._scope == "group" else f"Resolve {cover.words}: {cover}?",
                partial(self._sitting.resolve, cover),
            )
        )

    def action_mute(self) -> None:
        self._with_cover(
            lambda cover: self._ask(
                f"Mute {cover.words} for {MUTE_LASTS}: {cover} so far. Why?",
                partial(self._sitting.mute, cover),
            )
        )

    def action_note(self) -> None:
        self._with_cover(
            lambda cover: self._ask(f"A note on {cover.words}:", partial(self._sitting.note, cover))
        )

    def action_undo(self) -> None:
        self._do(self._sitting.undo)

    def action_skip(self) -> None:
        if (group := self._group) is not None:
            self._skipped.add(group.group_id)
            self._do(lambda: f"Skipped group {group.group_id}.")

    def action_scope(self, scope: str) -> None:
        if scope == "network":
            self._ask("Which host or network, at either end?", self._choose_network, self._own_network())
            return
        self._scope = scope
        self._draw_heading()
        self._with_cover(lambda cover: self._say(f"A decision now covers {cover.words}: {cover}."))

    def _own_network(self) -> str:
        address = self._group and self._group.src_ip
        return (
            str(ipaddress.ip_network(f"{address}/{64 if ':' in address else 24}", strict=False))
            if address
            else ""
        )

    def _choose_network(self, text: str) -> str:
        try:
            network_of(text)
        except ValueError as error:
            raise UserError(str(error)) from None
        self._scope, self._network = "network", text
        return f"A decision now covers the signature's alerts from or to {text}."

    def action_order(self) -> None:
        names = list(ORDERS)
        self._order = names[(names.index(self._order) + 1) % len(names)]
        self._table.move_cursor(row=0)
        self._groups = []
        self._do(lambda: f"First come {ORDERS[self._order]}.")

    def action_reload(self) -> None:
        self._do(lambda: "Up to date.")

    def action_explain(self) -> None:
        self._show(self._explain)

    def action_help(self) -> None:
        self._details.update(drawing.details(_HELP))

    def action_move(self, rows: int) -> None:
        self._table.move_cursor(row=max(self._table.cursor_row + rows, 0))

    def action_scroll_details(self, lines: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=lines, animate=False)


class Review(App[None]):
    ENABLE_COMMAND_PALETTE = False
    CSS = """
    #heading { background: $primary-background; padding: 0 1; }
    DataTable { height: 1fr; scrollbar-size: 0 1; }
    VerticalScroll { height: 1fr; border-top: solid $primary; padding: 0 1; scrollbar-size: 0 1; }
    #status { background: $primary-background; padding: 0 1; max-height: 3; }
    ModalScreen { align: center middle; }
    ModalScreen > Vertical { width: 76; max-width: 100%; height: auto; padding: 1 2; border: round $primary; }
    """

    def __init__(self, database: Database, match: Filter, settings: Triage, order: str, who: str) -> None:
        super().__init__()
        self._queue = QueueScreen(database, match, settings, order, who)
        # Every frame of an animation is traffic on a slow link.
        self.animation_level = "none"

    def get_default_screen(self) -> Screen[None]:
        return self._queue
