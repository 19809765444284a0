"""The FILE argument and the flags that say how to read it, for any command that takes data."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

import click

if TYPE_CHECKING:
    from sparsedig.recording import Recording

Command = TypeVar("Command", bound=Callable[..., Any])


def _value(metavar: str, text: str, **settings: Any) -> dict[str, Any]:
    return {"metavar": metavar, "help": text, **settings}


def _switch(text: str) -> dict[str, Any]:
    return {"is_flag": True, "default": None, "help": text}


FLAGS = {
    "--time": _value("COLUMN", "The time column, or several such as year,month."),
    "--no-time": _switch("Look for no time column: each row is one step."),
    "--trial": _value("COLUMN", "The column or columns that tell trials apart."),
    "--no-trial": _switch("Look for no trial column."),
    "--trial-length": _value("ROWS", "Cut the rows into trials of this length.", type=int),
    "--columns": _value("NAMES", "Nodes to keep: names or patterns, as in 'G*,x'.", multiple=True),
    "--exclude": _value("NAMES", "Nodes to leave out: names or patterns.", multiple=True),
    "--long-names": _value("COLUMN", "In a long table, the columns that name series or units."),
    "--long-values": _value("COLUMN", "In a long table, the column of values."),
    "--transform": _value(
        "[NAMES=]STEP",
        "difference, log, log-return, rate, zscore, detrend, season:PERIOD, quantile:BINS or "
        "width:BINS, for all columns or some, as in 'bytes*=rate'. Repeatable.",
        multiple=True,
    ),
    "--start": _value("TIME", "The first time to use: a date, or a number on the clock."),
    "--stop": _value("TIME", "The last time to use. For spikes, when observation ended."),
    "--resample": _value("STEP", "Put all series on one clock: 5min, month, 0.01, 1h:last."),
    "--missing": _value("MARK", "Another mark of a missing value. Repeatable.", multiple=True),
    "--repeats": {
        "type": click.Choice(["first", "last", "keep"]),
        "help": "Which rows of a repeated time stamp to use.",
    },
    "--ignore-gaps": _switch("Let history span rows that are absent from the clock."),
    "--day-first/--month-first": _switch("How to read 01/02/2020."),
    "--decimal": _value("MARK", "The decimal mark: a point or a comma."),
    "--separator": _value("CHARACTER", "What separates cells: a character, tab or space."),
    "--header/--no-header": _switch("Whether a row of names precedes the data."),
    "--skip-rows": _value("LINES", "Lines to pass over first.", type=int),
    "--encoding": _value("NAME", "The encoding of text that is not UTF-8."),
    "--sheet": _value("NAME", "The sheet of a workbook."),
    "--variable": _value("NAME", "A MATLAB or npz variable, an h5ad layer, an NWB table."),
    "--transpose/--no-transpose": _switch("Whether each series is a row."),
    "--axes": _value("ORDER", "An array's axes, such as nodes,time,trials."),
    "--spikes/--no-spikes": _switch("Whether each row is a spike: its unit and its time."),
    "--sample-rate": _value(
        "HZ", "For spike times in samples: how many make a second.", type=float
    ),
    "--bin-width": _value("SECONDS", "Count spikes in bins, for other estimators.", type=float),
}


def reading_options(command: Command) -> Command:
    """Add FILE... and the reader's flags to a click command."""
    for flag, settings in reversed(FLAGS.items()):
        command = click.option(flag, **settings)(command)
    return click.argument("files", metavar="FILE...", nargs=-1, required=True)(command)


def read_from(options: dict[str, Any]) -> "Recording":
    """Take what `reading_options` added out of a command's keywords, and read the files."""
    from sparsedig.readers import read

    files, given = reading_from(options)
    return read(files, **given)


def reading_from(options: dict[str, Any]) -> tuple[list[str], dict[str, Any]]:
    """The files and the keywords of `read`, which are taken out of a command's keywords."""
    names = [flag.partition("/")[0].removeprefix("--").replace("-", "_") for flag in FLAGS]
    taken = {name: options.pop(name) for name in names}
    for role in ("time", "trial"):
        if taken.pop(f"no_{role}"):
            if taken[role] is not None:
                raise click.UsageError(f"--{role} and --no-{role} contradict each other.")
            taken[role] = False
    given = {name: value for name, value in taken.items() if value is not None and value != ()}
    return list(options.pop("files")), given
