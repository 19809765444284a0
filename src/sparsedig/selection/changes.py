"""Links between the changes of slow series, for a pilot in which every lag is a source."""

from dataclasses import replace

import numpy as np

from sparsedig.design.design import Design
from sparsedig.design.rows import thinned
from sparsedig.estimators import Gaussian
from sparsedig.estimators.covariance.diagnostics import SLOW
from sparsedig.estimators.scorer import Outcome
from sparsedig.execution import Runner
from sparsedig.search import Choices, ParentTable, Search
from sparsedig.structures.penalty import MAX_PROPOSED, L0Penalty


def offer_changes(table: ParentTable, design: Design, level: float, runner: Runner) -> None:
    """Propose links between the changes of slow series, as pairs of neighbouring lags.

    Where one price follows the moves of another, no single lag of the level tells anything. Only
    a straight line in the changes is one in the levels too, so the proposals are linear.
    """
    values, sample = design.recording.values, thinned(design.rows, 500)
    now, before = (values[sample - lag].astype(float) for lag in (0, 1))
    if not ((now - before).var(axis=0) < 2 * (1 - SLOW) * now.var(axis=0)).any():
        return
    steps = np.diff(values.astype(float), axis=0, prepend=0.0)
    steps[:, list(design.recording.categories)] = values[:, list(design.recording.categories)]
    lag, nodes = design.lag - 1, design.nodes
    changes = replace(
        design,
        recording=replace(design.recording, values=steps),
        lag=lag,
        own_lags=design.own_lags.clip(0, 1),
    )
    rows = []
    for each in table.choices:
        sources = each.candidates[each.candidates < lag * nodes]
        rows.append(Choices(each.target, (), sources, min(each.most // 2, len(sources))))
    proposals = ParentTable(Gaussian().scorer(changes, True, runner), rows, MAX_PROPOSED)
    goal = L0Penalty(proposals, level)
    Search(runner, "greedy").grow(proposals, goal)
    for row, size in enumerate(goal.sizes(proposals).tolist()):
        found, (target, history, *_) = proposals.sets[row][size], table.choices[row]
        parents = tuple(sorted({*history, *found, *(source + nodes for source in found)}))
        table.offer(row, Outcome(table.scorer.information(target, parents), parents))
