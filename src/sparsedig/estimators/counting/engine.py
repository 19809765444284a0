"""The counting scorer: it holds the symbols and gives each branch to the cheapest kernel."""

import math
from functools import cached_property

import numpy as np

from sparsedig.design.design import Design, Parents
from sparsedig.estimators.counting import lattice, packing, refinement, scan, singles
from sparsedig.estimators.counting.bias import WIDTH_PER_BIT, noise_information
from sparsedig.estimators.counting.fits import TableFits
from sparsedig.estimators.counting.lanes import MAX_LANES, WORD
from sparsedig.estimators.counting.tables import (
    NO_LOSS,
    Sources,
    Target,
    count_weights,
    entropy_of,
    join,
    renumber,
    tally,
)
from sparsedig.estimators.counting.testing import CountingTests
from sparsedig.estimators.counting.tiles import MAX_FIXED
from sparsedig.estimators.scorer import Branch, Outcome, Scorer

MAX_CELLS = 1 << 26  # in any one table of a kernel
MAX_PLANE_ROWS = 1 << 24  # plane counts are single precision
MAX_PLANES_EACH = 32  # beyond this the planes outweigh the symbols, and never win
KEPT_TARGET_BYTES = 1 << 28


class CountingScorer(Scorer):
    """Plug-in information of symbols.

    Args:
        codes: Each node's symbol at each row of the recording, as `(nodes, rows)`, numbered from
            0 with the most common first.
    """

    stored_as = "CountingScorer"

    def __init__(self, design: Design, codes: np.ndarray, correction: bool) -> None:
        self.design, self.codes, self.correction = design, codes, correction
        self.rows = len(design.rows)
        self.alphabets = codes.max(axis=1).astype(np.int64) + 1
        self.unit = 2.0 ** (61 - math.ceil(math.log2(self.rows * math.log2(self.rows) + 2)))
        self.weights = count_weights(self.rows, self.unit)
        symbols, states = self._source_symbols()
        super().__init__(np.rint(WIDTH_PER_BIT * np.log2(states)).astype(np.int64))
        self.sources = Sources(symbols, states, self.widths)
        # Costs decide what is searched, so they are those of the widest vectors on any processor.
        self.groups = int(packing.first_groups_of(states, MAX_LANES)[-1])
        # The planes of an average lane, and the states of an average source.
        self._lane_planes = self.groups / math.ceil(len(states) / MAX_LANES)
        self._states = float(states.mean())
        self._targets: dict[int, Target] = {}
        self._summaries: dict[int, tuple[int, int, np.ndarray]] = {}
        self._plane_costs: dict[tuple[int, ...], float] = {}
        self._noise: dict[int, np.ndarray] = {}

    def __getstate__(self) -> dict[str, object]:
        # A worker rebuilds these faster than they would travel.
        state: dict[str, object] = vars(self) | {"_targets": {}, "_summaries": {}, "_noise": {}}
        state.pop("planes", None)
        return state

    def identity(self) -> str:
        return self._identity(self.design.identity())

    @cached_property
    def tests(self) -> CountingTests:
        return CountingTests(self)

    @cached_property
    def fits(self) -> TableFits:
        return TableFits(self)

    def column(self, node: int, lag: int) -> np.ndarray:
        """A node's symbols `lag` steps before each row."""
        return self.codes[node][self.design.rows_before(lag)]

    def labels(self, terms: list[tuple[int, int]]) -> tuple[np.ndarray, int]:
        """Label each row by the symbols of some `(node, lag)` terms."""
        labels, count = np.zeros(self.rows, np.uint32), 1
        for node, lag in terms:
            count = join(labels, count, self.column(node, lag), self.alphabets[node])
        return labels, count

    def _source_symbols(self) -> tuple[np.ndarray, np.ndarray]:
        terms = [self.design.source_terms(source) for source in range(self.design.sources)]
        most = min(int(self.alphabets.max()) ** self.design.width, len(self.codes[0]))
        symbols = np.empty((len(terms), self.rows), np.min_scalar_type(most - 1))
        states = np.empty(len(terms), np.int64)
        for source, samples in enumerate(terms):
            if len(samples) == 1:
                symbols[source] = self.column(*samples[0])
                states[source] = self.alphabets[samples[0][0]]
            else:
                symbols[source], states[source] = by_frequency(*self.labels(samples))
        return symbols, states

    @cached_property
    def planes(self) -> packing.Planes:
        return packing.build_planes(self.sources)

    def target(self, target: int) -> Target:
        """The target's side of every table."""
        if target in self._targets:
            return self._targets[target]
        history, histories = self.labels(self.design.given_terms(target))
        if target in self.design.strata:
            strata = self.design.strata[target][self.design.rows].astype(np.uint32)
            histories = join(history, histories, strata, int(strata.max()) + 1)
        present, outcomes = self.column(target, 0), int(self.alphabets[target])
        if (missing := self.design.missing) is not None:
            # Rows that lack the present or the last step get a history with only one outcome.
            lost = missing[self.design.rows, target] | missing[self.design.rows - 1, target]
            history[lost], histories, present = histories, histories + 1, present * ~lost
        if target not in self._summaries:
            counts, cells = own_counts(history, histories, present, outcomes)
            entropy = int(self.weights[counts].sum() - self.weights[cells].sum())
            bias = noise_information(counts, cells) if self.correction else np.zeros(1)
            fixed = np.rint(bias * self.rows * self.unit).astype(np.int64)
            self._summaries[target] = entropy, int(np.count_nonzero(counts)), fixed
        side = Target(
            history, histories, present, outcomes, self.weights, self._summaries[target][2]
        )
        if len(self._targets) * 5 * self.rows < KEPT_TARGET_BYTES:
            self._targets[target] = side
        return side

    def _summary(self, target: int) -> tuple[int, int, np.ndarray]:
        """The target's entropy given its history, the histories that occur, and its penalties."""
        if target not in self._summaries:
            self.target(target)
        return self._summaries[target]

    def value(self, target: int, loss: int | np.ndarray) -> np.ndarray:
        """Bits per step for a fixed-point loss."""
        return (self._summary(target)[0] - np.asarray(loss)) / (self.rows * self.unit)

    def outcome(self, target: int, loss: int, parents: np.ndarray) -> Outcome:
        return Outcome(float(self.value(target, loss)), tuple(sorted(parents.tolist())))

    def penalties(self, target: int) -> np.ndarray:
        return self._summary(target)[2] / (self.rows * self.unit)

    def penalty(self, target: int, width: int | np.ndarray) -> np.ndarray:
        return self._summary(target)[2].take(width, mode="clip") / (self.rows * self.unit)

    def degrees(self, target: int, width: np.ndarray) -> np.ndarray:
        if self.correction:
            noise = self.penalty(target, width)
        else:
            if target not in self._noise:
                self._noise[target] = noise_information(*own_counts(*self.target(target)[:4]))
            noise = self._noise[target].take(width, mode="clip")
        return 2 * math.log(2) * self.rows * noise

    def raw(self, target: int, parents: Parents) -> float:
        entropy = entropy_of(self.sources, self.target(target), np.array(parents, np.int64))
        return (self._summary(target)[0] - entropy) / (self.rows * self.unit)

    def extensions(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        side, parents = self.target(target), np.array(chosen, np.int64)
        branch = Branch(target, chosen, candidates, 1, len(candidates))
        if self._plane_cost(branch) < self._refinement_cost(branch):
            entropies = singles.extension_entropies(
                self.sources, self.planes, side, parents, candidates
            )
        else:
            entropies = refinement.extension_entropies(
                self.sources, side, refinement.rows_by_outcome(side), parents, candidates
            )
        widths = self.width(chosen) + self.widths[candidates]
        return self.value(target, entropies + side.penalties.take(widths, mode="clip"))

    def pairs(self, target: int, chosen: Parents, candidates: np.ndarray) -> np.ndarray:
        branch = Branch(target, chosen, candidates, 2, len(candidates))
        if len(candidates) < 2 or self._plane_cost(branch) >= self._refinement_cost(branch):
            return super().pairs(target, chosen, candidates)
        losses = np.full((len(self.widths), len(self.widths)), NO_LOSS)
        self._scan(branch, losses)
        values = self.value(target, np.minimum(losses, losses.T)[candidates][:, candidates])
        np.fill_diagonal(values, -np.inf)
        return values

    def raw_bounds(
        self, target: int, chosen: Parents, candidates: np.ndarray, depth: int
    ) -> np.ndarray:
        # No subset beats the full set. With many candidates that is the target's whole entropy.
        everything = (*chosen, *candidates.tolist())
        ceiling = self.raw(target, everything) if len(everything) < 32 else self.value(target, 0)
        # Nor does a parent tell more than its own entropy, which is little for sparse sources.
        most = np.sort(self._source_entropies[candidates])[::-1][:depth].cumsum()
        return np.minimum(ceiling, most + (self.raw(target, chosen) if chosen else 0.0))

    @cached_property
    def _source_entropies(self) -> np.ndarray:
        counts = (
            tally(symbols, states)
            for symbols, states in zip(self.sources.symbols, self.sources.states, strict=True)
        )
        spent = np.array([self.weights[each].sum() for each in counts])
        return (self.weights[self.rows] - spent) / (self.rows * self.unit)

    def best(self, branch: Branch) -> Outcome:
        if branch.slots == 1:
            return super().best(branch)
        if self._plane_cost(branch) < self._refinement_cost(branch):
            return self.outcome(branch.target, *self._scan(branch, np.empty((0, 0), np.int64)))
        found = refinement.best_set(
            self.sources,
            self.target(branch.target),
            np.array(branch.chosen, np.int64),
            branch.candidates,
            branch.slots,
            branch.leading,
        )
        return self.outcome(branch.target, *found)

    def _scan(self, branch: Branch, losses: np.ndarray) -> tuple[int, np.ndarray]:
        return scan.best_set(
            self.sources,
            self.planes,
            self.target(branch.target),
            np.array(branch.chosen, np.int64),
            branch.candidates,
            branch.slots,
            branch.leading,
            self.unit,
            losses,
            (0,) * min(max(round(self._lane_planes), 1), MAX_FIXED),
        )

    def sweep(self, target: int, chosen: Parents, candidates: np.ndarray) -> list[Outcome]:
        parents, count = np.array(chosen, np.int64), len(candidates)
        losses, subsets = lattice.best_subsets(
            self.sources, self.target(target), parents, candidates
        )
        members = subsets[1:, None] >> np.arange(count)[::-1] & 1 == 1
        return [
            Outcome(value, tuple(sorted((*chosen, *candidates[member].tolist()))))
            for value, member in zip(self.value(target, losses[1:]).tolist(), members, strict=True)
        ]

    def sweep_cost(self, target: int, chosen: Parents, candidates: np.ndarray) -> float:
        if len(candidates) > math.log2(MAX_CELLS):
            return math.inf
        side, states = self.target(target), self.sources.states
        inner = side.histories * side.outcomes * math.prod(states[list(chosen)].tolist())
        if inner * math.prod(states[candidates].tolist()) > MAX_CELLS:
            return math.inf
        return inner * math.prod((states[candidates] + 1).tolist()) + 2.0 * self.rows

    def cost(self, branch: Branch) -> float:
        return min(self._plane_cost(branch), self._refinement_cost(branch))

    def _refinement_cost(self, branch: Branch) -> float:
        return 2e4 + self.rows * (1.2 * branch.sets + 7 * branch.prefixes(1))

    def _plane_cost(self, branch: Branch) -> float:
        table = self._summary(branch.target)[1], self.alphabets.item(branch.target)
        shape = *table, len(branch.chosen), len(branch.candidates), branch.slots, branch.leading
        if shape not in self._plane_costs:
            self._plane_costs[shape] = self._new_plane_cost(branch, *table)
        return self._plane_costs[shape]

    def _new_plane_cost(self, branch: Branch, histories: int, outcomes: int) -> float:
        planes, states, slots = self._lane_planes, self._states, branch.slots
        stem = len(branch.chosen) + max(slots - 3, 0)
        segments = outcomes * min(histories * states ** min(stem, 64), self.rows)
        held = (
            self.groups
            * MAX_LANES
            * segments
            * (self.groups * MAX_LANES if slots > 2 else planes + 1)
        )
        too_many_cells = 4 * self.rows * outcomes > 1 << 32
        if (
            held > MAX_CELLS
            or too_many_cells
            or self.rows >= MAX_PLANE_ROWS
            or planes > MAX_PLANES_EACH
        ):
            return math.inf
        words = self.rows / WORD + segments / 2
        packing_cost = words * (14 * math.ceil(self.groups / 4) + 0.3 * self.groups)
        cost = 2e4 + branch.prefixes(3) * (2.0 * self.rows + packing_cost)
        if slots == 1:
            if segments <= singles.MAX_MASKS:
                cost = 2e4 + 2.0 * self.rows + words * self.groups * (0.6 + 0.15 * segments)
            return cost + branch.sets * 1.5 * states * segments
        if slots > 2:
            words = words * (states - 1) / states + segments * (states - 1) / 2
            segments *= states
            cost += branch.prefixes(2) * (words * 14 * math.ceil(self.groups / 8) + 20 * segments)
        each = (states - 1) * planes * words * 0.3 + states * (planes + 1) * segments * 2.2 + 20
        return cost + (branch.sets / MAX_LANES + branch.prefixes(1)) * each


def own_counts(
    history: np.ndarray, histories: int, present: np.ndarray, outcomes: int
) -> tuple[np.ndarray, np.ndarray]:
    """The rows of each history, and of each history and outcome."""
    joint = history.copy()
    return tally(history, histories), tally(joint, join(joint, histories, present, outcomes))


def by_frequency(labels: np.ndarray, count: int) -> tuple[np.ndarray, int]:
    """Number the labels that occur from 0, the most common first, and count them."""
    counts = tally(labels, count).astype(np.int64)
    ranks = np.empty(count, np.min_scalar_type(count - 1))
    ranks[np.argsort(-counts, kind="stable")] = np.arange(count)
    return renumber(labels, ranks), int(np.count_nonzero(counts))
