"""Which estimator the options name, or the data calls for."""

from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from sparsedig.design.design import Design
from sparsedig.errors import InputError, listed
from sparsedig.estimators import BY_NAME, Discrete, Estimator, Gaussian, Mixed, Nonlinear, Spikes
from sparsedig.estimators.encoding import nodes_with_states
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording
from sparsedig.selection.lags import longest_lag
from sparsedig.selection.nonlinearity import clear_nonlinearity

MAX_AUTOMATIC_STATES = 16
LOOKED_LAGS = 3  # how far back a choice of estimator looks


class NothingVaries(InputError):
    """Every column is constant or empty."""


class Candidates(NamedTuple):
    """The nodes that take part, the estimator so far, and why it was chosen.

    Attributes:
        richer: The estimator to change to if a curve or a product shows.
    """

    nodes: np.ndarray
    estimator: Estimator
    richer: Estimator | None = None
    notes: tuple[str, ...] = ()


def candidates_for(recording: Recording, options: Options) -> Candidates:
    """The first choice, from the kinds of values alone."""
    named = options.estimator
    if not isinstance(named, Estimator | str) or (
        isinstance(named, str) and named not in ("auto", *BY_NAME)
    ):
        raise InputError(
            f"estimator must be one of {listed(['auto', *BY_NAME], 20)}, or an object of a "
            f"subclass of sparsedig.Estimator, not {named!r}."
        )
    automatic = named == "auto"
    if automatic:
        named = Spikes() if isinstance(recording, SpikeRecording) else Gaussian()
    estimator = BY_NAME[named]() if isinstance(named, str) else named
    if not len(nodes := estimator.usable_nodes(recording, options)):
        raise NothingVaries("No column varies, so there is nothing to explain.")
    if not automatic or isinstance(recording, SpikeRecording):
        return Candidates(nodes, estimator)
    if _has_few_states(live := recording.select(nodes)):
        return Candidates(nodes, Discrete())
    return Candidates(nodes, Mixed() if nodes_with_states(live) else Gaussian(), Nonlinear())


def nonlinear_or_linear(
    first: Candidates, design: Design, covered: np.ndarray, options: Options, runner: Runner
) -> Candidates:
    """With a linear estimator's lags settled: whether to change to the richer one.

    `covered[source, target]` says which edges the user allows.
    """
    if first.richer is None or runner.deadline.passed:
        return first
    # The linear pilot cannot see a nonlinear link's delay, so the look reaches further back.
    lag = min(longest_lag(design.history, design.nodes, takes_states=False), LOOKED_LAGS)
    if options.lag == "auto" and lag > design.depth:
        design = design.with_lags(lag, design.own_lags, design.delays)
    if (link := clear_nonlinearity(design, Gaussian().features(design)[0], covered)) is None:
        return first
    (target, sources), names = link, design.recording.names
    causes = " and ".join(
        "its own past" if each == target else repr(names[each]) for each in sources
    )
    note = f"Estimator: nonlinear, since {names[target]!r} depends nonlinearly on {causes}."
    return Candidates(first.nodes, first.richer, None, (note,))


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
    settings = {"step": settings.get("step_seconds")} | dict(settings)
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
