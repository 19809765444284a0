"""How often each edge comes back when the data is resampled."""

import math
import warnings
from collections import Counter
from collections.abc import Callable
from contextvars import Context
from typing import NamedTuple

import numpy as np

from sparsedig.errors import DataWarning, counted, warn
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.search import Choices, Search
from sparsedig.structures.optimum import final_parents, graphs_for


class Plan(NamedTuple):
    resample: Callable[[np.random.Generator, Runner], Scorer]
    choices: list[Choices]
    options: Options


def edge_stability(
    study: Study, options: Options, k: int, runner: Runner
) -> dict[tuple[int, int], float]:
    """For each `(source, target)`, the share of resamples whose best graph of this size has it.

    The size is held fixed because repeated rows would pass for evidence in a test. The resamples
    share what is left of a time limit equally.
    """
    structure = Options(
        k="auto" if options.in_degree is not None else k,
        in_degree=options.in_degree,
        connected=options.connected,
        search=options.search,
        max_parents=options.max_parents,
        time_limit=runner.seconds_left() / math.ceil(options.bootstrap / runner.threads()),
    )
    seeds = np.random.SeedSequence(options.seed).spawn(options.bootstrap)
    cost = sum(study.scorer.cost(each.branch(1)) for each in study.choices if each.most) * 50
    runner.progress.stage("Resampling", cost * len(seeds))
    plan = Plan(study.resample, study.choices, structure)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        fits = [fit for _, fit in runner.map(_fit_resample, plan, [(seed, cost) for seed in seeds])]
    if stopped := sum(was_stopped for _, was_stopped in fits):
        warn(f"The search was stopped early in {counted(stopped, 'resample')} of {len(fits):,}.")
    counts = Counter(edge for edges, _ in fits for edge in edges)
    return {edge: count / len(seeds) for edge, count in counts.items()}


def _fit_resample(plan: Plan, seed: np.random.SeedSequence) -> tuple[list[tuple[int, int]], bool]:
    """A resample's edges, and whether its search ran out of time."""
    with Runner(workers=1, time_limit=plan.options.time_limit) as runner:
        # A fresh context keeps warnings about a resample out of the result.
        scorer = Context().run(plan.resample, np.random.default_rng(seed), runner)
        search = Search.for_options(runner, plan.options)
        graphs = graphs_for(scorer, plan.choices, plan.options, search)
    parents = final_parents(graphs, len(plan.choices))
    edges = [(source, target) for target, sources in enumerate(parents) for source in sources]
    return edges, search.stopped
