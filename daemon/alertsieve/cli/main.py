"""The `alertsieve` command."""

import io
import os
import sys
from typing import Any

import click

from alertsieve.cli.commands import (
    completion,
    demo,
    desk,
    experiment,
    ingest,
    label,
    models,
    operate,
    replay,
    report,
    rules,
)
from alertsieve.cli.session import Session, remembered_options
from alertsieve.errors import UserError
from alertsieve.service import process_tuning
from alertsieve.text import plain
from alertsieve_db.errors import StoreError

SECTIONS: dict[str, list[click.Command]] = {
    "Store alerts": [demo.demo, ingest.run, ingest.ingest],
    "Review": [
        *(desk.queue, desk.review, desk.show, desk.explain, desk.timeline),
        *(label.label, label.undo, label.resolve, label.release),
    ],
    "Hide": [rules.mute, rules.unmute, rules.rules, rules.suppression],
    "Learn": [models.train, models.models, replay.replay, experiment.experiment],
    "Report": [report.report, report.sql, report.tune, report.export, ingest.parse],
    "Operate": [*operate.COMMANDS, ingest.rejects, completion.completion],
}


class _Main(click.Group):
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
            with formatter.section(title):
                formatter.write_dl(
                    [(f"{command.name:12}", command.get_short_help_str(62)) for command in commands]
                )


@click.group(
    cls=_Main,
    commands=[command for commands in SECTIONS.values() for command in commands],
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
)
@click.version_option(package_name="alertsieve")
@remembered_options
@click.pass_context
def main(ctx: click.Context) -> None:
    """Store every Snort, Suricata and CEF alert, and show only those that deserve a person.

    \b
    Try it:  alertsieve demo
    Use it:  alertsieve run /var/log/snort, then alertsieve review
    """
    ctx.ensure_object(Session)
    if isinstance(sys.stdout, io.TextIOWrapper):
        # An alert may hold characters that the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    process_tuning.collect_seldom()
