"""Find the nuisance terms of a recording. They depend on nothing but the recording."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sparsedig.design.deterministic import Timeline, backfit
from sparsedig.design.interventions import Intervention
from sparsedig.design.nuisance import Nuisance
from sparsedig.execution import Runner
from sparsedig.recording import Recording
from sparsedig.selection.constant_trials import beside, echoed, find_constant_trials
from sparsedig.selection.deterministic import find_terms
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
    if not found.terms:
        return found
    # What stood out may have been part of a season or a response, and those may have hidden more.
    time = Timeline.of(recording, found.row_weights(len(measured)))
    fitted = backfit(found.measured(recording), found.terms, time)
    fitted[:, list(found.exempt)] = 0
    plain = replace(plain, terms=found.terms, exempt=found.exempt)
    return find_outliers(recording, measured - fitted, plain, runner)
