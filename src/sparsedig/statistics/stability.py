"""How often each edge comes back when the data is resampled."""

import math
import warnings
from collections import Counter
from collections.abc import Callable
from contextvars import Context
from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.errors import DataWarning, counted, warn
from sparsedig.estimators import Estimator
from sparsedig.execution import Deadline, Runner
from sparsedig.options import Options
from sparsedig.search import Choices, Search
from sparsedig.structures.optimum import final_parents, graphs_for


class Plan(NamedTuple):
    """What every resample shares. `options` has the size of the graph that was fitted."""

    design: Design
    estimator: Estimator
    choices: list[Choices]
    options: Options


# Each target's parents in a resample, and whether the search ran out of time.
Refit = Callable[[Plan, Design, Runner], tuple[list[Parents], bool]]


def _lagged_parents(plan: Plan, design: Design, runner: Runner) -> tuple[list[Parents], bool]:
    scorer = plan.estimator.scorer(design, plan.options.correction, runner)
    search = Search.for_options(runner, plan.options)
    graphs = graphs_for(scorer, plan.choices, plan.options, search)
    return final_parents(graphs, len(plan.choices)), search.stopped


def edge_stability(
    plan: Plan, cost: float, runner: Runner, refit: Refit = _lagged_parents
) -> dict[tuple[int, int], float]:
    """For each `(source, target)`, the share of resamples whose best graph of this size has it.

    The size is held fixed because repeated rows would pass for evidence in a test. The resamples
    share what is left of a time limit equally, and those after the first are skipped once it ends.
    """
    seeds = np.random.SeedSequence(plan.options.seed).spawn(plan.options.bootstrap)
    share = runner.deadline.seconds_left() / math.ceil(len(seeds) / runner.threads())
    runner.progress.stage("Resampling", cost * len(seeds))
    fits = []
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        tasks = [((seed, share, runner.deadline, refit), cost) for seed in seeds]
        for _, fit in runner.map(_fit_resample, plan, tasks):
            fits.append(fit)
            if runner.deadline.passed:
                break
    if len(fits) < len(seeds):
        warn(
            f"The fit was stopped early, so stability rests on {len(fits):,} of "
            f"{counted(len(seeds), 'resample')}."
        )
    elif stopped := sum(was_stopped for _, was_stopped in fits):
        warn(f"The search was stopped early in {counted(stopped, 'resample')} of {len(fits):,}.")
    counts = Counter(edge for edges, _ in fits for edge in edges)
    return {edge: count / len(fits) for edge, count in counts.items()}


def _fit_resample(
    plan: Plan, task: tuple[np.random.SeedSequence, float, Deadline, Refit]
) -> tuple[list[tuple[int, int]], bool]:
    """A resample's edges, and whether its search ran out of time."""
    seed, seconds, deadline, refit = task
    design = plan.design.resampled(np.random.default_rng(seed))
    with Runner(workers=1, deadline=Deadline(seconds, deadline)) as runner:
        # A fresh context keeps warnings about a resample out of the result.
        parents, stopped = Context().run(refit, plan, design, runner)
    edges = [(source, target) for target, sources in enumerate(parents) for source in sources]
    return edges, stopped
