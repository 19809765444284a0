"""Commands for full graphs and for scoring a given graph."""

import click

COMMANDS: tuple[click.Command, ...] = ()
