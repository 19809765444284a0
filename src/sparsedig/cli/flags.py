"""The options of `fit` as flags, in groups that other commands take too."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from sparsedig.cli.reading import Command
from sparsedig.errors import InputError

if TYPE_CHECKING:
    from sparsedig.options import Options

Flags = dict[str, dict[str, Any]]


def automatic(text: str, *others: str) -> dict[str, Any]:
    """A flag that takes a whole number, `auto` or one of some other words."""
    words = "auto", *others

    def number_or_word(text: str) -> int | str:
        try:
            return text if text in words else int(text)
        except ValueError:
            raise click.BadParameter(
                f"{text!r} is no whole number, nor {' or '.join(words)}."
            ) from None

    return {"type": number_or_word, "metavar": "|".join(["N", *words]), "help": text}


ESTIMATING: Flags = {
    "--estimator": {
        "metavar": "NAME",
        "help": "auto (default), discrete, additive, gaussian, mixed, copula, nonlinear, knn or "
        "spikes.",
    },
    "--bins": {"type": int, "help": "Cut each series into this many states, and count them."},
    "--binning": {
        "type": click.Choice(["quantile", "width"]),
        "help": "Bins hold equally many values (default), or are equally wide.",
    },
    "--ordinal": {"type": int, "metavar": "N", "help": "Count the orders of N successive values."},
    "--knots": {"type": int, "metavar": "N", "help": "Knots in the nonlinear estimator's curves."},
    "--products/--no-products": {
        "help": "Let the nonlinear estimator use products of two series (default)."
    },
    "--neighbours": {"type": int, "metavar": "N", "help": "For the knn estimator (default 4)."},
    "--lag": automatic("Sources enter with lags 1 to N."),
    "--max-lag": {"type": int, "metavar": "N", "help": "How far automatic delays are sought."},
    "--target-lag": automatic("The length of a target's own history. Follows --lag."),
    "--correction/--no-correction": {"help": "Correct information for bias (default)."},
    "--adjust/--no-adjust": {
        "help": "Allow for outliers, trends, seasons and hidden factors. Follows --correction."
    },
    "--workers": {"type": int, "help": "Threads. By default, one for each processor."},
    "--progress/--no-progress": {"help": "Draw a progress bar. By default, in a terminal."},
}

# The estimator that each of these flags is a setting of, and so selects.
SETTING_OF = {
    "bins": "discrete",
    "binning": "discrete",
    "ordinal": "discrete",
    "knots": "nonlinear",
    "products": "nonlinear",
    "neighbours": "knn",
}


def with_flags(*groups: Flags) -> Callable[[Command], Command]:
    """Add flags to a command. Those that are not given arrive as `None`, or empty."""

    def decorate(command: Command) -> Command:
        for flag, settings in reversed([item for group in groups for item in group.items()]):
            command = click.option(*flag.split(), **{"default": None} | settings)(command)
        return command

    return decorate


def keywords_from(flags: dict[str, Any]) -> dict[str, Any]:
    """The flags that were given, as the keywords of `fit`."""
    from sparsedig.estimators import BY_NAME

    given = {name: value for name, value in flags.items() if value is not None and value != ()}
    settings = {name: given.pop(name) for name in SETTING_OF if name in given}
    if "binning" in settings and "bins" not in settings:
        raise InputError("--binning needs --bins.")
    for name in settings:
        asked = given.get("estimator", "auto")
        if asked == "auto":
            given["estimator"] = SETTING_OF[name]
        elif not issubclass(BY_NAME.get(asked, object), BY_NAME[SETTING_OF[name]]):
            raise InputError(
                f"--{name} is a setting of the {SETTING_OF[name]} estimator, not of "
                f"{given['estimator']}."
            )
    if settings:
        given["estimator"] = BY_NAME[given["estimator"]](**settings)
    return given


def options_from(flags: dict[str, Any]) -> "Options":
    from sparsedig.options import Options

    return Options(**keywords_from(flags), interruptible=True)
