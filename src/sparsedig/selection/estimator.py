"""Which estimator the options name, or the data calls for."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any

import numpy as np

from sparsedig.design.design import Design
from sparsedig.errors import InputError, listed
from sparsedig.estimators import BY_NAME, Discrete, Estimator, Gaussian, Mixed, Nonlinear
from sparsedig.estimators.encoding import nodes_with_states
from sparsedig.execution import Runner
from sparsedig.recording import Recording
from sparsedig.selection.nonlinearity import clear_nonlinearity

MAX_AUTOMATIC_STATES = 16


def choose_estimator(option: object, recording: Recording) -> Estimator:
    if isinstance(option, Estimator):
        return option
    if not isinstance(option, str) or option not in ("auto", *BY_NAME):
        raise InputError(
            f"estimator must be one of {listed(['auto', *BY_NAME], 20)}, or an object of a "
            f"subclass of sparsedig.Estimator, not {option!r}."
        )
    if option != "auto":
        return BY_NAME[option]()
    if _has_few_states(recording):
        return Discrete()
    return Mixed() if nodes_with_states(recording) else Gaussian()


def estimator_from_settings(settings: Mapping[str, Any]) -> Estimator:
    """Rebuild the built-in estimator whose `settings()` are among these.

    >>> estimator_from_settings({"estimator": "knn", "neighbours": 8, "lag": 2})
    Knn(neighbours=8)
    """
    kind: Any = BY_NAME.get(settings.get("estimator", ""))
    if kind is None:
        raise InputError(
            f"The estimator {settings.get('estimator')!r} cannot be rebuilt from its settings. "
            "Pass the object itself as estimator=."
        )
    return kind(
        **{each.name: settings[each.name] for each in fields(kind) if each.name in settings}
    )


def _has_few_states(recording: Recording) -> bool:
    """Whether every series is states, and few enough for the rows to fill one parent's table."""
    values = recording.values
    most = min(max(round((len(values) / 4) ** (1 / 3)), 3), MAX_AUTOMATIC_STATES)
    if values.dtype.kind in "iu" and int(values.max()) - int(values.min()) < most:
        return True
    for node in range(values.shape[1]):
        if node not in recording.categories:
            states = np.unique(values[:, node])
            states = states[~np.isnan(states)]
            if len(states) > most or (states != np.round(states)).any():
                return False
    return True


def reconsider_estimator(
    estimator: Estimator, design: Design, covered: np.ndarray, runner: Runner
) -> tuple[Estimator, tuple[str, ...]]:
    """With `estimator="auto"` and the lags settled: the estimator to use, and notes on why.

    `covered[source, target]` says which edges the user allows.
    """
    if not isinstance(estimator, Gaussian) or isinstance(estimator, Nonlinear):
        return estimator, ()
    if (link := clear_nonlinearity(design, estimator.features(design)[0], covered)) is None:
        return estimator, ()
    (target, sources), names = link, design.recording.names
    causes = " and ".join(
        "its own past" if each == target else repr(names[each]) for each in sources
    )
    return Nonlinear(), (
        f"Estimator: nonlinear, since {names[target]!r} depends nonlinearly on {causes}.",
    )
