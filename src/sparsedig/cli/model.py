"""`sparsedig model` and `sparsedig methods`, which read a saved result and no data."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from sparsedig.cli.command import SOURCE, FileCommand
from sparsedig.cli.remarks import print_remarks
from sparsedig.cli.tables import emit_table, table_options
from sparsedig.errors import InputError, collected_warnings

if TYPE_CHECKING:
    from sparsedig.results import Network
    from sparsedig.results.model.model import Model

# Each view, with the flags that it takes.
VIEWS = {
    "coefficients": (),
    "diagnostics": (),
    "effect": ("source", "target"),
    "impulse": ("source", "steps", "orthogonal"),
    "connectedness": ("horizon", "orthogonal"),
    "spectrum": ("source", "target", "band", "sample_rate"),
}
smaller = click.option("-k", type=int, help="Use the best graph with this many edges.")


def saved_network(file: Path, k: int | None) -> "Network":
    from sparsedig.results import load

    return load(file) if k is None else load(file).at(k)


def model_of(network: "Network") -> "Model":
    if (found := network.model) is None:
        raise InputError("This result was saved without a model. Fit the data again.")
    return found


def _band(text: str) -> tuple[str, tuple[float, float]]:
    name, _, limits = text.rpartition("=")
    low, _, high = limits.partition(":")
    try:
        return name or limits, (float(low), float(high))
    except ValueError:
        raise click.BadParameter(f"{text!r} is not like alpha=8:12.") from None


@click.command(cls=FileCommand)
@click.argument("file", type=SOURCE)
@click.argument("view", type=click.Choice(list(VIEWS)), default="coefficients")
@smaller
@click.option("--source", metavar="NAME", help="The edge's source, or the node to shock.")
@click.option("--target", metavar="NAME", help="The edge's target.")
@click.option("--steps", type=int, help="For impulse: the last step (default 20).")
@click.option("--horizon", type=int, help="For connectedness: the steps ahead (default 10).")
@click.option("--orthogonal", is_flag=True, default=None, help="Cholesky shocks, in node order.")
@click.option(
    "--band", type=_band, multiple=True, metavar="NAME=LOW:HIGH", help="For spectrum. Repeatable."
)
@click.option("--sample-rate", type=float, metavar="HZ", help="For spectrum, without a clock.")
@table_options
def model(
    file: Path,
    view: str,
    k: int | None,
    output_format: str,
    outputs: tuple[Path, ...],
    **flags: Any,
) -> None:
    """Show what the edges of a saved result do.

    FILE is the .json that `sparsedig fit -o` wrote. The view is its coefficients by default.
    """
    given = {name: value for name, value in flags.items() if value not in (None, ())}
    if extra := [f"--{name.replace('_', '-')}" for name in given if name not in VIEWS[view]]:
        raise InputError(f"{extra[0]} does not apply to {view}.")
    with collected_warnings() as warnings:
        found = model_of(saved_network(file, k))
        table, draw, closing = _view(found, view, given)
    print_remarks(found.notes, warnings)
    emit_table(table, draw, output_format, outputs, closing)


def _view(found: "Model", view: str, given: dict[str, Any]) -> tuple[Any, Callable | None, str]:
    """The table, what draws it, and any closing line."""
    if view == "coefficients":
        return found.coefficients, None, ""
    if view == "diagnostics":
        return found.diagnostics.reset_index(), None, ""
    if view == "connectedness":
        shares = found.connectedness(**given)
        closing = f"Total connectedness: {shares.total:.1f}%."
        return shares.indices.reset_index(), partial(found.plot_connectedness, **given), closing
    if view == "impulse":
        given["sources"] = given.pop("source", None)
        return found.impulse_response(**given), partial(found.plot_impulse_response, **given), ""
    edge = [given.pop(end) for end in ("source", "target") if end in given]
    if len(edge) != 2 and (edge or view == "effect"):
        raise InputError("Name the edge with both --source and --target.")
    if view == "effect":
        return found.effect(*edge), partial(found.plot_effect, *edge), ""
    bands, given = dict(given.pop("band", ())), given | ({"edges": [edge]} if edge else {})
    table = found.spectrum(bands or None, **given)
    return (
        table,
        partial(found.plot_spectrum, **given),
        f"Frequencies are in {table.attrs['unit']}.",
    )


@click.command(cls=FileCommand)
@click.argument("file", type=SOURCE)
@smaller
def methods(file: Path, k: int | None) -> None:
    """Print a methods paragraph for a saved result, with references."""
    from sparsedig.output.terminal import print_line

    for line in saved_network(file, k).methods().splitlines():
        print_line(line)
