"""The best graph with fixed in-degrees in which one root has no parents and reaches every node.

Such a graph holds a spanning arborescence. With each edge weighed by the best parent set that
holds it, the heaviest arborescence therefore gives the best graph. Few weights matter, so they
start as bounds, and only those around the edges that the arborescence picks are worked out.
"""

import math
from collections.abc import Iterator

import numpy as np

from sparsedig.design.design import Parents
from sparsedig.errors import InputError
from sparsedig.estimators.scorer import TIE, Scorer, without
from sparsedig.execution import Stopped
from sparsedig.search import Choices, Search, possible_edges
from sparsedig.structures.arborescence import Arborescence, best_arborescence
from sparsedig.structures.graph import Graph, Pick
from sparsedig.structures.largest import best_sets, graph_of
from sparsedig.structures.weights import Weights

# Amounts of work, in the scorers' rough nanoseconds.
CELL_WORK, TREE_WORK_PER_EDGE = 5e4, 50
# The passes over single parents that settle a typical weight, where the scorer prunes.
PRUNED_PASSES = 20

Stem = tuple[Choices, Parents]


def connected_graph(scorer: Scorer, choices: list[Choices], search: Search) -> Graph:
    """Nodes that no allowed edge touches, such as covariates, are not part of the graph."""
    problem = _Problem(scorer, choices, search)
    complete = problem.bound()
    if not len(problem.members):
        return graph_of([], 0.0)
    weights = problem.weights
    if complete and (tree := problem.tighten()):
        bound = tree.weight
    else:
        tree, upper = problem.tree(weights.lower), weights.upper
        bound = math.inf if upper.max() == math.inf else problem.tree(upper).weight
    return graph_of([weights.pick(*edge) for edge in problem.edges(tree)], bound)


class _Problem:
    def __init__(self, scorer: Scorer, choices: list[Choices], search: Search) -> None:
        self.scorer, self.choices, self.search = scorer, choices, search
        self.weights = Weights(len(choices))
        # For targets whose best pair held no leader: the pairs that hold neither member of it.
        self._others: list[Choices] = []
        allowed = possible_edges(choices)
        self.members = np.flatnonzero(allowed.any(axis=0) | allowed.any(axis=1))
        self._may_be_root = np.array([not each.required for each in choices])[self.members]

    def tree(self, weights: np.ndarray) -> Arborescence:
        if len(self.members) < len(weights):
            weights = weights[np.ix_(self.members, self.members)]
        if (tree := best_arborescence(weights, self._may_be_root)) is None:
            raise InputError("connected cannot hold: no root reaches every node.")
        return tree

    def edges(self, tree: Arborescence) -> list[list[int]]:
        """As `[target, source]`."""
        pairs = np.column_stack([self.members, self.members[tree.parents]])
        return pairs[tree.parents >= 0].tolist()

    def bound(self) -> bool:
        """Give every edge a set and a bound. Returns whether each target's best set is proved."""
        weights, scorer = self.weights, self.scorer
        for each in self.choices:
            if each.required and not each.most:
                value = scorer.information(each.target, each.required)
                weights.offer(Pick(each.target, each.required, value))
        self._extend([(each, each.required) for each in self.choices if each.most == 1])
        rests = self._without_leaders([each for each in self.choices if each.most == 2])
        rests += [each for each in self.choices if each.most > 2]
        complete, swaps = True, []
        for rest, (pick, bound) in self._best_sets(rests):
            best = weights.lower[rest.target].max()
            complete = complete and bound <= max(best, pick.value) + TIE
            weights.offer(pick)
            weights.unseen[rest.target, np.r_[rest.candidates, rest.required].astype(int)] = bound
            if pick.value > best:
                free = [each for each in pick.parents if each not in rest.required]
                stems = (without(pick.parents, out) for out in free)
                swaps += [(self.choices[rest.target], stem) for stem in stems]
                if rest.most == 2 and len(rest.candidates) >= 4:
                    self._others.append(rest.without(*free))
        self._extend(swaps)
        return complete

    def _best_sets(self, rests: list[Choices]) -> Iterator[tuple[Choices, tuple[Pick, float]]]:
        """Search for sets that would raise the weight of one of their parents."""
        lower = self.weights.lower
        floors = np.array([lower[each.target][each.candidates].min() for each in rests])
        return zip(rests, best_sets(self.scorer, rests, floors, self.search), strict=True)

    def _bound_others(self) -> None:
        """One more search drops the bound of a pair such as XOR's to that of the next best."""
        for rest, (pick, bound) in self._best_sets(self._others):
            self.weights.offer(pick)
            self.weights.narrow(rest.target, rest.candidates, bound)
        self._others = []

    def _without_leaders(self, choices: list[Choices]) -> list[Choices]:
        """Score every pair that holds the best single parent or its best partner.

        The search then only has to cover the other pairs. Where a target has real parents those
        are all worse, so one search settles all its weights.
        """
        tasks = [((each, each.required), self.scorer.cost(each.branch(1))) for each in choices]
        singles = self.search.runner.map(_extensions, self.scorer, tasks)
        leaders = [sources.item(values.argmax()) for _, (sources, values) in singles]
        rests = choices
        for _ in range(2):
            pairs = list(zip(choices, leaders, strict=True))
            rests = [rest.without(leader) for rest, leader in zip(rests, leaders, strict=True)]
            leaders = self._extend([(each, (*each.required, leader)) for each, leader in pairs])
        return [rest for rest in rests if len(rest.candidates) >= rest.most]

    def _extend(self, stems: list[Stem], optional: bool = False) -> list[int]:
        """Offer each stem with every other candidate, and return the best of those."""
        tasks = [(stem, self.scorer.cost(stem[0].branch(1))) for stem in stems]
        if tasks:
            self.search.runner.progress.stage("Weighing edges", sum(cost for _, cost in tasks))
        found = self.search.runner.map(_extensions, self.scorer, tasks, optional)
        return [self.weights.offer_each(each.target, stem, *rest) for (each, stem), rest in found]

    def tighten(self) -> Arborescence | None:
        """The tree that is proved the best, unless the search's mode or time runs out first."""
        weights, search = self.weights, self.search
        left = {"exact": math.inf, "greedy": 0.0}.get(search.mode, search.proof_budget)
        tried = np.zeros_like(weights.lower, bool)
        # The second search is put off until settling edges without it would cost as much.
        patience = sum(self.scorer.cost(each.branch(2)) + CELL_WORK for each in self._others)
        while True:
            unsettled = weights.open
            # The nudge gives ties to settled edges.
            tree = self.tree(np.where(unsettled, weights.unseen - TIE / 10, weights.lower))
            picked = [edge for edge in self.edges(tree) if unsettled[*edge]]
            if not picked:
                return tree
            if search.stopped or all(tried[*edge] for edge in picked):
                return None
            # An edge stands for all that share its loose bound, which are those with its target
            # or its source. Settling it alone would only bring up the next of them.
            targets, sources = np.transpose(picked)
            cells = np.zeros_like(tried)
            cells[targets], cells[:, sources] = True, True
            cells &= unsettled & ~tried
            work = self._work(cells) + TREE_WORK_PER_EDGE * cells.size
            if self._others and (patience := patience - work) < 0 < left:
                self._bound_others()
                continue
            if (left := left - work) < 0:
                return None
            spent, tried = search.spent, tried | cells
            try:
                self._settle(cells, targets.tolist())
            except Stopped:
                search.stopped = True
                return None
            left -= (search.spent - spent) * self.scorer.prunes

    def _work(self, cells: np.ndarray) -> float:
        work, counts = 0.0, cells.sum(axis=1)
        for target in np.flatnonzero(counts).tolist():
            choices = self.choices[target]
            each = self.scorer.cost(choices.branch(choices.most - 1))
            if self.scorer.prunes:
                each = min(each, PRUNED_PASSES * self.scorer.cost(choices.branch(1)))
            work += counts.item(target) * (each + CELL_WORK)
        return work

    def _settle(self, cells: np.ndarray, whole_targets: list[int]) -> None:
        """Work out the weights of some edges."""
        weights, scorer, cells = self.weights, self.scorer, cells.copy()
        # Scoring a target's pairs all at once is cheaper than a pass for each source.
        paired = [self.choices[each] for each in whole_targets if self.choices[each].most == 2]
        tasks = [(each, scorer.cost(each.branch(2))) for each in paired]
        for each, picks in self.search.runner.map(_best_pairs, scorer, tasks, True):
            for pick in picks:
                weights.offer(pick)
            weights.unseen[each.target], cells[each.target] = -np.inf, False
        edges = np.argwhere(cells)
        # In batches, as each edge brings its own list of candidates.
        for start in range(0, len(edges), len(cells)):
            stems, held = [], []
            for target, source in edges[start : start + len(cells)].tolist():
                choices = self.choices[target]
                stem = tuple(sorted((*choices.required, source)))
                if choices.most == 2:
                    stems.append((choices, stem))
                else:
                    rest = choices.without(source)._replace(required=stem, most=choices.most - 1)
                    held.append((source, rest))
            self._extend(stems, optional=True)
            for choices, stem in stems:
                weights.unseen[choices.target, list(stem)] = -np.inf
            floors = np.array([weights.lower[rest.target, source] for source, rest in held])
            found = best_sets(scorer, [rest for _, rest in held], floors, self.search)
            for (source, _), (pick, bound) in zip(held, found, strict=True):
                weights.offer(pick)
                weights.narrow(pick.target, source, bound)
            if self.search.stopped:
                return


def _extensions(scorer: Scorer, task: Stem) -> tuple[np.ndarray, np.ndarray]:
    choices, stem = task
    sources = choices.beside(stem)
    return sources, scorer.extensions(choices.target, stem, sources)


def _best_pairs(scorer: Scorer, choices: Choices) -> list[Pick]:
    """Each candidate with its best partner."""
    target, required, candidates, _ = choices
    values = scorer.pairs(target, required, candidates)
    pairs = np.column_stack([candidates, candidates[values.argmax(axis=1)]]).tolist()
    return [
        Pick(target, (*required, *pair), value)
        for pair, value in zip(pairs, values.max(axis=1).tolist(), strict=True)
    ]
