"""The order in which the automatic choices are made."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sparsedig.design.delays import Delays, Window
from sparsedig.design.design import Design
from sparsedig.design.gram import check_columns
from sparsedig.design.interventions import with_interventions
from sparsedig.design.nuisance import factor_prediction, with_factors
from sparsedig.errors import InputError, counted, listed, warn
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.search import Choices, possible_edges
from sparsedig.selection import notes
from sparsedig.selection.additivity import additive_targets
from sparsedig.selection.estimator import (
    Candidates,
    candidates_for,
    nonlinear_or_linear,
)
from sparsedig.selection.factors import factors_to_try, pilot_fit
from sparsedig.selection.inputs import effects_or_inputs
from sparsedig.selection.lags import settle_lags
from sparsedig.selection.nuisance import find_nuisance
from sparsedig.selection.specification import Specification
from sparsedig.statistics.residual_correlation import ResidualCorrelations
from sparsedig.structures.knowledge import apply_knowledge


@dataclass(frozen=True, eq=False)
class Selection:
    """A specification, and what was built from it on the way, so that nothing is built twice.

    Attributes:
        choices: The parents that the user allows each node.
        node_count: Of the recording, with those that take no part.
        facts: The settings that the specification does not hold.
        same_step: What a pilot graph left unexplained, if nuisance terms were sought.
    """

    specification: Specification
    design: Design
    scorer: Scorer
    choices: list[Choices]
    node_count: int
    facts: dict[str, object]
    notes: tuple[str, ...]
    same_step: ResidualCorrelations | None

    @property
    def positions(self) -> np.ndarray:
        """The recording's position of each node that the scorer and the choices number."""
        return np.array(self.specification.nodes)

    def with_lags(self, lag: int, own_lags: np.ndarray, runner: Runner) -> "Selection":
        """The same model with another shared window and other own histories."""
        specification = replace(self.specification, lag=lag, own_lags=tuple(own_lags.tolist()))
        design = self.design.with_lags(lag, own_lags, specification.delays)
        scorer = specification.estimator.scorer(design, specification.correction, runner)
        return replace(self, specification=specification, design=design, scorer=scorer)

    @property
    def settings(self) -> dict[str, object]:
        """What to record in a result."""
        specification = self.specification
        own_lags = np.full(self.node_count, min(specification.own_lags))
        own_lags[self.positions] = specification.own_lags
        chosen = {
            "lag": max(specification.lag, specification.delays.longest),
            "target_lag": own_lags.tolist() if np.ptp(own_lags) else own_lags.item(0),
            "correction": specification.correction,
            "adjust": specification.nuisance is not None,
        }
        if specification.delays.max_lag:
            chosen["max_lag"] = specification.delays.max_lag
        return specification.estimator.settings() | chosen | self.design.settings() | self.facts

    def check_capacity(self, parents: int) -> None:
        """Refuse a request that gives some node more parents than the rows can carry."""
        if parents > self.scorer.capacity:
            raise InputError(
                f"Too few rows: this needs a node with {counted(parents, 'parent')}, and "
                f"{self.scorer.rows} rows carry at most {self.scorer.capacity} at this lag. Ask "
                "for fewer edges or a shorter lag."
            )


class _Terms(NamedTuple):
    """An estimator with its lags, bound to a design."""

    candidates: Candidates
    design: Design
    scorer: Scorer
    notes: tuple[str, ...]


def select(
    recording: Recording,
    options: Options,
    runner: Runner,
    own_lags: Mapping[str, int] = {},
    windows: Mapping[tuple[str, str], Window] = {},
) -> Selection:
    """Choose the estimator, the nuisance terms and the lags, in that order.

    Hidden factors come last, as they show in what the rest leaves. The lags are then chosen again.
    `own_lags` fixes the own history of nodes, and `windows` the lags of pairs, by their spelling.
    """
    candidates = candidates_for(recording, options)
    usable = candidates.nodes
    if candidates.estimator.is_linear and options.sources is None:
        # Even the lists of possible parents grow with the square of the nodes.
        depth = max(1 if each == "auto" else int(each) for each in (options.lag, options.own_lag))
        check_columns(len(usable) * depth, len(usable), depth)
    knowledge, estimator = apply_knowledge(recording, usable, options), candidates.estimator
    raw = replace(
        estimator.design(estimator.encoded(recording.select(usable))),
        covariates=knowledge.covariates,
        parents_from=knowledge.few_sources,
    )
    raw = with_interventions(raw, knowledge.interventions)
    choices, covered = knowledge.choices, possible_edges(knowledge.choices)
    given = [
        own_lags.get(str(name), min(own_lags.values())) for name in raw.recording.names if own_lags
    ]
    places = {str(name): place for place, name in enumerate(raw.recording.names)}
    known = {
        (places[source], places[target]): lags
        for (source, target), lags in windows.items()
        if source in places and target in places and lags[-1] < raw.history.max()
    }

    def terms_for(base: Design, candidates: Candidates) -> _Terms:
        lags = settle_lags(base, candidates.estimator, choices, options, runner)
        richer = nonlinear_or_linear(
            candidates, base.with_lags(*lags[:2], lags.delays), covered, options, runner
        )
        if richer is not candidates:
            lags = settle_lags(base, richer.estimator, choices, options, runner)
        delays = Delays(known) if known else lags.delays
        design = base.with_lags(lags.lag, np.array(given) if given else lags.own_lags, delays)
        built = None if given or known else lags.scorer
        scorer = built or richer.estimator.scorer(design, options.correction, runner)
        return _Terms(richer, design, scorer, lags.notes)

    nuisance, base = None, raw
    if options.adjusts:
        takes_states = estimator.takes_states
        nuisance = find_nuisance(raw.recording, takes_states, runner, knowledge.interventions)
        nuisance = effects_or_inputs(raw.recording, nuisance, takes_states)
        base = nuisance.without_factors(raw, takes_states)
    terms, pilot = terms_for(base, candidates), None
    if nuisance is not None:
        pilot = pilot_fit(terms.scorer, choices, runner)
        # A series with same-step children would pass for a factor, which hides its own past.
        factors = None if options.same_step else factors_to_try(pilot, terms.design)
        if factors and (found := factor_prediction(base, factors, runner)):
            nuisance = replace(nuisance, factors=replace(factors, found=found.factors))
            terms = terms_for(
                with_factors(base, found, candidates.estimator.takes_states), candidates
            )
    if runner.deadline.passed:
        warn("The fit was stopped early, so some lags and hidden factors were not sought.")

    (_, estimator, _, reasons), design = terms.candidates, terms.design
    if options.estimator == "auto" and options.correction and estimator.takes_states:
        estimator = additive_targets(design, terms.scorer, choices, runner)
        if estimator.additive:
            terms = terms._replace(scorer=estimator.scorer(design, True, runner))
    for group in estimator.duplicates(design):
        names = listed(design.recording.names[node] for node in group)
        warn(f"These are copies of each other, so the first wins ties: {names}.")
    specification = Specification(
        tuple(usable.tolist()),
        estimator,
        design.lag,
        tuple(design.own_lags.tolist()),
        design.covariates,
        bool(options.correction),
        nuisance,
        design.delays,
        knowledge.interventions,
    )
    allowed = notes.allowances(nuisance, raw.recording) if nuisance else []
    lines_of_notes = (
        f"Read {len(recording.names):,} nodes and {design.summary()}.",
        *recording.notes,
        *(each.sentence for each in allowed),
        *notes.missing_values(raw.recording, design),
        *reasons,
        notes.model(estimator, design, options),
        *terms.notes,
        *terms.scorer.fits.notes(),
    )
    facts = {
        "adjusted_for": list(dict.fromkeys(each.name for each in allowed))
    } | knowledge.settings
    return Selection(
        specification,
        design,
        terms.scorer,
        choices,
        len(recording.names),
        facts,
        lines_of_notes,
        pilot.same_step if pilot else None,
    )
