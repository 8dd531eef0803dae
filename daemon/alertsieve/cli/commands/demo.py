"""The `demo` command."""

import click


@click.command()
def demo() -> None:
    """Show the whole loop on synthetic traffic.

    It ingests, labels, trains and follows a growing log, all in a scratch database.
    """
    from alertsieve.demo.run import run_demo

    run_demo(click.echo)
