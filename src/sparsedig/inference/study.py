"""Bind a recording and the options into something that a search can run on."""

from dataclasses import dataclass

import numpy as np

from sparsedig.errors import InputError, listed
from sparsedig.estimators import BY_NAME, Estimator
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.recording.screening import select_nodes, usable_nodes
from sparsedig.recording.windows import Windows, unbroken_history, whole_rows
from sparsedig.search import Choices
from sparsedig.structures.knowledge import apply_knowledge


@dataclass(frozen=True, eq=False)
class Study:
    """Data, estimator and knowledge, with every automatic choice made.

    The windows, scorer and choices number only the usable nodes. `usable` gives their positions
    in `recording`.
    """

    recording: Recording
    usable: np.ndarray
    windows: Windows
    estimator: Estimator
    scorer: Scorer
    choices: list[Choices]
    settings: dict[str, object]
    notes: tuple[str, ...]


def prepare(recording: Recording, options: Options, runner: Runner) -> Study:
    usable = usable_nodes(recording)
    knowledge, live = apply_knowledge(recording, usable, options), select_nodes(recording, usable)
    estimator = BY_NAME[options.estimator]() if isinstance(options.estimator, str) else options.estimator
    own = options.lag if options.target_lag is None else options.target_lag
    rows = whole_rows(unbroken_history(live), max(options.lag, own))
    windows = Windows(live, rows, options.lag, np.full(len(usable), own), knowledge.covariates)
    scorer = estimator.scorer(windows, options.correction, runner)
    return Study(recording, usable, windows, estimator, scorer, knowledge.choices, {}, ())
