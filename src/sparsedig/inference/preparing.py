"""Make the automatic choices that come before a search."""

import numpy as np

from sparsedig.estimators.choosing import choose_estimator
from sparsedig.execution import Runner
from sparsedig.inference.spike_study import prepare_spikes, wants_spikes
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.recording.screening import select_nodes, usable_nodes
from sparsedig.recording.windows import Windows, unbroken_history, whole_rows
from sparsedig.structures.knowledge import apply_knowledge


def prepare(recording: Recording, options: Options, runner: Runner) -> Study:
    if wants_spikes(recording, options):
        return prepare_spikes(recording, options, runner)
    usable = usable_nodes(recording)
    knowledge, live = apply_knowledge(recording, usable, options), select_nodes(recording, usable)
    estimator = choose_estimator(options.estimator, live)
    lag = 1 if options.lag == "auto" else int(options.lag)
    own = lag if options.target_lag in (None, "auto") else int(options.target_lag or 0)
    rows = whole_rows(unbroken_history(live), max(lag, own))
    windows = Windows(live, rows, lag, np.full(len(usable), own), knowledge.covariates)
    scorer = estimator.scorer(windows, options.correction, runner)
    return Study(usable, scorer, knowledge.choices, None, knowledge.settings, ())
