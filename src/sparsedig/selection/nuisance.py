"""Find the nuisance terms of a recording. They depend on nothing but the recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsedig.design.deterministic import Timeline, backfit
from sparsedig.design.interventions import Intervention
from sparsedig.design.nuisance import Nuisance
from sparsedig.estimators.encoding import nodes_with_states
from sparsedig.execution import Runner
from sparsedig.recording import Recording
from sparsedig.selection.constant_trials import beside, echoed, find_constant_trials
from sparsedig.selection.deterministic import find_terms
from sparsedig.selection.local_variance import local_variance, may_vary
from sparsedig.selection.outliers import find_outliers
from sparsedig.selection.repeats import find_repeats
from sparsedig.selection.scale import series_for_logs
from sparsedig.selection.spacing import find_memories

MIN_ROWS = 12


def find_nuisance(
    recording: Recording, takes_states: bool, runner: Runner, declared: Sequence[Intervention] = ()
) -> Nuisance:
    """Values that are no measurements go first, since they would sway everything after them."""
    if len(recording.values) < MIN_ROWS or np.count_nonzero(recording.ages()) < MIN_ROWS:
        return Nuisance()
    held, outages = find_repeats(recording, takes_states)
    constant = [each for each in find_constant_trials(recording) if each not in declared]
    plain = Nuisance(held=held, masked=outages, constant=tuple(constant))
    treated = sorted({each.trial for each in (*declared, *constant)})
    if takes_states:  # which have no scale, and no value that stands out of it
        return find_terms(recording, plain, takes_states, runner, treated)
    plain = replace(plain, logged=series_for_logs(recording, plain.measured(recording)))
    if outages and treated:
        given = (*declared, *echoed(recording, constant))
        kept = [each for each in given if each.node not in plain.logged]  # 0 has no logarithm
        plain = replace(plain, masked=tuple(beside(outages, kept, recording.trial_of_rows())))
    measured = plain.measured(recording)
    plain = replace(plain, memories=find_memories(recording, measured))
    found = find_outliers(recording, measured, plain, runner)
    found = find_terms(recording, found, False, runner, treated)
    if found.terms:
        # What stood out may have been part of a season or a response, which may have hidden more.
        time = Timeline.of(recording, found.row_weights(len(measured)))
        fitted = backfit(found.measured(recording), found.terms, time)
        fitted[:, list(found.exempt)] = 0
        plain, measured = replace(plain, terms=found.terms, exempt=found.exempt), measured - fitted
        found = find_outliers(recording, measured, plain, runner)
    return _with_variance(
        found, recording, measured, [each.node for each in (*declared, *constant)]
    )


def _with_variance(
    found: Nuisance, recording: Recording, values: np.ndarray, clamped: list[int]
) -> Nuisance:
    """A state, a clamp and an uneven clock each set the variance in a way of their own."""
    if found.memories or not may_vary(values, ages := recording.ages()):
        return found
    if found.masked:
        values = np.where(np.isnan(found.measured(recording)), np.nan, values)
    nodes = sorted(set(range(values.shape[1])).difference(clamped, nodes_with_states(recording)))
    return replace(
        found, variance=local_variance(values, ages, nodes, found.row_weights(len(ages)))
    )
