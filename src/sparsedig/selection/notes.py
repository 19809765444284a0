"""Say what was allowed for and what was chosen: which rows, which series, which dates."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from sparsedig.design.design import Design
from sparsedig.design.deterministic import DeterministicTerm, Levels, Response, Season, Trend
from sparsedig.design.nuisance import Nuisance, Span
from sparsedig.design.rows import has_missing, runs
from sparsedig.errors import counted, listed, warn
from sparsedig.estimators import Estimator
from sparsedig.keywords import option
from sparsedig.options import Options
from sparsedig.recording import Recording

MAX_NAMED = 4


class Allowance(NamedTuple):
    name: str  # for the settings
    sentence: str  # for the notes


def allowances(nuisance: Nuisance, recording: Recording) -> list[Allowance]:
    found, rows = [], len(recording.values)
    if nuisance.logged:
        names = _names(recording, nuisance.logged)
        found.append(
            Allowance(
                "a log scale", f"Took the logarithm of {names}, whose noise grows with the level."
            )
        )
    for period in sorted({each.period for each in nuisance.held}):
        names = _names(recording, (node for node, own in nuisance.held if own == period))
        sentence = (
            f"Used only the fresh values of {names}, measured every {period} rows and held in "
            "between."
        )
        found.append(Allowance("slow sensors", sentence))
    if events := sorted(each for each in nuisance.masked if each.node is None):
        marked = np.zeros(rows, bool)
        for start, stop, _ in events:
            marked[start:stop] = True
        where = _spans(recording, [Span(*each) for each in np.transpose(runs(marked)).tolist()])
        sentence = (
            f"Left out {counted(int(marked.sum()), 'row')} in which several series jump or stand "
            f"still at once: {where}."
        )
        found.append(Allowance("shared events", sentence))
    if glitches := [each for each in nuisance.masked if each.node is not None]:
        values = counted(sum(stop - start for start, stop, _ in glitches), "value")
        sentence = (
            f"Treated {values} as missing, where one series spikes or stands still: "
            f"{_spans(recording, glitches)}."
        )
        found.append(Allowance("glitches and outages", sentence))
    if nuisance.constant:
        labels = recording.labels_of_trials()
        cells = [
            f"{recording.names[node]!r} in trial {str(labels[at])!r}"
            for at, node in nuisance.constant
        ]
        sentence = (
            "Sought no causes of a series in a trial throughout which it is constant: "
            f"{_first_few(cells)}."
        )
        found.append(Allowance("constant trials", sentence))
    if nuisance.inputs:
        sentence = (
            "Sought no causes of a series while an outside input seems to drive it: "
            f"{_spans(recording, list(nuisance.inputs))}."
        )
        found.append(Allowance("outside inputs", sentence))
    if nuisance.memories:
        sentence = "Scaled each change by the length of its step, since the clock is uneven."
        found.append(Allowance("uneven steps", sentence))
    if (weights := nuisance.row_weights(rows)) is not None:
        loud = [Span(*each) for each in np.transpose(runs(weights < 1)).tolist()]
        sentence = (
            "Gave less weight to rows in which the series are far noisier than usual: "
            f"{_spans(recording, loud)}."
        )
        found.append(Allowance("noisy stretches", sentence))
    if nuisance.variance:
        sentence = (
            f"Weighted the rows of {_names(recording, nuisance.variance.nodes)} "
            "by each one's own variance, which changes widely over time."
        )
        found.append(Allowance("changing variance", sentence))
    others = f" but {_names(recording, nuisance.exempt)}" if nuisance.exempt else ""
    for name, detail in (each for term in nuisance.terms for each in _term(term, recording)):
        found.append(Allowance(name, f"Allowed for {name}{detail} in every series{others}."))
    if nuisance.factors:
        factors = counted(nuisance.factors.found, "hidden factor")
        sentence = (
            f"Allowed for {factors} that the series share, as predicted from earlier rows, so that "
            "no series gets an edge just for carrying one."
        )
        found.append(Allowance(factors, sentence))
    return found


def _term(term: DeterministicTerm, recording: Recording) -> Iterator[tuple[str, str]]:
    several = len(recording.trial_starts) > 1
    match term:
        case Trend(degree, breaks):
            if several:
                yield "trial levels", ""
            if degree:
                yield "a trend", " within each trial" * several
            if breaks:
                where = _spans(recording, [Span(row, row + 1) for row in breaks])
                yield counted(len(breaks), "level shift"), f" (at {where})"
        case Levels():
            yield "levels of the treated trials", ""
        case Season(period, gains=gains):
            yield f"a cycle of {period:.4g} steps", " that varies over time" * bool(gains)
        case Response(gains):
            yield "a response that the trials share", ", and its changes," * bool(gains)


def _names(recording: Recording, nodes: Iterable[int]) -> str:
    return listed((recording.names[node] for node in nodes), MAX_NAMED)


def _spans(recording: Recording, spans: list[Span]) -> str:
    def spelt(start: int, stop: int, node: int | None) -> str:
        rows = " to ".join(map(recording.row_label, dict.fromkeys((start, stop - 1))))
        return rows if node is None else f"{recording.names[node]!r} at {rows}"

    return _first_few([spelt(*each) for each in spans[:MAX_NAMED]], len(spans))


def _first_few(texts: list[str], count: int = 0) -> str:
    more = max(count, len(texts)) - MAX_NAMED
    return ", ".join(texts[:MAX_NAMED]) + f" and {more:,} more" * (more > 0)


def missing_values(recording: Recording, design: Design) -> list[str]:
    """Warn of what the recording's own missing values cost, or say that they were filled in."""
    if not has_missing(recording.values):
        return []
    missing = np.isnan(recording.values)
    if design.missing is not None:
        names = _names(recording, np.flatnonzero(missing.any(axis=0)))
        return [
            f"Filled {counted(int(missing.sum()), 'missing value')} of {names} with each series' "
            "own forecast. They count for nothing where that series is the target."
        ]
    possible = int(np.count_nonzero(recording.ages() >= design.depth))
    if lost := possible - len(design.rows):
        warn(f"Missing values ({missing.sum():,}) cost {lost:,} of {possible:,} rows.")
    return []


def model(estimator: Estimator, design: Design, options: Options) -> str:
    def marked(text: str, given: object) -> str:
        return f"{text} (chosen)" if given == "auto" else text

    if design.gains is None and (clock := design.recording.clock) and clock.is_uneven:
        warn(
            "The clock's steps are uneven, and each row counts as one step. For even steps, use "
            f"{option('resample')}."
        )
    shortest, longest = design.own_lags.min(), design.own_lags.max()
    own = f"own history {shortest}" + (f" to {longest}" if longest > shortest else "")
    parts = (
        marked(f"Estimator {estimator.name}", options.estimator),
        marked(f"lag {design.lag}", options.lag),
        marked(own, options.own_lag),
    )
    return ", ".join(parts) + "."
