"""The public functions. Each reads its data, prepares a study and hands it on."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import fields
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd

from sparsedig.analyses.directed_information import measure
from sparsedig.analyses.edge_columns import describe
from sparsedig.analyses.edge_scores import rank_edges
from sparsedig.analyses.fit import analyse
from sparsedig.design.screening import within_range
from sparsedig.errors import InputError, collected_warnings, listed
from sparsedig.estimators import Estimator
from sparsedig.estimators.oracle import Information, OracleScorer
from sparsedig.execution import Runner
from sparsedig.execution.setup import runner_for
from sparsedig.inference.preparing import prepare
from sparsedig.options import Edges, Names, Options, PerNode, is_whole
from sparsedig.readers import read
from sparsedig.recording import Recording
from sparsedig.results import Network
from sparsedig.search import Search
from sparsedig.structures.knowledge import apply_knowledge
from sparsedig.structures.optimum import best_graphs

READING = ("time", "trial")
ESTIMATING = ("estimator", "lag", "target_lag", "correction", "adjust", "workers", "progress")


def fit(
    data: Any,
    k: int | str = "auto",
    *,
    in_degree: PerNode | None = None,
    connected: bool = False,
    estimator: str | Estimator = "auto",
    lag: int | str = "auto",
    target_lag: int | str | None = None,
    correction: bool = True,
    adjust: bool | None = None,
    alpha: float = 0.05,
    max_parents: PerNode | None = None,
    search: str = "auto",
    time: Hashable = None,
    trial: Hashable = None,
    targets: Names | None = None,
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

    Args:
        data: A path, an array `(time, nodes)` or `(trials, time, nodes)`, a list of trials, a
            data frame, or a `Recording` from `read` or `from_spikes`.
        k: The number of edges, or `"auto"` for those that the data supports.
        in_degree: Instead of `k`, the number of parents of each node.
        connected: With `in_degree`, one root has no parents and reaches every node.
        estimator: A name such as `"discrete"` or `"gaussian"`, or an `Estimator`.
        lag: Sources enter with lags 1 to `lag`.
        target_lag: The length of a target's own history. It follows `lag` unless given.
        correction: Optimise bias-corrected information, not the raw maximum-likelihood value.
        adjust: Look for trends, seasons, trial levels and a shared stimulus, and allow for them.
            It follows `correction` unless given.
        alpha: The error rate of `k="auto"` and of the `significant` column.
        max_parents: The most parents that a node may have.
        search: `"auto"` proves what a fixed amount of work allows, `"exact"` finishes the proof
            at any cost, and `"greedy"` only adds one best parent after another.
        time: The time column, where the data does not make it plain.
        trial: The trial column, likewise.
        targets: The only nodes that get parents.
        require: `(source, target)` pairs that must be edges. They count towards `k`.
        forbid: `(source, target)` pairs that may not be edges.
        covariates: Nodes that every target is conditioned on, at no cost in edges.
        bootstrap: The number of resamples for the `stability` column.
        workers: The number of threads. By default, one for each processor.
        client: A `dask.distributed` client to spread the work over.
        device: `"cpu"`, or `"cuda"` for the discrete estimator's exhaustive search.
        checkpoint: A file in which finished work is kept, and from which a rerun resumes.
        time_limit: Seconds after which the search returns its best graph so far.
        progress: Whether to draw a progress bar. By default, only in a terminal or notebook.
        seed: For the resamples of `bootstrap`. Nothing else depends on it.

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
        return fit_recording(_read(data, options, time=time, trial=trial), options)


def fit_recording(recording: Recording, options: Options) -> Network:
    with collected_warnings() as warnings, runner_for(options, recording) as runner:
        study = prepare(within_range(recording), options, runner)
        budgets, settings, notes = analyse(study, options, runner)
    return Network(
        recording.names, budgets, study.settings | settings, study.notes + notes, tuple(warnings)
    )


def directed_information(
    data: Any, sources: Any, target: Hashable, given: Any = (), **options: Any
) -> float:
    """The bits per step that the past of `sources` adds to that of `target` and `given`.

    This is equation 3 of the paper. `sources` and `given` are nodes, or lists of them. The options
    are `estimator`, `lag`, `target_lag`, `correction`, `adjust`, `time` and `trial`, as in `fit`.

    >>> x = np.random.default_rng(0).integers(0, 2, (5000, 2))
    >>> x[1:, 1] = x[:-1, 0]
    >>> round(directed_information(x, 0, 1), 2)
    1.0
    """
    with prepared_call("directed_information", data, options, ESTIMATING) as call:
        return measure(*call, sources, target, given)


def edge_scores(data: Any, **options: Any) -> pd.DataFrame:
    """Rank every pair of nodes: a higher score is more likely an edge. Rows are sources.

    The options are those of `fit` that describe the data, the estimator and what is known.
    """
    allowed = (*ESTIMATING, "targets", "forbid", "covariates", "client")
    with prepared_call("edge_scores", data, options, allowed) as (recording, checked, runner):
        scores = rank_edges(recording, checked, runner)
    sources, targets = (
        pd.Index(recording.names, name=name, tupleize_cols=False) for name in ("source", "target")
    )
    return pd.DataFrame(scores, sources, targets)


def optimal_edges(
    information: Information,
    nodes: int | Iterable[Hashable],
    k: int,
    *,
    max_parents: PerNode | None = None,
    search: str = "exact",
) -> Network:
    """Run the paper's two algorithms on your own measure.

    Args:
        information: Called as `information(target, parents)` with a tuple of one or more nodes,
            in the order of `nodes`. No parents are worth 0.
        nodes: The nodes' labels, or how many there are.

    >>> worth = {("c", ("a", "b")): 1.0, ("b", ("a",)): 0.4}
    >>> network = optimal_edges(lambda *family: worth.get(family, 0.0), "abc", 2)
    >>> network.parents["c"], network.at(1).parents["b"]
    (('a', 'b'), ('a',))
    """
    names = tuple(range(nodes) if isinstance(nodes, int | np.integer) else nodes)
    if len(names) < 2 or len(set(names)) < len(names):
        raise InputError(f"nodes must be two or more distinct labels, not {listed(names)}.")
    if not is_whole(k):
        raise InputError(f"k must be a whole number from 0 up, not {k!r}.")
    options, positions = Options(k=k, max_parents=max_parents, search=search), np.arange(len(names))
    knowledge = apply_knowledge(Recording(np.empty((0, len(names))), names), positions, options)
    scorer = OracleScorer(information, names)
    with Runner(workers=1, progress=None) as runner:
        graphs = best_graphs(scorer, knowledge.choices, k, Search.for_options(runner, options))
        budgets = describe(graphs, scorer, positions, lambda pick: {}, runner)
    return Network(names, budgets, {"k": int(k), "search": search} | knowledge.settings)


@contextmanager
def prepared_call(
    function: str, data: Any, options: dict[str, Any], allowed: tuple[str, ...]
) -> Iterator[tuple[Recording, Options, Runner]]:
    """Read the data and check the options of a function that takes only some of `fit`'s."""
    if unknown := [name for name in options if name not in (*allowed, *READING)]:
        raise InputError(f"{function} takes no {listed(unknown)}. It takes {listed(allowed, 30)}.")
    checked = Options(**{name: options[name] for name in options if name not in READING})
    recording = _read(data, checked, **{name: options[name] for name in options if name in READING})
    with collected_warnings(), runner_for(checked, recording) as runner:
        yield within_range(recording), checked, runner


def _read(data: Any, options: Options, **columns: Any) -> Recording:
    """Naming the spikes estimator says that the data is event times."""
    if (
        not isinstance(data, Recording)
        and getattr(options.estimator, "name", options.estimator) == "spikes"
    ):
        columns["spikes"] = True
    return read(data, **columns)
