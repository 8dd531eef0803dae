"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from alertsieve import times
from alertsieve.pasted import host_readings, typed_filter
from alertsieve_db.schema.decisions import VERDICTS

Decorator = Callable[[Callable[..., None]], Callable[..., None]]

ID = click.IntRange(1, 2**63 - 1)
SMALL_ID = click.IntRange(1, 2**31 - 1)


class Checked(click.ParamType[Any]):
    """A value read by a function that raises ValueError with the complaint."""

    def __init__(self, name: str, read: Callable[[str], Any]) -> None:
        self.name, self._read = name, read

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        try:
            return self._read(value) if isinstance(value, str) else value
        except ValueError as error:
            self.fail(str(error), param, ctx)


def _kept(check: Callable[[str], object]) -> Callable[[str], str]:
    def read(text: str) -> str:
        check(text)
        return text

    return read


def _text(text: str) -> str:
    if not text.strip():
        raise ValueError("it is empty")
    return text.encode(errors="replace").decode()


TEXT = Checked("text", _text)
HOST = Checked("cidr", _kept(lambda text: host_readings([text])))
MOMENT = Checked("when", times.moment)
DURATION = Checked("duration", _kept(times.duration))
_PORT = click.IntRange(0, 65535)

json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
note_option = click.option("--note", type=TEXT, help="Why, for the history.")
yes_option = click.option("-y", "--yes", is_flag=True, help="Do not ask before a bulk change.")
dry_run_option = click.option("--dry-run", is_flag=True, help="Say what would change, and change nothing.")


def limit_option(default: str) -> Decorator:
    return click.option(
        "--limit",
        type=click.IntRange(0, 10**9),
        metavar="N",
        help=f"How many to list; 0 for all. By default, {default}.",
    )


_FILTERS: dict[str, tuple[tuple[str, ...], dict[str, Any]]] = {
    "groups": (("--group",), {"type": ID, "metavar": "ID", "help": "A group, as `queue` lists them."}),
    "sensor": (("--sensor",), {"type": TEXT, "metavar": "NAME", "help": "A sensor."}),
    "signature": (
        ("--signature", "--sid"),
        {"type": TEXT, "metavar": "SIG", "help": "gid:sid, sid, or a CEF class id."},
    ),
    "message": (("--message",), {"type": TEXT, "help": "Part of the signature's text."}),
    "priority": (
        ("--priority",),
        {"type": SMALL_ID, "metavar": "N", "help": "A priority; 1 is the most severe."},
    ),
    "src": (("--src",), {"type": HOST, "help": "The source: an address, network or name."}),
    "dst": (("--dst",), {"type": HOST, "help": "The destination."}),
    "host": (("--host", "--cidr"), {"type": HOST, "help": "Either end."}),
    "src_port": (("--src-port",), {"type": _PORT, "metavar": "PORT", "help": "The source port."}),
    "dst_port": (("--dst-port",), {"type": _PORT, "metavar": "PORT", "help": "The destination port."}),
    "port": (("--port",), {"type": _PORT, "metavar": "PORT", "help": "Either port."}),
    "verdict": (("--verdict",), {"type": click.Choice(VERDICTS, case_sensitive=False), "help": "A verdict."}),
    "since": (
        ("--since",),
        {"type": MOMENT, "multiple": False, "help": "From 2h ago, or from 2027-01-31T14:00 (UTC)."},
    ),
    "until": (("--until",), {"type": MOMENT, "multiple": False, "help": "Before then."}),
}


def filter_options(*without: str) -> Decorator:
    """Add the filters, which reach the command as one Filter named `match`."""
    names = [name for name in _FILTERS if name not in without]

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @wraps(command)
        def with_filter(*arguments: Any, **options: Any) -> None:
            given = {name: value for name in names if (value := options.pop(f"{name}_filter")) != ()}
            command(*arguments, match=typed_filter(given), **options)

        decorated: Callable[..., None] = with_filter
        for name in reversed(names):
            flags, settings = _FILTERS[name]
            decorated = click.option(*flags, f"{name}_filter", **{"multiple": True, **settings})(decorated)
        return decorated

    return decorate


def _remember(ctx: click.Context, parameter: click.Parameter, value: str | None) -> None:
    if value is not None and parameter.name:
        ctx.meta[parameter.name] = value


def remembered_options(command: Callable[..., None]) -> Callable[..., None]:
    """Add `--db` and `--config`, which may stand before or after a command's name."""
    for name, metavar, text in (
        ("--config", "FILE", "The configuration file. [env: ALERTSIEVE_CONFIG]"),
        ("--db", "FILE|URL", "A SQLite file or a postgresql:// URL. [env: ALERTSIEVE_DB]"),
    ):
        command = click.option(name, metavar=metavar, help=text, expose_value=False, callback=_remember)(
            command
        )
    return command
