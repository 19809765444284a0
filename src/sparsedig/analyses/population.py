"""One graph for a population, tested with subjects as the unit: `fit` with `subject=`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import fields, replace
from typing import Any

import numpy as np
from scipy.special import ndtr

from sparsedig.analyses.groups import grouped, study_of_groups
from sparsedig.analyses.parts import ALLOWED, Study, marked
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.sums import Span, Sums
from sparsedig.errors import InputError, collected_warnings, counted, warn
from sparsedig.keywords import option
from sparsedig.options import Options, is_whole
from sparsedig.results import Network
from sparsedig.results.document import json_value
from sparsedig.statistics.differences import mean_of
from sparsedig.statistics.multiple_testing import false_discovery_rates
from sparsedig.statistics.part_selection import window_costs
from sparsedig.statistics.strengths import (
    Directions,
    Measured,
    added_bits,
    directions,
    family_bits,
    measure,
    strengths,
)

MIN_SUBJECTS = 3
FEW_SUBJECTS = 8  # with fewer, a t test over many pairs finds little
OWN_LEVEL = 0.05  # of the test within one subject, for an edge's prevalence


def fit_population(
    data: Any, subject: Any, options: Options, reading: Mapping[str, Any]
) -> Network:
    check_options(options)
    with collected_warnings() as warnings:
        parts = grouped(data, {"subject": subject}, options, reading)
        labels = [label for (label,) in parts]
        check_subjects(len(labels), "the data has")
        names = [f"subject {label!r}" for label in labels]
        with study_of_groups(list(parts.values()), names, options) as (study, spans, _):
            graphs = [study.pooled_edges(k) for k in dict.fromkeys(["auto", options.k])]
            sums = study.sums(graphs, spans)
            found = measure(sums, spans, study.runner)
            along, candidates = directions(sums, found), np.concatenate(graphs)
            network = population_network(study, sums, found, along, candidates, spans, labels)
    return replace(network, warnings=tuple(warnings))


def check_options(options: Options) -> None:
    allowed = {*ALLOWED, "interruptible"} - {"in_degree", "connected"}
    for each in fields(options):
        if each.name not in allowed and getattr(options, each.name) not in (each.default, None):
            raise InputError(f"{option('subject')} does not work with {option(each.name)}.")
    if options.k != "auto" and not is_whole(options.k):
        raise InputError(f"With {option('subject')}, {option('k')} takes a number or 'auto'.")


def check_subjects(count: int, owner: str) -> None:
    if count < MIN_SUBJECTS:
        raise InputError(
            f"Too few subjects: {owner} {count}, and a test across subjects needs at least "
            f"{MIN_SUBJECTS}. Leave out {option('subject')} to pool them as trials."
        )
    if count < FEW_SUBJECTS:
        warn(f"With only {count} subjects, a test across them finds only very consistent links.")


def population_network(
    study: Study,
    sums: Sums,
    found: Measured,
    along: Directions,
    candidates: np.ndarray,
    spans: Sequence[Span],
    labels: Sequence[Hashable],
) -> Network:
    """Those of the `candidates` whose strength has a mean other than 0 over some subjects."""
    options, (strength, std_error, _) = study.options, strengths(sums, found, along)
    if len(short := np.flatnonzero((found.residual_df <= 0).any(axis=1))):
        raise InputError(
            f"Too few rows: subject {labels[short[0]]!r} has fewer than the model has terms. Use a "
            f"shorter lag or {option('max_parents')}, or leave the subject out."
        )
    mean, is_candidate = mean_of(strength), marked(sums, candidates)
    own = np.where(is_candidate, mean.p_values() * window_costs(sums)[sums.edges], np.inf)
    p_values = false_discovery_rates(own, study.pairs)
    required = [
        (source, each.target) for each in study.selection.choices for source in each.required
    ]
    kept = _kept(study, sums, own, p_values, marked(sums, np.array(required, int).reshape(-1, 2)))
    z = strength * reciprocal(std_error)
    own_p = 2 * ndtr(-np.abs(z))
    columns = {
        "bits": mean_of(added_bits(sums, found, options.correction) + 0 * z).value,
        "p_value": p_values,
        "significant": p_values <= options.alpha,
        "lag": along.lags,
        "sign": np.sign(np.nan_to_num(mean.value)).astype(np.int64) * along.is_signed,
        "strength": mean.value,
        "prevalence": mean_of((own_p <= OWN_LEVEL) * (z * mean.value > 0) + 0 * z).value,
    }
    chosen = np.tile(kept, (len(spans), 1))
    together = measure(sums, spans, study.runner, chosen)
    bits = family_bits(sums, together, chosen, options.correction).mean(axis=0)
    network = study.network(study.families(sums, kept, bits, columns), [*columns], "population")
    by_subject = {"labels": labels} | {name: each[kept] for name, each in study.ends(sums).items()}
    by_subject |= {
        "strength": strength[:, kept],
        "std_error": std_error[:, kept],
        "p_value": own_p[:, kept],
    }
    note = (
        f"Each edge's strength was measured in each of {counted(len(labels), 'subject')}, and its "
        f"mean was tested with a t test, at a false-discovery rate of {options.alpha:.3g} "
        "(Benjamini and Hochberg, 1995)."
    )
    network = replace(
        network,
        settings={**network.settings, "subjects": len(labels)},
        notes=(*network.notes, note),
        by_subject=json_value(by_subject),
    )
    return study.timed(network)


def _kept(
    study: Study, sums: Sums, own: np.ndarray, adjusted: np.ndarray, required: np.ndarray
) -> np.ndarray:
    """The required edges, and then the best supported, as far as `k` and `max_parents` allow."""
    k, kept, targets = study.options.k, required.copy(), sums.edges[0]
    room = [each.most for each in study.selection.choices]
    for edge in np.argsort(own, kind="stable").tolist():
        if adjusted[edge] > study.options.alpha if k == "auto" else kept.sum() >= int(k):
            break
        if not kept[edge] and room[targets[edge]]:
            kept[edge] = True
            room[targets[edge]] -= 1
    return kept
