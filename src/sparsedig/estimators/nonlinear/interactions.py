"""Find the products of two past samples that clearly move a target."""

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
from scipy.special import chdtri

from sparsedig.design.design import Design, Parents, Term
from sparsedig.design.least_squares import NEGLIGIBLE, Regressors, centred, whitened
from sparsedig.errors import warn
from sparsedig.estimators.nonlinear.splines import standard_scores
from sparsedig.estimators.robust import added
from sparsedig.execution import Grace, Runner

if TYPE_CHECKING:
    from sparsedig.estimators.covariance.engine import CovarianceScorer

Pair = tuple[Term, Term]

FALSE_PRODUCTS = 0.005  # the chance that any is found, in a whole network that has none
MAX_PRODUCTS, MAX_PARENTS, TRIED = 8, 8, 3  # for each target
MAX_ROWS, SCREEN_WORK, MIN_FACTORS = 10_000, 1e10, 24
SCREEN_LIMIT = 2.5  # standard deviations: a screen must not hang on a few rows


class Interaction(NamedTuple):
    """Two samples whose product helps to predict a target.

    Attributes:
        sources: It counts for the parent sets that hold all of these.
        log_p: Its test when it was found, after paying for the other partners of a source.
    """

    pair: Pair
    sources: frozenset[int]
    log_p: float


def screen_columns(scores: np.ndarray) -> np.ndarray:
    """Bounded and standardised, as `(columns, rows)` in single precision."""
    columns = np.clip(scores.T, -SCREEN_LIMIT, SCREEN_LIMIT, dtype=np.float32, order="C")
    columns -= columns.mean(axis=1, keepdims=True)
    size = np.sqrt(np.einsum("cr,cr->c", columns, columns) / columns.shape[1])
    columns /= np.maximum(size, 1e-3)[:, None]
    return columns


def screen(errors: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Squared z-scores of `errors × first[i] × second[j]`, for standardised rows of factors.

    Each is held to the larger of its observed variance and that of independent factors.
    """
    weighted = first * errors
    sums = weighted @ second.T
    spread = np.square(weighted, out=weighted) @ np.square(second).T
    return sums**2 / np.maximum(spread, errors @ errors + 1e-20)


def factors_within(work: float, rows: int, targets: int) -> int:
    """How many samples each target can afford to multiply in all pairs."""
    return max(int((work / (rows * targets)) ** 0.5), MIN_FACTORS)


def spread_hints(errors: np.ndarray, squares: np.ndarray) -> np.ndarray:
    """How far each factor's size goes with that of the errors: a product shows that way alone."""
    sizes = np.abs(errors)
    return (sizes - sizes.mean(axis=-1, keepdims=True)) @ squares.T


class InteractionScreen:
    """Adds products one at a time to each target's best sum of splines."""

    def __init__(self, engine: "CovarianceScorer") -> None:
        self.engine, self.design = engine, (design := engine.design)
        self.responses = engine.responses
        self.factors = standard_scores(engine.features[:, 0])
        # Three or more categories have no one number to multiply.
        unordered = engine.features[:, 1 : self.responses].any(axis=(0, 1))
        self.factors[:, unordered] = 0.0
        self.rows = design.rows[:: -(-len(design.rows) // MAX_ROWS)]
        lags = range(1, design.depth + 1)
        self.terms = [(node, lag) for lag in lags for node in range(design.nodes)]
        self.terms += design.far_terms
        self._numbers = {term: place for place, term in enumerate(self.terms)}
        blocks = [self.factors[self.rows - lag] for lag in lags]
        blocks.append(design.term_values(self.factors, self.rows, design.far_terms))
        self.columns = np.vstack(list(map(screen_columns, blocks)))
        self.squares = np.square(self.columns)
        self.most = min(factors_within(SCREEN_WORK, len(self.rows), design.nodes), len(self.terms))

    def find(self, runner: Runner) -> list[list[Interaction]]:
        """Each target's products. If the time runs out, no target gets any.

        A checkpoint could not tell a model with only some of them from the whole one.
        """
        work = 1e6 + len(self.rows) * (0.1 * self.most**2 + 0.2 * len(self.terms))
        targets, grace, found = list(range(self.design.nodes)), Grace(runner.deadline), []
        for products in runner.each(self._of_target, targets, work):
            found.append(products)
            if len(found) < len(targets) and grace.is_over():
                warn("The fit was stopped early, so products of two series were not sought.")
                return []
        return found

    def _of_target(self, target: int) -> list[Interaction]:
        design, given = self.design, self.design.given_terms(target)
        if design.targets and target not in design.targets:
            return []
        parents = self._spline_parents(target)
        known = given + design.parent_terms(parents)
        present = whitened(centred(self.engine.features[self.rows, : self.responses, target]))
        # With separate lags, the target's further lags are sources too.
        sources = range(design.sources) if design.separate_lags else self._other_sources(target)
        usable = np.unique(np.array(self._places(given + design.parent_terms(tuple(sources))), int))
        # A shortlist is drawn from the data, so every pair is paid for.
        threshold = math.log(FALSE_PRODUCTS / max(design.nodes * len(usable) ** 2 / 2, 1))
        found: list[Interaction] = []
        while len(found) < MAX_PRODUCTS and len(usable) > 1:
            products = [self._values(each.pair) for each in found]
            blocks = [design.nuisance_at(self.rows), *self._blocks(known), *products]
            model, tests = Regressors.of_blocks(len(present), blocks), []
            for pair in self._promising(model.residuals(present), usable, known, threshold):
                blocks = self._blocks([term for term in pair if term not in known])
                gain = added(model, present, self._values(pair), *blocks)
                tests.append((round(gain.log_p, 3), pair))  # of two copies, the first wins
            if not tests or min(tests)[0] > threshold:
                break
            log_p, pair = min(tests)
            log_p += math.log(len(usable) * design.lag)
            found.append(Interaction(pair, self._sources(pair, target), log_p))
            known += [term for term in pair if term not in known]
        return found

    def _other_sources(self, target: int) -> np.ndarray:
        return np.delete(self.design.source_numbers[target], target)

    def _spline_parents(self, target: int) -> Parents:
        """Greedy parents, without which a product could be a proxy for a plain effect."""
        engine, design = self.engine, self.design
        free = np.arange(design.sources) if design.separate_lags else self._other_sources(target)
        free = free[~np.isin(design.source_nodes[free], (target, *design.covariates))]
        parents: Parents = ()
        while len(free) and len(parents) < min(MAX_PARENTS, engine.capacity // 4):
            best = engine.best_extension(target, parents, free).parents
            degrees = max(engine.width(best) - engine.width(parents), 1) * self.responses
            gain = engine.raw(target, best) - (engine.raw(target, parents) if parents else 0.0)
            if 2 * math.log(2) * engine.rows * gain < chdtri(degrees, 0.05 / len(free)):
                break
            parents, free = best, free[~np.isin(free, best)]
        return parents

    def _promising(
        self, errors: np.ndarray, places: np.ndarray, known: list[Term], threshold: float
    ) -> list[Pair]:
        rows = whitened(errors, np.ones(errors.shape[1])).T.astype(np.float32)
        if not len(rows) or np.square(errors).sum() < NEGLIGIBLE:
            return []
        if len(places) > self.most:
            hints = spread_hints(rows, self.squares).max(axis=0)
            hints[self._places(known)] = np.inf
            places = np.sort(places[np.argsort(-hints[places], kind="stable")[: self.most]])
        columns = self.columns[places]
        scores = np.triu(np.sum([screen(row, columns, columns) for row in rows], axis=0), 1)
        # The screen understates a product that its factors partly explain.
        best = np.flatnonzero(scores > -threshold / 2)
        best = best[np.argsort(-scores.flat[best], kind="stable")[:TRIED]]
        firsts, seconds = places[np.array(np.divmod(best, len(places)))]
        return [(self.terms[a], self.terms[b]) for a, b in zip(firsts, seconds, strict=True)]

    def _sources(self, pair: Pair, target: int) -> frozenset[int]:
        design = self.design
        others = [term for term in pair if term not in design.given_terms(target)]
        if not design.separate_lags:
            return frozenset(design.sources_of(target, tuple(node for node, _ in others)))
        # Delays are looked for one source at a time, so the older factor stands for both.
        return frozenset(self._places(others[-1:]))

    def _places(self, terms: list[Term]) -> list[int]:
        return [self._numbers[term] for term in terms]

    def _blocks(self, terms: list[Term]) -> list[np.ndarray]:
        return [self.design.term_columns(self.engine.features, self.rows, terms)] if terms else []

    def _values(self, pair: Pair) -> np.ndarray:
        return product_values(self.design, self.factors, self.rows, [pair])


def product_values(
    design: Design, factors: np.ndarray, rows: np.ndarray, pairs: list[Pair]
) -> np.ndarray:
    """The products at some rows, as `(rows, pairs)`."""
    values = design.term_values(factors, rows, [term for pair in pairs for term in pair])
    return values[:, ::2] * values[:, 1::2]
