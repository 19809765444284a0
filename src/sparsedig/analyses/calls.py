"""What every analysis begins with: check the options, read the data, start the threads."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from sparsedig.design.screening import within_range
from sparsedig.errors import InputError, collected_warnings, listed
from sparsedig.estimators import BY_NAME
from sparsedig.execution import Runner
from sparsedig.execution.setup import runner_for
from sparsedig.options import Options
from sparsedig.readers import read
from sparsedig.recording import Recording

READING = ("time", "trial")
ESTIMATING = (
    "estimator",
    "lag",
    "max_lag",
    "target_lag",
    "correction",
    "adjust",
    "workers",
    "progress",
)


@contextmanager
def prepared_call(
    function: str, data: Any, options: dict[str, Any], allowed: tuple[str, ...]
) -> Iterator[tuple[Recording, Options, Runner]]:
    """Read the data and check the options of a function that takes only some of `fit`'s."""
    if unknown := [name for name in options if name not in (*allowed, *READING)]:
        raise InputError(f"{function} takes no {listed(unknown)}. It takes {listed(allowed, 30)}.")
    checked = Options(**{name: options[name] for name in options if name not in READING})
    recording = read_for(
        data, checked, **{name: options[name] for name in options if name in READING}
    )
    with collected_warnings(), runner_for(checked, recording) as runner:
        yield within_range(recording), checked, runner


def read_for(data: Any, options: Options, **columns: Any) -> Recording:
    """Naming an estimator of spikes says that the data is event times."""
    option = options.estimator
    estimator = BY_NAME.get(option) if isinstance(option, str) else option
    if not isinstance(data, Recording) and getattr(estimator, "takes_spikes", False):
        columns["spikes"] = True
    return read(data, **columns)
