"""Fuzz the parsers. From the repository's root: python -m benchmarks.fuzz_formats [FORMAT...]"""

import faulthandler
import itertools
import time
from random import Random

import click

from alertsieve.formats.base import FORMAT_NAMES
from tests.support.damage import check_round

HANG_SECONDS = 60


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(FORMAT_NAMES))
@click.option("--seconds", default=300.0, show_default=True, help="How long to fuzz each format.")
@click.option("--seed", default=0, show_default=True, help="The seed of the first round.")
def main(names: tuple[str, ...], seconds: float, seed: int) -> None:
    """Damage sample logs at random. Stops at the first crash, hang or harmed neighbour."""
    for name in names or FORMAT_NAMES:
        deadline = time.monotonic() + seconds
        for round_seed in itertools.count(seed):
            faulthandler.dump_traceback_later(HANG_SECONDS, exit=True)
            try:
                check_round(name, Random(round_seed))
            except BaseException as error:
                error.add_note(f"to repeat: {name} --seed {round_seed}")
                raise
            if time.monotonic() > deadline:
                break
        click.echo(f"{name}: {round_seed - seed + 1} rounds, no failure")


if __name__ == "__main__":
    main()
