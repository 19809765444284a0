"""The edges that differ between two conditions or groups."""

from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sparsedig.analyses.groups import Groups, grouped, study_of_groups
from sparsedig.analyses.parts import marked, pass_on_warnings, split_options
from sparsedig.analyses.population import check_options, check_subjects, population_network
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.sums import Sums
from sparsedig.errors import InputError, collected_warnings, counted, listed, warn
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.recording import Recording
from sparsedig.results import Network
from sparsedig.results.changes import Comparison
from sparsedig.statistics.differences import (
    Estimate,
    combined,
    family_wise,
    jackknifed,
    mean_of,
    steadier_scale,
)
from sparsedig.statistics.part_regressions import degrees_of
from sparsedig.statistics.strengths import Measured, directions, measure, strengths

Subjects = dict[Hashable, Recording]


class _Tested(NamedTuple):
    """The arrays have strengths and slopes along their first axis, and then edges."""

    sums: Sums
    networks: list[Network]
    conditions: list[Estimate]
    difference: Estimate
    p_values: np.ndarray


def compare(
    a: Any,
    b: Any = None,
    *,
    by: Any = None,
    subject: Any = None,
    paired: bool | None = None,
    **options: Any,
) -> Comparison:
    """Find the edges that differ in presence, strength or sign between two conditions.

    The difference itself is tested, and the chance of any false one is at most `alpha`. Unequal
    lengths, gains, noise levels and own dynamics are no difference.

    Parameters
    ----------
    a, b
        The data of each condition, as in `fit`. With `by`, `a` holds both.
    by
        The column that names the two conditions, or a label for each trial.
    subject
        As in `fit`. Differences are then claims about the population.
    paired
        Whether both conditions have the same subjects. By default, they do if a column names the
        same ones in both. With no such column, trials are paired in their order.
    **options
        Those of `fit`, except `same_step`, `interventions`, `bootstrap`,
        `checkpoint`, `time_limit` and `device`.

    Returns
    -------
    Comparison

    Examples
    --------
    >>> a, b = np.random.default_rng(0).standard_normal((2, 500, 3))
    >>> b[1:, 2] += 0.5 * b[:-1, 0]
    >>> compare(a, b).edges[["source", "target", "change", "significant"]]
       source  target   change  significant
    0       0       2  appears         True
    """
    return compare_data(a, b, by, subject, paired, *split_options("compare", options))


def compare_data(
    a: Any,
    b: Any,
    by: Any,
    subject: Any,
    paired: bool | None,
    options: Options,
    reading: Mapping[str, Any],
) -> Comparison:
    if (b is None) == (by is None):
        raise InputError(f"Give two inputs to compare, or one with {option('by')}.")
    if paired not in (None, True, False):
        raise InputError(f"paired must be True, False or None, not {paired!r}.")
    subject = (paired or None) if subject is None or subject is False else subject
    with collected_warnings() as warnings:
        conditions = _conditions(a, b, by, subject, options, reading)
        labels, (first, second) = list(conditions), conditions.values()
        if subject is not None:
            check_options(options)
            is_named = subject is not True or by is not None
            shared = [each for each in first if each in second] if is_named else []
            if paired := bool(shared) if paired is None else paired:
                first, second = _matched(first, second, shared, subject is True)
            for label, some in zip(labels, (first, second), strict=True):
                check_subjects(len(some), f"condition {label!r} has")
        names = [
            f"subject {each!r} of " * (subject is not None) + f"condition {label!r}"
            for label, some in zip(labels, (first, second), strict=True)
            for each in some
        ]
        with study_of_groups([*first.values(), *second.values()], names, options) as groups:
            pooled = groups.study.pooled_edges()
            if subject is None:
                tested, units = _by_blocks(groups, pooled), "blocks of time as the units"
            else:
                tested = _by_subjects(groups, pooled, [[*first], [*second]], bool(paired))
                units = f"{len(first)} and {len(second)} subjects as the units"
                units = f"{counted(len(first), 'paired subject')} as the units" if paired else units
    study, note = (
        groups.study,
        (
            f"Each difference was tested with {units}. The chance of any false one is at most "
            f"{options.alpha:.3g}."
        ),
    )
    return Comparison(
        tuple(tested.networks),
        _table(groups, tested, pooled),
        study.settings | ({} if subject is None else {"paired": bool(paired)}),
        (*study.selection.notes, note),
        tuple(warnings),
        conditions=(labels[0], labels[1]),
    )


def _conditions(
    a: Any, b: Any, by: Any, subject: Any, options: Options, reading: Mapping[str, Any]
) -> dict[Hashable, Subjects]:
    within = {} if subject is None else {"subject": subject}
    if by is None:
        parts = {
            (label, *key): part
            for label, data in (("a", a), ("b", b))
            for key, part in grouped(data, within, options, reading).items()
        }
    else:
        parts = grouped(a, {"by": by} | within, options, reading)
    conditions: dict[Hashable, Subjects] = {}
    for key, part in parts.items():
        conditions.setdefault(key[0], {})[key[-1]] = part
    if len(conditions) != 2:
        raise InputError(
            f"A comparison needs two conditions, and {option('by')} gives {len(conditions):,}: "
            f"{listed(conditions)}. Keep the rows of two."
        )
    return conditions


def _matched(
    first: Subjects, second: Subjects, shared: list[Hashable], by_order: bool
) -> tuple[Subjects, Subjects]:
    if shared:
        if alone := [each for each in (*first, *second) if each not in shared]:
            warn(f"Left out, as they are in only one condition: subjects {listed(alone)}.")
        return {each: first[each] for each in shared}, {each: second[each] for each in shared}
    if not by_order or len(first) != len(second):
        raise InputError(
            f"The conditions cannot be paired: one has the subjects {listed(first)}, and the other "
            f"{listed(second)}. Use {option('paired', False)}."
        )
    return first, second


def _by_blocks(groups: Groups, pooled: np.ndarray) -> _Tested:
    study, spans, _ = groups
    networks = study.fits(spans)
    pass_on_warnings(networks, "condition")
    graphs = [pooled, *map(study.edges_of, networks)]
    if study.options.k != "auto" or study.options.in_degree is not None:
        graphs += study.supported_edges(spans)
    sums = study.sums(graphs, spans)
    conditions = jackknifed(sums, spans, groups.slope_units(sums), study.runner)
    difference = combined(conditions, [-1, 1])
    p_values = difference.p_values(degrees_of(sums)[sums.edges])
    return _Tested(sums, networks, conditions, difference, p_values)


def _by_subjects(
    groups: Groups, pooled: np.ndarray, labels: list[list[Hashable]], paired: bool
) -> _Tested:
    study, spans, _ = groups
    halves = slice(len(labels[0])), slice(len(labels[0]), None)
    wholes = [(spans[half][0][0], spans[half][-1][1]) for half in halves]
    own = [pooled, pooled]
    for k in dict.fromkeys(["auto", study.options.k]):
        fits = study.fits(wholes, replace(study.options, k=k))
        own = [np.r_[known, study.edges_of(new)] for known, new in zip(own, fits, strict=True)]
    sums = study.sums(own, spans)
    found = measure(sums, spans, study.runner)
    along, networks = directions(sums, found), []
    for half, candidates, names in zip(halves, own, labels, strict=True):
        some = Measured(*(each[half] for each in found))
        networks.append(
            population_network(study, sums, some, along, candidates, spans[half], names)
        )
    strength, _, slope = strengths(sums, found, along)
    # Subjects' own gains would swamp their slopes, so a condition's typical units stand for all.
    units = np.abs(slope) * reciprocal(np.abs(strength)) * groups.slope_units(sums)
    for half in halves:
        units[half] = np.exp(mean_of(np.log(np.where(units[half] > 0, units[half], np.nan))).value)
    both = np.stack([strength, strength * units], axis=1)
    conditions = [mean_of(both[half]) for half in halves]
    difference = (
        mean_of(both[halves[1]] - both[halves[0]]) if paired else combined(conditions, [-1, 1])
    )
    return _Tested(sums, networks, conditions, difference, difference.p_values())


def _table(groups: Groups, tested: _Tested, pooled: np.ndarray) -> dict[str, np.ndarray]:
    """The edges of either network, and any others that differ."""
    study, (sums, networks, conditions, difference, own) = groups.study, tested
    scale = steadier_scale(*conditions)
    p_values = family_wise(own[scale], marked(sums, pooled), study.pairs)
    differs = p_values <= study.options.alpha
    first, second = (each.value[scale] for each in conditions)
    before, after = (marked(sums, study.edges_of(each)) for each in networks)
    kinds = {
        "": ~differs,
        "appears": after & ~before,
        "vanishes": before & ~after,
        "reverses": first * second < 0,
        "stronger": np.abs(second) > np.abs(first),
    }
    table = study.ends(sums) | {
        "strength_a": conditions[0].value[0],
        "strength_b": conditions[1].value[0],
        "difference": difference.value[0],
        "std_error": np.sqrt(difference.variance[0]),
        "p_value": p_values,
        "significant": differs,
        "change": np.select(list(kinds.values()), list(kinds), "weaker"),
    }
    order = np.lexsort((-np.abs(difference.t[scale]), p_values))
    return {name: each[order[(before | after | differs)[order]]] for name, each in table.items()}
