"""The `experiment` command."""

import json
import sys
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import click
import polars as pl

from alertsieve.errors import UserError
from alertsieve.experiments.options import EXPERIMENTS, Options
from alertsieve.experiments.plots import CAN_PLOT
from alertsieve.experiments.report import Report

EXISTING = click.Path(exists=True, path_type=Path)


@click.command()
@click.argument("name", type=click.Choice(list(EXPERIMENTS)))
@click.option(
    "--data", type=EXISTING, required=True, help="A CSV table, a folder of them, or for anfis an alert log."
)
@click.option("--test", type=EXISTING, help="A separate test table, for emsm, originality and xm-rf.")
@click.option(
    "--out", type=click.Path(path_type=Path), help="Where to write CSV and plots. [default: experiments/NAME]"
)
@click.option(
    "--label", metavar="COLUMN", help="The table's label. [default: attack_type, attack_cat, label or class]"
)
@click.option(
    "--normal",
    metavar="LABEL",
    multiple=True,
    help="A label that is no attack. [default: normal, benign, 0...]",
)
@click.option("--drop", metavar="COLUMN", multiple=True, help="Leave out a column.")
@click.option("--categorical", metavar="COLUMN", multiple=True, help="Read a column of numbers as names.")
@click.option("--decimal-comma", is_flag=True, help="Numbers are written like 1,5.")
@click.option(
    "--labels", type=EXISTING, help="An alert log's labels, a line an alert. [default: NAME.labels beside it]"
)
@click.option("--columns", metavar="NAME,...", help="The columns of a Snort CSV log.")
@click.option("--accept", metavar="TYPE", multiple=True, help="Keep only attacks of this type.")
@click.option("--unique", is_flag=True, help="Remove duplicate rows first.")
@click.option(
    "--folds", type=click.IntRange(min=2), default=10, show_default=True, help="For mas-oss and low-fpr."
)
@click.option("--seed", type=click.IntRange(0, 2**31), default=0, show_default=True)
@click.option("--json", "as_json", is_flag=True, help="Print the tables as JSON.")
def experiment(name: str, out: Path | None, columns: str | None, as_json: bool, **settings: Any) -> None:
    """Run a paper's experiment, and print its figures beside the paper's."""
    options = Options(columns=tuple(columns.split(",")) if columns else None, progress=_progress, **settings)
    folder = out or Path("experiments", name)
    try:
        # First, so that a bad folder does not waste minutes of work.
        folder.mkdir(parents=True, exist_ok=True)
        report: Report = resolve_name(EXPERIMENTS[name])(options)
        report.write(folder)
    except OSError as error:
        raise UserError(f"cannot use {error.filename or folder}: {error.strerror}") from error
    if as_json:
        tables = {key: table.frame.to_dicts() for key, table in report.tables.items()}
        click.echo(json.dumps({"notes": report.notes, "tables": tables}))
    else:
        _print(report)
        lacking = "" if CAN_PLOT else "; for plots too, install the extra `plots`"
        click.echo(f"\nTables{' and plots' if CAN_PLOT else ''} are in {folder}{lacking}")


def _progress(step: str) -> None:
    if sys.stderr.isatty():
        click.echo(f"{step}...", err=True)


def _print(report: Report) -> None:
    click.echo("\n".join(report.notes))
    for table in report.tables.values():
        if table.printed:
            with pl.Config(
                tbl_formatting="ASCII_MARKDOWN",
                tbl_rows=-1,
                tbl_cols=-1,
                tbl_width_chars=-1,
                fmt_str_lengths=80,
                tbl_hide_dataframe_shape=True,
                tbl_hide_column_data_types=True,
            ):
                click.echo(f"\n{table.title}\n{table.frame.cast(pl.String).fill_null('')}")
