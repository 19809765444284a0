"""Find the best graph: select a model, search, test, resample."""

from collections.abc import Hashable
from dataclasses import fields
from os import PathLike
from typing import Any

from sparsedig.analyses.calls import read_for
from sparsedig.analyses.delays import with_delays
from sparsedig.analyses.lagged import lagged_fit
from sparsedig.analyses.models import with_model
from sparsedig.analyses.same_step import select_structural, structural_fit
from sparsedig.design.screening import within_range
from sparsedig.errors import collected_warnings
from sparsedig.estimators import Estimator
from sparsedig.execution.setup import runner_for
from sparsedig.options import Edges, Interventions, Names, Options, PerNode
from sparsedig.recording import Recording
from sparsedig.results import Network
from sparsedig.results.document import json_value
from sparsedig.selection import Selection, select


def fit(
    data: Any,
    k: int | str = "auto",
    *,
    in_degree: PerNode | None = None,
    connected: bool = False,
    same_step: bool = False,
    estimator: str | Estimator = "auto",
    lag: int | str = "auto",
    max_lag: int | None = None,
    target_lag: int | str | None = None,
    correction: bool = True,
    adjust: bool | None = None,
    alpha: float = 0.05,
    max_parents: PerNode | None = None,
    search: str = "auto",
    time: Hashable = None,
    trial: Hashable = None,
    subject: Any = None,
    targets: Names | None = None,
    sources: Names | PathLike[str] | None = None,
    interventions: Interventions | None = None,
    require: Edges = (),
    forbid: Edges = (),
    covariates: Names = (),
    bootstrap: int = 0,
    workers: int | None = None,
    client: Any = None,
    device: str = "cpu",
    checkpoint: str | PathLike[str] | None = None,
    time_limit: float | None = None,
    progress: bool | None = None,
    seed: int | None = 0,
) -> Network:
    """Find the directed links that best explain a recording.

    Parameters
    ----------
    data
        A path, an array `(time, nodes)` or `(trials, time, nodes)`, a list of trials, a
        data frame, or a `Recording` from `read` or `from_spikes`.
    k
        The number of edges. `"auto"` keeps those that pass a test at the false-discovery rate
        `alpha`, and `"likely"` all that are more likely than not.
    in_degree
        Instead of `k`, the number of parents of each node.
    connected
        With `in_degree`, one root has no parents and reaches every node.
    same_step
        Let edges of lag 0 be chosen too. They count towards `k`, and form no cycle.
    estimator
        A name such as `"discrete"` or `"gaussian"`, or an `Estimator`.
    lag
        Sources enter with lags 1 to `lag`.
    max_lag
        How far automatic delays are sought, in steps. By default, as far as the rows allow.
    target_lag
        The length of a target's own history. It follows `lag` unless given.
    correction
        Optimise bias-corrected information, not the raw maximum-likelihood value.
    adjust
        Look for outliers, missing values, trends, breaks, seasons, trial effects and hidden
        factors, and allow for them. It follows `correction` unless given.
    alpha
        The false-discovery rate of `k="auto"` and of the `significant` column.
    max_parents
        The most parents that a node may have.
    search
        `"auto"` proves what a fixed amount of work allows, `"exact"` finishes the proof
        at any cost, and `"greedy"` only adds one best parent after another.
    time
        The time column, where the data does not make it plain.
    trial
        The trial column, likewise.
    subject
        The column that names subjects, a label for each trial, or `True` where each trial or each
        input of a list is a subject. Edges are then claims about the population.
    targets
        The only nodes that get parents.
    sources
        The only nodes that may be parents, or the path of a list of them.
    interventions
        For each trial's label, the nodes that were set from outside in it, or the path of such a
        table. They are sources in that trial, but not targets.
    require
        `(source, target)` pairs that must be edges. They count towards `k`.
    forbid
        `(source, target)` pairs that may not be edges.
    covariates
        Nodes that every target is conditioned on, at no cost in edges.
    bootstrap
        The number of resamples for the `stability` column.
    workers
        The number of threads. By default, one for each processor.
    client
        A `dask.distributed` client to spread the work over.
    device
        `"cpu"`, or `"cuda"` for the discrete estimator's exhaustive search.
    checkpoint
        A file in which finished work is kept, and from which a rerun resumes.
    time_limit
        Seconds after which the fit returns its best graph so far.
    progress
        Whether to draw a progress bar. By default, only in a terminal or notebook.
    seed
        For the resamples of `bootstrap`. Nothing else depends on it.

    Returns
    -------
    Network
        The graph, the best graph for each smaller budget, and what is proved of them.

    References
    ----------
    Quinn, Pinar, Gao and Su, "Sparse Approximations of Directed Information Graphs".

    Examples
    --------
    >>> import numpy as np
    >>> x = np.random.default_rng(0).integers(0, 2, (500, 3))
    >>> x[1:, 2] = x[:-1, 0] ^ x[:-1, 1]
    >>> fit(x).parents
    {0: (), 1: (), 2: (0, 1)}
    """
    given = locals()
    options = Options(
        **{each.name: given[each.name] for each in fields(Options) if each.name in given}
    )
    with collected_warnings():
        if subject is not None and subject is not False:
            from sparsedig.analyses.population import fit_population

            return fit_population(data, subject, options, {"time": time, "trial": trial})
        return fit_recording(read_for(data, options, time=time, trial=trial), options)


def fit_recording(recording: Recording, options: Options, part: Selection | None = None) -> Network:
    """`part` has choices that are made already. Its design need not match, so there is no model."""
    choose, fit_to = (
        (select_structural, structural_fit) if options.same_step else (select, lagged_fit)
    )
    with collected_warnings() as warnings, runner_for(options, recording) as runner:
        selection = part or choose(within_range(recording), options, runner)
        fitted = fit_to(selection, options, runner)
    settings = selection.settings | {
        "k": options.k if options.chooses_k else fitted.budgets[-1].k,
        "alpha": float(options.alpha),
        "search": options.search,
        "bootstrap": int(options.bootstrap or 0),
        "seed": None if options.seed is None else int(options.seed),
    }
    kept = "Kept the edges that are more likely than not."
    if options.k == "auto":
        kept = f"Kept the edges that pass at a false-discovery rate of {options.alpha:.3g}."
    network = Network(
        recording.names,
        fitted.budgets,
        settings | ({"same_step": True} if options.same_step else {}),
        selection.notes + (kept,) * options.chooses_k,
        tuple(warnings),
        edge_columns=fitted.columns,
        specification=json_value(selection.specification.as_json()),
        pairs=fitted.pairs,
        left_out=fitted.left_out,
    )
    network = with_delays(network, selection, recording)
    if part:
        return network
    return with_model(
        network, recording, selection.specification, selection.design, selection.scorer
    )
