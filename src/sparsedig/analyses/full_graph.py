"""The directed information graph itself (Definition II.1): each edge given all other nodes."""

import math
from contextlib import ExitStack
from dataclasses import replace
from typing import Any

import numpy as np

from sparsedig.analyses.budgets import Columns, budgets_of
from sparsedig.analyses.calls import ESTIMATING, READING, prepared_call, read_for
from sparsedig.analyses.delays import with_delays
from sparsedig.analyses.models import with_model
from sparsedig.design.design import Parents
from sparsedig.errors import InputError, collected_warnings
from sparsedig.estimators.scorer import Scorer
from sparsedig.estimators.tests import TooFewRows
from sparsedig.execution import Runner
from sparsedig.options import Options
from sparsedig.results import Network
from sparsedig.results.document import json_value
from sparsedig.search import Choices
from sparsedig.selection import Selection, select
from sparsedig.statistics.multiple_testing import holm
from sparsedig.statistics.recurrence import recurrence_log_p
from sparsedig.structures.graph import Pick
from sparsedig.structures.largest import graph_of

COLUMNS = ("bits", "p_value", "holm_p_value", "raw_p_value", "significant")


def full_graph(data: Any, *, all_pairs: bool = False, **options: Any) -> Network:
    """Test every edge given all other nodes (Definition II.1), and keep those that pass.

    The chance of any false edge is at most `alpha`, by Holm's procedure.

    Parameters
    ----------
    data
        As in `fit`.
    all_pairs
        Make every tested pair an edge, so that `edges` holds each test. `significant` says which
        pass, and `bits` is given all other nodes.
    **options
        Those of `fit` that describe the data and the estimator, and `alpha`, `targets`, `require`,
        `forbid`, `covariates`, `sources` and `interventions`.

    Returns
    -------
    Network
        As in `fit`, `p_value` is adjusted for all the tests. `raw_p_value` is the edge's own.

    Raises
    ------
    InputError
        If the rows cannot support so much conditioning.

    Examples
    --------
    >>> x = np.random.default_rng(0).integers(0, 2, (500, 3))
    >>> x[1:, 2] = x[:-1, 0] ^ x[:-1, 1]
    >>> full_graph(x).parents
    {0: (), 1: (), 2: (0, 1)}
    """
    knowledge = ("targets", "require", "forbid", "covariates", "sources", "interventions")
    allowed = (*ESTIMATING, "alpha", *knowledge)
    with collected_warnings() as warnings, ExitStack() as stack:
        # The model needs the data as it was read, which the call may rescale.
        columns_named = {name: options.pop(name) for name in READING if name in options}
        given = read_for(data, Options(estimator=options.get("estimator", "auto")), **columns_named)
        call = prepared_call("full_graph", given, options, allowed)
        recording, checked, runner = stack.enter_context(call)
        selection, log_p = _tested(select(recording, checked, runner), checked, runner)
        scorer, alpha, tested = selection.scorer, checked.alpha, ~np.isnan(log_p)
        # Only what passes, and what is required, needs the tests that go back to the rows.
        tasks = [
            (family, scorer.tests.work)
            for family in enumerate(_passing(selection, _adjusted(log_p), alpha))
            if family[1]
        ]
        for (target, parents), robust in runner.map(_robust_log_p, scorer, tasks):
            log_p[target, list(parents)] = np.maximum(log_p[target, list(parents)], robust)
        adjusted = _adjusted(log_p)
        every = [each.sources for each in selection.choices]
        families = every if all_pairs else _passing(selection, adjusted, alpha)
        scorer.fits.warn(families)

        def columns(pick: Pick) -> Columns:
            cells = pick.target, list(pick.parents)
            values = (
                adjusted[cells],
                adjusted[cells],
                np.exp(log_p[cells]),
                adjusted[cells] <= alpha,
            )
            found = {name: each.tolist() for name, each in zip(COLUMNS[1:], values, strict=True)}
            return found | dict(scorer.tests.evidence(*pick[:2]).columns)

        # Nothing was maximised, so nothing bounds other graphs.
        picks = [Pick(*family, scorer.information(*family)) for family in enumerate(families)]
        budgets = budgets_of(
            [graph_of(picks, math.inf)], scorer, selection.positions, columns, runner
        )
    note = (
        f"Each of {tested.sum():,} edges was tested given all other nodes, with Holm's correction "
        f"at alpha = {alpha:g}."
    )
    network = Network(
        recording.names,
        budgets,
        selection.settings | {"structure": "full", "alpha": alpha},
        (*selection.notes, note),
        tuple(warnings),
        edge_columns=(*COLUMNS, *scorer.tests.columns),
        specification=json_value(selection.specification.as_json()),
    )
    network = with_delays(network, selection, recording)
    return with_model(network, given, selection.specification, selection.design, scorer)


def _adjusted(log_p: np.ndarray) -> np.ndarray:
    adjusted, tested = np.ones_like(log_p), ~np.isnan(log_p)
    adjusted[tested] = holm(np.exp(log_p[tested]))
    return adjusted


def _passing(selection: Selection, adjusted: np.ndarray, alpha: float) -> list[Parents]:
    return [
        tuple(sorted({*each.required, *np.flatnonzero(adjusted[each.target] <= alpha).tolist()}))
        for each in selection.choices
    ]


def _tested(selection: Selection, options: Options, runner: Runner) -> tuple[Selection, np.ndarray]:
    """Log p-values as `[target, source]`, with NaN where there can be no edge.

    An automatic lag was chosen for sparse graphs, so it shrinks if it must.
    """
    shorter = selection
    while True:
        scorer, lag = shorter.scorer, shorter.design.lag
        tasks = [
            (each, scorer.tests.work * len(each.sources))
            for each in selection.choices
            if each.sources
        ]
        runner.progress.stage("Testing edges", sum(cost for _, cost in tasks))
        log_p = np.full((len(selection.choices),) * 2, np.nan)
        try:
            for each, values in runner.map(_given_all, scorer, tasks):
                log_p[each.target, list(each.sources)] = values
        except TooFewRows as error:
            own_too = options.target_lag is None and shorter.design.depth > 1
            if options.lag != "auto" or (lag == 1 and not own_too):
                raise InputError(
                    f"The rows cannot support conditioning on every other node: {error}. Use fit, "
                    "which gives each node a few chosen parents, or fewer nodes or a shorter lag."
                ) from None
            lag = max(lag - 1, 1)
            own_lags = shorter.design.own_lags.clip(0, lag if own_too else None)
            note = f"The lag was cut to {lag}, so that the rows can carry every node."
            shorter = replace(
                selection.with_lags(lag, own_lags, runner), notes=(*selection.notes, note)
            )
        else:
            return shorter, log_p


def _given_all(scorer: Scorer, choices: Choices) -> list[float]:
    if len(sources := choices.sources) > scorer.capacity:
        raise TooFewRows(
            f"{scorer.rows:,} rows are too few for {len(sources):,} sources at this lag"
        )
    return scorer.tests.given_all(choices.target, sources)


def _robust_log_p(scorer: Scorer, family: tuple[int, Parents]) -> np.ndarray | float:
    if (scores := scorer.tests.scores(*family)) is None:
        return -math.inf
    if not scorer.tests.must_recur:
        return scores.log_p
    return np.maximum(scores.log_p, recurrence_log_p(scores, scorer.tests.search_costs(*family)))
