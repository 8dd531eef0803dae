"""Shell completion."""

import click
from click.shell_completion import get_completion_class


@click.command()
@click.argument("shell", type=click.Choice(["bash", "zsh", "fish"]))
@click.pass_context
def completion(ctx: click.Context, shell: str) -> None:
    """Print the script that completes commands in a shell.

    \b
    Examples:
      eval "$(alertsieve completion bash)"    in ~/.bashrc, and likewise for zsh
      alertsieve completion fish > ~/.config/fish/completions/alertsieve.fish
    """
    completer = get_completion_class(shell)
    assert completer is not None
    click.echo(completer(ctx.find_root().command, {}, "alertsieve", "_ALERTSIEVE_COMPLETE").source())
