"""Printing results. Everything here treats its text as an attacker's."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import click
from rich.cells import cell_len

from alertsieve.serialising.results import for_json
from alertsieve.serialising.values import open_private
from alertsieve.text import plain


def say(text: object = "") -> None:
    click.echo(plain(text))


def warn(text: object) -> None:
    click.echo(plain(text), err=True)


def print_json(value: object) -> None:
    click.echo(json.dumps(value, indent=2, default=for_json))


def percent(share: float | None, digits: int = 1) -> str:
    return "-" if share is None else f"{share:.{digits}%}"


def cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
    return plain(value)


def print_table(rows: Sequence[Mapping[str, object]], *, empty: str) -> None:
    """Aligned columns, one line a row, so that it reads the same in a terminal and in a pipe."""
    if not rows:
        warn(empty)
        return
    names = list(rows[0])
    lines = [[plain(name) for name in names], *([cell(row[name]) for name in names] for row in rows)]
    widths = [min(max(map(cell_len, column)), 80) for column in zip(*lines, strict=True)]
    numeric = [all(_is_number(row[name]) for row in rows) for name in names]
    for number, line in enumerate(lines):
        spaces = (" " * (width - cell_len(text)) for text, width in zip(line, widths, strict=True))
        padded = (
            gap + text if right else text + gap
            for text, gap, right in zip(line, spaces, numeric, strict=True)
        )
        text = "  ".join(padded).rstrip()
        click.echo(text if number else _bold(text))


def print_fields(fields: Iterable[tuple[str, object]]) -> None:
    pairs = [(plain(name), cell(value)) for name, value in fields]
    width = min(max((len(name) for name, _ in pairs), default=0), 40)
    for name, text in pairs:
        click.echo(f"{name:{width}}  {text}")


def print_sections(sections: Mapping[str, Sequence[tuple[str, str]]]) -> None:
    for number, title in enumerate(title for title, fields in sections.items() if fields):
        click.echo(("\n" if number else "") + _bold(plain(title)))
        print_fields((f"  {name}" if name else "", text) for name, text in sections[title])


@contextmanager
def output_file(path: str, *, keep: str) -> Iterator[IO[str]]:
    """A file that other users cannot read, or for "-" standard output. `keep` must not be overwritten."""
    if path == "-":
        yield sys.stdout
        return

    if os.path.realpath(path) == os.path.realpath(Path(keep).expanduser()):
        raise click.UsageError(f"{plain(path)} is the database: write to another file")
    with open(path, "w", encoding="utf-8", opener=open_private) as file:
        yield file


def confirm(question: str, *, yes: bool) -> None:
    """Ask before a bulk change. With no terminal, an answer on standard input will do."""
    if yes:
        return
    try:
        agreed = click.confirm(plain(question), err=True)
    except click.Abort:
        agreed = False
    if not agreed:
        raise click.ClickException("nothing was changed; --yes goes ahead without asking")


@contextmanager
def progress(description: str, *, hidden: bool = False) -> Iterator[Callable[[int, int], None]]:
    """A bar on a terminal, and silence elsewhere. Until it is told how much is done, it only pulses."""
    if hidden or not sys.stderr.isatty():
        yield lambda done, total: None
        return
    # Only a terminal needs these, and they are slow to import.
    from rich.console import Console
    from rich.progress import Progress

    with Progress(console=Console(stderr=True), transient=True, redirect_stdout=False) as bar:
        task = bar.add_task(description, total=None)
        yield lambda done, total: bar.update(task, completed=done, total=total or None)


def _is_number(value: object) -> bool:
    return value is None or value == "-" or isinstance(value, int | float) or str(value).endswith("%")


def _bold(text: str) -> str:
    return text if os.environ.get("NO_COLOR") else click.style(text, bold=True)
