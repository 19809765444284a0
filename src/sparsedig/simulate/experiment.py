"""The paper's experiment: how much of a consensus game's dynamics the best k edges keep."""

import numpy as np
import pandas as pd

from sparsedig.design.design import Design
from sparsedig.errors import InputError
from sparsedig.estimators import Discrete
from sparsedig.execution import Runner
from sparsedig.options import is_whole
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.simulate.generators import consensus
from sparsedig.simulate.truth import Simulation
from sparsedig.structures.budget import EdgeBudget

NODES = 10
MAX_EDGES = NODES * (NODES - 1)
BASELINES = (1, 2)


def game_ratios(game: Simulation) -> np.ndarray:
    """Ratio (8) for each k from 0 to every edge, then for each baseline in-degree."""
    recording, nodes = game.recording, np.arange(NODES)
    design = Design(recording, np.flatnonzero(recording.ages()), 1, np.ones(NODES, np.int64))
    choices = [Choices(target, (), nodes[nodes != target], NODES - 1) for target in range(NODES)]
    with Runner(workers=1) as runner:
        scorer, budget = Discrete().scorer(design, False, runner), EdgeBudget(MAX_EDGES)
        table = ParentTable(scorer, choices, NODES - 1)
        Search(runner, "exact").fill(table, budget)
    truth = sum(
        scorer.information(target, tuple(map(recording.position, parents)))
        for target, parents in enumerate(game.parents.values())
    )
    # A game is small enough for each row to be solved whole, so the table has the baselines too.
    return np.append(budget.curve(table), table.lower[:, BASELINES].sum(axis=0)) / truth


def paper_experiment(
    games: int = 150, seed: int | None = 0, progress: bool | None = None
) -> pd.DataFrame:
    """The mean and standard deviation of ratio (8), in percent, by `approximation` and `k`."""
    if not is_whole(games, 1):
        raise InputError(f"games must be a whole number from 1 up, not {games!r}.")
    random, played = np.random.default_rng(seed), []
    with Runner(workers=1, progress=progress) as runner:
        runner.progress.stage("Playing games", games)
        for _ in range(games):
            played.append(game_ratios(consensus(NODES, seed=random.spawn(1)[0])))
            runner.progress.advance(1)
    ratios = 100 * np.array(played)
    return pd.DataFrame(
        {
            "approximation": ["k-sparse"] * (MAX_EDGES + 1)
            + [f"in-degree {each}" for each in BASELINES],
            "k": [*range(MAX_EDGES + 1), *(NODES * each for each in BASELINES)],
            "mean": ratios.mean(axis=0),
            "std": ratios.std(axis=0),
        }
    )
