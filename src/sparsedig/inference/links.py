"""The automatic graph: the supported edges, less those that stand in for a hidden factor."""

import math

import numpy as np

from sparsedig.errors import counted
from sparsedig.estimators.scorer import Evidence
from sparsedig.inference.diagnosis import same_step_correlations, walk_notes, warn_of_same_step
from sparsedig.inference.stand_ins import Screen, stand_in_evidence
from sparsedig.inference.study import Study
from sparsedig.search import ParentTable, Search
from sparsedig.statistics.multiple_testing import Tester, searched_pairs
from sparsedig.statistics.stepwise import MAX_PROPOSED, Support, proposed, supported


def supported_links(
    study: Study, table: ParentTable, search: Search, alpha: float, notes: list[str]
) -> list[Support]:
    """Each target's parents. What was noticed on the way is added to `notes`."""
    pairs, design, estimator = searched_pairs(study.choices), study.design, study.estimator
    found = proposed(table, search, alpha, pairs)
    if design is None or estimator is None:
        return supported(table, found, search.runner, alpha, pairs)
    # Every series can stand in for a factor, so sets stay small until none is known to be there.
    for most in (MAX_PROPOSED, math.inf):
        found = supported(table, found, search.runner, alpha, pairs, most)
        parents = [each.parents for each in found]
        correlations = same_step_correlations(design, parents, estimator.takes_states)
        screen = stand_in_evidence(study, correlations, search.runner) if any(parents) else None
        if screen or all(each.is_settled for each in found):
            break
    warn_of_same_step(design, correlations, parents, estimator)
    if not estimator.takes_states:
        notes += walk_notes(design)
    if screen is None:
        return found
    notes.append(
        f"The series share {counted(screen.factors, 'hidden factor')}. Sources that only stand in "
        "for such a factor were left out."
    )
    return _without_stand_ins(study, screen, search, alpha, pairs)


def _without_stand_ins(
    study: Study, screen: Screen, search: Search, alpha: float, pairs: float
) -> list[Support]:
    choices = []
    for each in study.choices:
        log_p = screen.log_p[each.candidates, each.target]
        passing = np.count_nonzero(log_p <= math.log(alpha / pairs))
        links = each.candidates[np.argsort(log_p, kind="stable")[:passing]]
        most = min(each.most, len(links))
        choices.append(
            each._replace(candidates=np.sort(links[:most] if screen.decides else links), most=most)
        )
    if not screen.decides:
        table = ParentTable(study.scorer, choices, len(choices))
        return supported(table, proposed(table, search, alpha, pairs), search.runner, alpha, pairs)
    found = []
    for each in choices:
        sources = each.sources
        columns = Tester(study.scorer, each).alone(sources).columns
        found.append(
            Support(sources, Evidence(screen.log_p[list(sources), each.target].tolist(), columns))
        )
    return found
