"""The command line. Nothing heavy is imported until a command runs."""

from typing import Any

import click

from sparsedig import __version__
from sparsedig.cli.changes import compare, rolling, segment
from sparsedig.cli.demo import demo
from sparsedig.cli.fit import fit, scores
from sparsedig.cli.graphs import edge_test, full, score
from sparsedig.cli.model import methods, model
from sparsedig.cli.paper import paper
from sparsedig.cli.predictions import forecast, surprise
from sparsedig.cli.remarks import held_warnings
from sparsedig.cli.show import show
from sparsedig.cli.simulated import simulate
from sparsedig.errors import InputError


class _Commands(click.Group):
    def invoke(self, context: click.Context) -> Any:
        try:
            with held_warnings():
                return super().invoke(context)
        except (InputError, MemoryError) as error:
            from sparsedig.output.terminal import print_line

            reason = error if isinstance(error, InputError) else "The job does not fit in memory."
            print_line(f"Error: {reason}", stderr=True)
            context.exit(2)


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="sparsedig")
def main() -> None:
    """Find the directed links that best explain a recording of many series."""


for command in (fit, scores, full, score, compare, rolling, segment, show, demo, simulate, paper):
    main.add_command(command)
for command in (edge_test, model, methods, forecast, surprise):
    main.add_command(command)
