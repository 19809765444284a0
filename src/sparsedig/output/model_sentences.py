"""A sentence for each part of a specification. A test checks that no part lacks one."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from sparsedig.errors import counted
from sparsedig.results.names import visible

MAX_NAMED = 5


class Facts(NamedTuple):
    """A result's specification and settings, and the names of the specification's nodes."""

    specification: Mapping[str, Any]
    settings: Mapping[str, Any]
    names: Sequence[Hashable]
    node_count: int

    def named(self, nodes: Iterable[int]) -> str:
        return in_words(visible(self.names[node]) for node in nodes)


Sentence = Callable[[Any, Facts], str]


def in_words(items: Iterable[str], most: int = MAX_NAMED) -> str:
    """Join as in a sentence.

    >>> in_words("abc"), in_words("abcd", 2)
    ('a, b and c', 'a, b and 2 others')
    """
    words = list(items)
    if len(words) > most + 1:
        words[most:] = [f"{len(words) - most:,} others"]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


_GAUSSIAN = "linear Gaussian models, in which it is half the Granger causality (Granger, 1969)"
ESTIMATORS = {
    "gaussian": _GAUSSIAN,
    "mixed": f"{_GAUSSIAN}, with indicators for categories",
    "copula": "linear models of each series' normal scores (a Gaussian copula)",
    "nonlinear": "additive models of quadratic splines",
    "additive": "additive logistic and Poisson regressions",
    "discrete": "the plug-in estimator on counts of states",
    "knn": "the nearest-neighbour estimator (Kraskov et al., 2004)",
    "spikes": "models of each unit's rate after another's spikes",
}


def _estimator(chosen: Mapping[str, Any], facts: Facts) -> str:
    name = chosen["estimator"]
    details = {
        "bins": f"after cutting each series into {{}} {chosen.get('binning')} bins",
        "ordinal": "of ordinal patterns of {} values (Bandt and Pompe, 2002)",
        "knots": "with {} knots",
        "neighbours": "with {} neighbours",
    }
    words = [ESTIMATORS.get(name, f"a custom estimator, {visible(name)}")]
    words += [text.format(chosen[key]) for key, text in details.items() if key in chosen]
    if "splines" in words[0] and chosen.get("products", True):
        words.append("and screened products of two terms")
    if additive := chosen.get("additive"):
        words[-1] += f", but for {in_words(map(visible, additive))} by {ESTIMATORS['additive']}"
    return f"Directed information was estimated by {' '.join(words)}."


def _nodes(nodes: Sequence[int], facts: Facts) -> str:
    idle = facts.node_count - len(nodes)
    return f"Set aside as constant or mostly missing: {counted(idle, 'node')}." * bool(idle)


def _lag(lag: int, facts: Facts) -> str:
    return f"Sources entered at {'lag 1' if lag == 1 else f'lags 1 to {lag}'}."


def _own_lags(lags: Sequence[int], facts: Facts) -> str:
    shortest, longest = min(lags), max(lags)
    if not longest:
        return "Targets were not conditioned on their own past."
    steps = f"{shortest} to " * (shortest < longest) + counted(longest, "step")
    return f"Each target was conditioned on {steps} of its own past."


def _delays(windows: Sequence[Any], facts: Facts) -> str:
    if not (reach := facts.specification.get("max_lag")):
        return f"{counted(len(windows), 'pair')} entered at delays of their own." * bool(windows)
    found = (
        f", which gave {counted(len(windows), 'pair')} lags of their own; their p-values pay for "
        "that search by a weighted Bonferroni correction"
    )
    return (
        f"Delays of up to {counted(reach, 'step')} were sought by prewhitened cross-correlation"
        f"{found * bool(windows)}."
    )


def _interventions(cells: Sequence[Sequence[int]], facts: Facts) -> str:
    names = facts.named(dict.fromkeys(node for _, node in cells))
    said = f"In trials in which {names} had been set from outside, that series was only a source."
    return said * bool(cells)


def _correction(is_corrected: bool, facts: Facts) -> str:
    if is_corrected:
        return "Values were corrected for small-sample bias where the estimator has a correction."
    return "Values were not corrected for small-sample bias."


def _masked(spans: Sequence[Sequence[Any]], facts: Facts) -> str:
    rows = {row for start, stop, node in spans if node is None for row in range(start, stop)}
    cells = sum(stop - start for start, stop, node in spans if node is not None)
    parts = [
        *[f"{counted(len(rows), 'row')} in which several series jumped or stood still"]
        * bool(rows),
        *[f"{counted(cells, 'value')} in glitches or outages of one series"] * bool(cells),
    ]
    return f"We treated as missing {in_words(parts)}."


def _trend(term: Mapping[str, Any]) -> str:
    parts = [f"a polynomial trend of degree {term['degree']}"] * bool(term["degree"])
    parts += [counted(len(term["breaks"]), "level shift")] * bool(term["breaks"])
    return " with ".join(parts) or "a level for each trial"


TERMS: dict[str, Callable[[Mapping[str, Any]], str]] = {
    "trend": _trend,
    "levels": lambda term: f"a level for each of {counted(len(term['trials']), 'treated trial')}",
    "season": lambda term: (
        f"a {'varying ' * bool(term['gains'])}cycle of {term['period']:.4g} steps "
        f"({counted(term['harmonics'], 'harmonic')})"
    ),
    "response": lambda term: (
        "the mean response over trials" + " with its changes" * bool(term["gains"])
    ),
}


def _terms(terms: Sequence[Mapping[str, Any]], facts: Facts) -> str:
    parts = (TERMS.get(each["term"], lambda term: visible(term["term"]))(each) for each in terms)
    return f"Every model was conditioned on {in_words(parts, 20)}."


NUISANCE: dict[str, Sentence] = {
    "logged": lambda nodes, facts: (
        f"We took the logarithm of {facts.named(nodes)}, as a likelihood criterion preferred "
        "(Box and Cox, 1964)."
    ),
    "held": lambda held, facts: (
        f"Of {facts.named(node for node, _ in held)}, held between measurements, only the fresh "
        "values were used."
    ),
    "masked": _masked,
    "weights": lambda _, __: "Unusually noisy stretches were weighted by their inverse variance.",
    "constant": lambda cells, facts: (
        f"Trials in which {facts.named(dict.fromkeys(node for _, node in cells))} stood still were "
        "left out of that series' own model."
    ),
    "inputs": lambda spans, facts: (
        "Stretches in which an outside input seemed to drive "
        f"{facts.named(dict.fromkeys(node for *_, node in spans))} were left out of that series' "
        "own model."
    ),
    "memories": lambda _, __: "As the clock was uneven, each change was scaled to a usual step.",
    "variance": lambda local, facts: (
        f"The rows of {facts.named(local[0])} were weighted by the inverse of that series' local "
        "variance."
    ),
    "terms": _terms,
    "exempt": lambda nodes, facts: f"Those terms were not applied to {facts.named(nodes)}.",
    "factors": lambda factors, _: (
        f"Targets were also conditioned on the Kalman filter's prediction of "
        f"{counted(factors['found'], 'hidden factor')}, from a dynamic factor model fitted by "
        "expectation maximisation."
    ),
}


def _nuisance(nuisance: Mapping[str, Any] | None, facts: Facts) -> str:
    if nuisance is None:
        return "No allowance was made for outliers, trends, seasons or hidden factors."
    if "step_seconds" in facts.settings:
        return "Each correlogram's baseline was allowed to follow shared changes of rate."
    sought = (
        "The series were screened for outliers, trends, level shifts, seasons and hidden factors"
    )
    found = list(
        sentences(NUISANCE, {name: each for name, each in nuisance.items() if each}, facts)
    )
    return " ".join([f"{sought}.", *found]) if found else f"{sought}, and none was found."


SPECIFICATION: dict[str, Sentence] = {
    "nodes": _nodes,
    "nuisance": _nuisance,
    "estimator": _estimator,
    "correction": _correction,
    "own_lags": _own_lags,
    "covariates": lambda nodes, facts: (
        f"Every target was conditioned on the past of {facts.named(nodes)}." * bool(nodes)
    ),
    "interventions": _interventions,
    "lag": _lag,
    "delays": _delays,
    "max_lag": lambda _, __: "",  # said with the delays
}


def sentences(
    known: Mapping[str, Sentence], record: Mapping[str, Any], facts: Facts
) -> Iterator[str]:
    """A part that a later version added is named, and never passed over."""
    yield from filter(None, (known[name](record[name], facts) for name in known if name in record))
    for name in record:
        if name not in known and record[name]:
            yield f"The model also had {visible(name)}, as its specification records."
