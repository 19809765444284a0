"""The directed information graph itself (Definition II.1): each edge given all other nodes."""

import math
from dataclasses import replace

import numpy as np

from sparsedig.analyses.edge_columns import Columns, describe
from sparsedig.errors import InputError
from sparsedig.estimators.counting.engine import CountingScorer
from sparsedig.estimators.counting.tables import contexts_of
from sparsedig.estimators.covariance.engine import CovarianceScorer
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.inference.preparing import prepare
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.results.network import Budget
from sparsedig.search import Choices
from sparsedig.structures.graph import Pick
from sparsedig.structures.largest import graph_of

# With fewer rows than this for each combination of states that occurs, few can be compared.
ROWS_PER_CONTEXT = 5


class _Unsupported(Exception):
    """Why the rows cannot carry a target's sources all at once."""


def full_budgets(
    recording: Recording, options: Options, runner: Runner
) -> tuple[tuple[Budget, ...], dict[str, object], tuple[str, ...]]:
    """The edges that pass Holm's procedure, and the required ones, with settings and notes."""
    study, tests = _tested_study(recording, options, runner)
    scorer, nodes = study.scorer, len(study.usable)
    log_p = np.full((nodes, nodes), np.nan)
    kept = np.zeros((nodes, nodes), bool)
    for choices, values in tests:
        log_p[choices.target, list(choices.sources)] = values
        kept[choices.target, list(choices.required)] = True
    p_values, tested = np.exp(log_p), ~np.isnan(log_p)
    adjusted = np.ones_like(p_values)
    adjusted[tested] = holm(p_values[tested])
    kept |= adjusted <= options.alpha

    def pick(target: int) -> Pick:
        parents = tuple(np.flatnonzero(kept[target]).tolist())
        return Pick(target, parents, scorer.information(target, parents))

    def columns(pick: Pick) -> Columns:
        cells, evidence = (pick.target, list(pick.parents)), scorer.evidence(*pick[:2])
        return {
            "p_value": p_values[cells].tolist(),
            "holm_p_value": adjusted[cells].tolist(),
            "significant": (adjusted[cells] <= options.alpha).tolist(),
        } | (evidence.columns if evidence else {})

    # Nothing was maximised, so nothing bounds other graphs.
    graph = graph_of([pick(target) for target in range(nodes)], math.inf)
    settings = study.settings | {"structure": "full", "alpha": options.alpha}
    note = (
        f"Each of {tested.sum():,} edges was tested given all other nodes, with Holm's correction "
        f"at alpha = {options.alpha:g}."
    )
    return describe([graph], scorer, study.usable, columns, runner), settings, (*study.notes, note)


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's adjusted p-values, which bound the chance of any false edge under any dependence.

    >>> holm(np.array([0.04, 0.01, 0.03])).round(2).tolist()
    [0.06, 0.03, 0.06]
    """
    order, adjusted = np.argsort(p_values), np.empty_like(p_values)
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(adjusted, 1.0)


def _tested_study(
    recording: Recording, options: Options, runner: Runner
) -> tuple[Study, list[tuple[Choices, list[float]]]]:
    """Test every edge. An automatic lag was chosen for sparse graphs, so it shrinks if it must."""
    automatic = options.lag == "auto"
    notes: tuple[str, ...] = ()
    while True:
        study = prepare(recording, options, runner)
        scorer, targets = study.scorer, [each for each in study.choices if each.sources]
        tasks = [(each, scorer.evidence_work * len(each.sources)) for each in targets]
        runner.progress.stage("Testing edges", sum(cost for _, cost in tasks))
        try:
            tests = list(runner.map(_test, scorer, tasks))
        except _Unsupported as error:
            if not automatic or study.design is None or options.lag == 1:
                raise InputError(
                    f"The rows cannot support conditioning on every other node: {error}. Use fit, "
                    "which gives each node a few chosen parents, or fewer nodes or a shorter lag."
                ) from None
            options = replace(options, lag=max(study.design.lag - 1, 1))
            notes = (f"The lag was cut to {options.lag}, so that the rows can carry every node.",)
        else:
            return replace(study, notes=study.notes + notes), tests


def _test(scorer: Scorer, choices: Choices) -> list[float]:
    target, sources = choices.target, choices.sources
    shortage = f"{scorer.rows:,} rows are too few for {len(sources):,} sources at this lag"
    if len(sources) > scorer.capacity:
        raise _Unsupported(shortage)
    if (log_p := scorer.evidence_given_all(target, sources)) is not None:
        return log_p
    engine = getattr(scorer, "inner", scorer)
    if isinstance(engine, CovarianceScorer):
        raise _Unsupported(f"{shortage}, or some series are nearly mixes of others")
    if isinstance(engine, CountingScorer):
        labels, _ = contexts_of(engine.sources, engine.target(target), np.array(sources, np.int64))
        if (contexts := np.count_nonzero(np.bincount(labels))) * ROWS_PER_CONTEXT > scorer.rows:
            raise _Unsupported(
                f"{scorer.rows:,} rows fall into {contexts:,} combinations of past states, and a "
                f"test needs {ROWS_PER_CONTEXT} rows for each"
            )
    if (evidence := scorer.evidence(target, sources)) is None:
        raise InputError("This estimator has no test of an edge. Use fit with a number of edges.")
    return evidence.log_p
