"""Test one hypothesis that was named in advance."""

import math
from collections.abc import Hashable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from sparsedig.analyses.calls import ESTIMATING, prepared_call
from sparsedig.analyses.directed_information import Hypothesis, hypothesis_of
from sparsedig.errors import InputError, collected_warnings
from sparsedig.estimators.tails import chi_square_log_p, f_log_p
from sparsedig.search import Choices
from sparsedig.statistics.family_tests import FamilyTests
from sparsedig.statistics.names import name_of_test


@dataclass(frozen=True)
class EdgeTest:
    """What `edge_test` found.

    Attributes
    ----------
    bits : float
        What the sources add, in bits per step, as `directed_information` gives it.
    p_value : float
        Of this one hypothesis. It pays for the choice of a delay, and for no search over pairs.
    test : str
        The test's name.
    settings : dict
        The estimator and lags that were used.
    notes, warnings : tuple of str
        As in a `Network`.
    """

    bits: float
    p_value: float
    test: str
    settings: dict[str, Any] = field(default_factory=dict, repr=False)
    notes: tuple[str, ...] = field(default=(), repr=False)
    warnings: tuple[str, ...] = field(default=(), repr=False)


def edge_test(
    data: Any, sources: Any, target: Hashable, given: Any = (), **options: Any
) -> EdgeTest:
    """Test whether the past of `sources` helps to predict `target`, beyond its own and `given`'s.

    Only the nodes that are named take part. The p-value is not valid for an edge that was picked
    from a fit to the same data. With a linear estimator, a whole-number `lag` and `adjust=False`,
    this is Granger's F test.

    Parameters
    ----------
    data
        As in `fit`.
    sources, given
        Nodes, or lists of them. Several sources are tested together.
    target
        One node.
    **options
        Those of `fit` that describe the data and the estimator.

    Returns
    -------
    EdgeTest

    Examples
    --------
    >>> x = np.random.default_rng(0).standard_normal((500, 2))
    >>> x[1:, 1] += 0.3 * x[:-1, 0]
    >>> edge_test(x, 0, 1).p_value < 1e-6, edge_test(x, 1, 0).p_value < 0.05
    (True, False)
    """
    with (
        collected_warnings() as warnings,
        prepared_call("edge_test", data, options, ESTIMATING) as (recording, checked, runner),
    ):
        found = hypothesis_of(recording, checked, runner, sources, target, given)
        if found is None:
            raise InputError("There is nothing to test: the target and some source have to vary.")
        selection, design = found.selection, found.selection.design
        is_plain = not (design.adjusted or design.recording.categories or checked.lag == "auto")
        if is_plain and selection.specification.estimator.is_linear:
            log_p, name = _granger_log_p(found), "Granger's F test"
        else:
            log_p, name = _sequential_log_p(found), name_of_test(selection.settings)
            several = len(found.parents) - len(found.given) > 1
            name += "; each source given the earlier ones, combined by Fisher's method" * several
        return EdgeTest(
            found.bits,
            max(math.exp(log_p), 1e-300),
            name,
            selection.settings,
            selection.notes,
            tuple(warnings),
        )


def _granger_log_p(hypothesis: Hypothesis) -> float:
    selection, target, parents, given = hypothesis
    scorer, design = selection.scorer, selection.design
    gain = scorer.raw(target, parents) - (scorer.raw(target, given) if given else 0.0)
    residual_df = scorer.rows - 1 - len(design.given_terms(target)) - scorer.width(parents)
    wald = residual_df * math.expm1(2 * math.log(2) * gain)
    return f_log_p(wald, scorer.width(parents) - scorer.width(given), residual_df)


def _sequential_log_p(hypothesis: Hypothesis) -> float:
    """Nested tests are independent where no source acts, and the last one sees an XOR."""
    selection, target, parents, held = hypothesis
    # With every parent required, the tests pay for no search.
    tests = FamilyTests(selection.scorer, Choices(target, parents, np.zeros(0, np.int64), 0))
    total, sources = 0.0, sorted({*parents} - {*held})
    for source in sources:
        held = tuple(sorted((*held, source)))
        total += tests.final(held).log_p[held.index(source)]
    return chi_square_log_p(-2 * total, 2 * len(sources))
