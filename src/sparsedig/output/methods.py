"""A methods paragraph, made from what a result records of its own making."""

import re
from collections.abc import Iterator

from sparsedig.errors import InputError, counted
from sparsedig.output.model_sentences import SPECIFICATION, Facts, in_words, sentences
from sparsedig.output.references import REFERENCES
from sparsedig.output.wording import duration_unit, empty_finding
from sparsedig.results import Network
from sparsedig.results.names import visible
from sparsedig.statistics.multiple_testing import CREDIBLE
from sparsedig.statistics.names import name_of_test

# The notes that say what was done to the values before any model saw them.
_PREPARATION = ("Range: ", "Resampled: ", "Transform: ", "Filled ")


def methods(graph: Network) -> str:
    """The paragraph, an empty line, and the works that it cites, a line each."""
    try:
        parts = (*_data(graph), *_model(graph), *_graph(graph), *_tests(graph), *_more(graph))
    except (TypeError, ValueError, LookupError, AttributeError) as error:
        raise InputError("This result's specification or settings are damaged.") from error
    text = " ".join(parts)
    cited = (work for words, work in REFERENCES.items() if f"({words})" in text)
    return "\n".join([text, "", *cited])


def _data(graph: Network) -> Iterator[str]:
    settings, nodes = graph.settings, len(graph.nodes)
    step, unit = settings.get("clock_step", 1), settings.get("clock_unit")
    every = ""
    if named := next(
        filter(None, (re.search(r"^Time: .*step (.+?)\.$", n) for n in graph.notes)), None
    ):
        every = f" at a step of {visible(named[1])}"
    elif unit in ("duration", "seconds"):
        size, name = duration_unit(step)
        every = f" at a step of {step / size:.6g} {name}"
    what = counted(nodes, "spike train") if "step_seconds" in settings else f"{nodes:,} series"
    rows = f", using {settings['rows']:,} time steps" if "rows" in settings else ""
    trials = re.search(r" in ([\d,]+ trials);", "".join(graph.notes[:1]))
    yield (
        f"We inferred a directed information graph (Quinn et al.) among {what}{every} with "
        f"sparsedig{rows}{f' from {trials[1]}' if trials else ''}."
    )
    yield from (visible(note) for note in graph.notes if note.startswith(_PREPARATION))


def _model(graph: Network) -> Iterator[str]:
    specification, settings = dict(graph.specification), graph.settings
    if not specification:  # a result of version 0.1.0, or of values that the user supplied
        specification = {name: settings[name] for name in ("lag", "correction") if name in settings}
        specification |= {"estimator": settings} if "estimator" in settings else {}
    names = [graph.nodes[node] for node in specification.get("nodes", ())]
    yield from sentences(
        SPECIFICATION, specification, Facts(specification, settings, names, len(graph.nodes))
    )
    choices = next((note for note in graph.notes if note.startswith("Estimator ")), "").split(", ")
    titles = ("the estimator", "the sources' lags", "the length of each own past")
    if "step_seconds" in settings:  # its lags are defaults, and no choices
        choices = []
    if chosen := [
        title for title, each in zip(titles, choices, strict=False) if "(chosen)" in each
    ]:
        yield f"From the data, sparsedig chose {in_words(chosen)}."
    if settings.get("same_step"):
        yield (
            "Sources could also enter at lag 0, with no cycle among such edges, as in a structural "
            "vector autoregression. Those edges were oriented by their likelihood, which takes in "
            "the shape of the noise (Hyvärinen and Smith, 2013)."
        )


def _graph(graph: Network) -> Iterator[str]:
    settings, edges = graph.settings, counted(graph.k, "edge")
    for name, text in {"require": "Required", "forbid": "Forbidden"}.items():
        if pairs := settings.get(name):
            spelt = (" → ".join(map(visible, pair)) for pair in pairs)
            yield f"{text} in advance: {in_words(spelt)}."
    if targets := settings.get("targets"):
        yield f"Only {in_words(map(visible, targets))} could have parents."
    if sources := settings.get("sources"):
        yield f"Only {in_words(map(visible, sources))} could be parents."
    if (most := settings.get("max_parents")) is not None:
        yield f"No node could have more than {_parents(most)}."
    if settings.get("structure") == "full":
        yield "Every pair was tested given all other series."
        return
    if settings.get("structure") in ("population", "window"):
        return
    if settings.get("k") in ("auto", "likely"):
        yield "Each target's parents were sought by a penalised subset search and stepwise tests."
    elif (degree := settings.get("in_degree")) is not None:
        reach = ", but for one root that reaches all" * bool(settings.get("connected"))
        yield f"We sought the best graph in which each node has {_parents(degree)}{reach}."
    else:
        yield f"We sought the {edges} with the most directed information."
    if not graph.k:  # there is nothing to prove of an empty graph
        yield empty_finding(graph) or "The graph has no edges."
        return
    certificate = graph.certificate
    if certificate.optimal:
        yield f"The graph of {edges} was proved to be the most informative allowed one of its size."
    elif certificate.best_of_supported:
        yield f"The graph of {edges} is the best of its size among the edges that passed."
    else:
        yield f"The graph of {edges} is the best that was found, and was not proved optimal."


def _parents(count: object) -> str:
    return counted(count, "parent") if isinstance(count, int) else "its own given number of parents"


def _tests(graph: Network) -> Iterator[str]:
    settings = graph.settings
    if "p_value" not in graph.edge_columns:
        return
    if settings.get("structure") in ("population", "window"):
        yield visible(graph.notes[-1])
        return
    test, is_full = name_of_test(settings), settings.get("structure") == "full"
    yield f"Each edge was tested, given the target's other parents, by the {test}."
    if settings.get("adjust") and "step_seconds" not in settings:
        leads = (
            ", and, between series that move together within a step, to pass a test of "
            "time-reversed Granger causality (Haufe et al., 2013)"
        )
        yield (
            "Where the test is a sum over time, an edge also had to recur across blocks of time "
            f"(a cluster jackknife){leads * (not is_full)}."
        )
    alpha = f"{100 * settings.get('alpha', 0.05):.3g}%"
    # The edges' probabilities tell how many pairs are no edges, which makes the procedure adaptive.
    is_adaptive = "probability" in graph.edge_columns and not is_full
    source = f"Benjamini and Hochberg, {2000 if is_adaptive else 1995}"
    by_rate = f"the false discovery rate over all pairs at {alpha} ({source})"
    if is_full:
        yield f"The family-wise error rate over all pairs was held at {alpha} (Holm, 1979)."
    elif settings.get("k") == "auto":
        yield f"Each edge had to pass a threshold that controls {by_rate}."
    else:
        yield f"Significance was judged by a threshold that controls {by_rate}."
    if is_adaptive:
        yield (
            "Each edge's probability is its empirical-Bayes posterior inclusion probability. The "
            "p-values were weighted by their priors, and an edge with a probability under "
            f"{max(1 - CREDIBLE * settings.get('alpha', 0.05), 0):.3g} had to pass Bonferroni's "
            "threshold instead."
        )
    if settings.get("k") == "likely":
        yield "Every edge that is more likely than not was kept, whether or not it is significant."


def _more(graph: Network) -> Iterator[str]:
    if count := graph.settings.get("bootstrap"):
        yield (
            f"Stability is the share of up to {counted(count, 'bootstrap resample')}, of whole "
            "trials or of blocks of time (Künsch, 1989), whose best graph has the edge."
        )
    if any("stopped early" in each for each in graph.warnings):
        yield "The computation was stopped before it had finished."
