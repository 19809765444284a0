"""Find the nuisance terms of a recording. They depend on nothing but the recording."""

from dataclasses import replace

import numpy as np

from sparsedig.design.deterministic import Timeline, backfit
from sparsedig.design.nuisance import Nuisance
from sparsedig.execution import Runner
from sparsedig.recording import Recording
from sparsedig.selection.deterministic import find_terms
from sparsedig.selection.outliers import find_outliers
from sparsedig.selection.repeats import find_repeats
from sparsedig.selection.scale import series_for_logs

MIN_ROWS = 12


def find_nuisance(recording: Recording, takes_states: bool, runner: Runner) -> Nuisance:
    """Values that are no measurements go first, since they would sway everything after them."""
    if len(recording.values) < MIN_ROWS or np.count_nonzero(recording.ages()) < MIN_ROWS:
        return Nuisance()
    held, outages = find_repeats(recording, takes_states)
    plain = Nuisance(held=held, masked=outages)
    if takes_states:  # which have no scale, and no value that stands out of it
        return find_terms(recording, plain, takes_states, runner)
    plain = replace(plain, logged=series_for_logs(recording, plain.measured(recording)))
    measured = plain.measured(recording)
    found = find_terms(recording, find_outliers(recording, measured, plain, runner), False, runner)
    if not found.terms:
        return found
    # What stood out may have been part of a season or a response, and those may have hidden more.
    time = Timeline.of(recording, found.row_weights(len(measured)))
    fitted = backfit(found.measured(recording), found.terms, time)
    fitted[:, list(found.exempt)] = 0
    plain = replace(plain, terms=found.terms, exempt=found.exempt)
    return find_outliers(recording, measured - fitted, plain, runner)
