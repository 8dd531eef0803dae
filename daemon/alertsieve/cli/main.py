"""The `alertsieve` command."""

import ast
import io
import os
import re
import sys
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click

from alertsieve.cli.options import remembered_options
from alertsieve.errors import UserError
from alertsieve.service import process_tuning
from alertsieve.text import plain
from alertsieve_db.errors import StoreError

# The sections of `--help`, with their commands' modules and names.
SECTIONS = {
    "Store alerts": "learning.train.demo run.run ingest.ingest",
    "Review": (
        "desk.queue desk.review desk.show desk.explain desk.timeline "
        "label.label label.undo label.resolve label.release"
    ),
    "Hide": "rules.mute rules.unmute rules.rules rules.suppression",
    "Learn": (
        "learning.patterns.patterns learning.train.train learning.models.models learning.train.replay "
        "learning.experiment.experiment"
    ),
    "Report": "report.report report.sql export.tune export.export ingest.parse",
    "Operate": (
        "status.status status.check status.install upkeep.upgrade upkeep.grants upkeep.prune upkeep.backup "
        "upkeep.restore upkeep.move upkeep.forget ingest.rejects completion.completion"
    ),
}
MODULES = {name: module for module, name in re.findall(r"(\S+)\.(\w+)", " ".join(SECTIONS.values()))}


class _Main(click.Group):
    """Imports only the command that is to run. To list the others, it reads their source."""

    def get_command(self, ctx: click.Context, name: str) -> Any:
        return click.Command(name, help=_docstrings(MODULES[name])[name]) if name in MODULES else None

    def resolve_command(self, ctx: click.Context, args: list[str]) -> tuple[str | None, Any, list[str]]:
        if (name := args[0]) not in MODULES:
            return super().resolve_command(ctx, args)
        process_tuning.before_imports(name)
        return name, resolve_name(f"alertsieve.cli.commands.{MODULES[name]}:{name}"), args[1:]

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except (UserError, StoreError) as error:
            raise click.ClickException(plain(error)) from error
        except BrokenPipeError:
            # The reader, such as `head`, has had enough. Python would complain again as it exits.
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
            return None
        except OSError as error:
            where = f"{error.filename}: " if error.filename else ""
            raise click.ClickException(plain(f"{where}{error.strerror or error}")) from error

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, commands in SECTIONS.items():
            names = re.findall(r"(\w+)(?: |$)", commands)
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{name:12}", self.get_command(ctx, name).get_short_help_str(62)) for name in names]
                )


@cache
def _docstrings(module: str) -> dict[str, str | None]:
    source = ast.parse((Path(__file__).parent / "commands" / f"{module.replace('.', '/')}.py").read_bytes())
    return {node.name: ast.get_docstring(node) for node in source.body if isinstance(node, ast.FunctionDef)}


@click.group(
    cls=_Main,
    commands=list(map(click.Command, MODULES)),
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="alertsieve")
@remembered_options
def main() -> None:
    """Store every Snort, Suricata and CEF alert, and show only those that deserve a person.

    \b
    Try it:  alertsieve demo
    Use it:  alertsieve run /var/log/snort, then alertsieve review
    """
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An alert may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
