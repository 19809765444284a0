"""How often each edge comes back when the data is resampled."""

import warnings
from collections import Counter
from collections.abc import Callable
from contextvars import Context
from typing import NamedTuple

import numpy as np

from sparsedig.errors import DataWarning
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.inference.solving import final_parents, graphs_for
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.search import Choices, Search


class Plan(NamedTuple):
    resample: Callable[[np.random.Generator, Runner], Scorer]
    choices: list[Choices]
    options: Options


def edge_stability(
    study: Study, options: Options, k: int, runner: Runner
) -> dict[tuple[int, int], float]:
    """For each `(source, target)`, the share of resamples whose best graph of this size has it.

    The size is held fixed because repeated rows would pass for evidence in a test.
    """
    structure = Options(
        k="auto" if options.in_degree is not None else k,
        in_degree=options.in_degree,
        connected=options.connected,
        search=options.search,
        max_parents=options.max_parents,
    )
    seeds = np.random.SeedSequence(options.seed).spawn(options.bootstrap)
    cost = sum(study.scorer.cost(each.branch(1)) for each in study.choices if each.most) * 50
    runner.progress.stage("Resampling", cost * len(seeds))
    plan, counts = Plan(study.resample, study.choices, structure), Counter[tuple[int, int]]()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DataWarning)
        for _, edges in runner.map(_fit_resample, plan, [(seed, cost) for seed in seeds]):
            counts.update(edges)
    return {edge: count / len(seeds) for edge, count in counts.items()}


def _fit_resample(plan: Plan, seed: np.random.SeedSequence) -> list[tuple[int, int]]:
    with Runner(workers=1) as runner:
        # A fresh context keeps warnings about a resample out of the result.
        scorer = Context().run(plan.resample, np.random.default_rng(seed), runner)
        graphs = graphs_for(
            scorer, plan.choices, plan.options, Search.for_options(runner, plan.options)
        )
    parents = final_parents(graphs, len(plan.choices))
    return [(source, target) for target, sources in enumerate(parents) for source in sources]
