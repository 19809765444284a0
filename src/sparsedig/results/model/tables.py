"""The tables that a model's methods return, in the data's units."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import replace
from itertools import islice
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from scipy.special import ndtri, stdtrit

from sparsedig.errors import InputError, listed, warn
from sparsedig.keywords import option
from sparsedig.recording import Recording
from sparsedig.recording.resampling import between
from sparsedig.results.model import prediction
from sparsedig.results.model.graph_model import TOO_LARGE, GraphModel, check_steps
from sparsedig.results.model.preprocessing import Origin, later_stamps
from sparsedig.results.model.spectrum import band_integral, causalities
from sparsedig.results.model.var import DRAWS, Var, cholesky, drawn_impacts

Pairs = Iterable[tuple[Hashable, Hashable]]
WHOLE = 0.99  # of an edge's information


def coefficient_table(model: GraphModel, level: float) -> pd.DataFrame:
    way_out = "Its effect(source, target) shows what an edge does."
    model.need("coefficients", model.shared.form == "line", way_out)
    scales, names, rows = model.shared.scales, model.names, []
    for equation, scale, name in zip(model.equations, model.scales, names, strict=True):
        if scale.has_states:
            continue
        reach, terms = stdtrit(equation.residual_df, (1 + level) / 2), equation.column_terms(scales)
        for place, (node, lag) in enumerate(terms):
            if node >= len(names):
                continue
            source, size = names[node], scale.size / scales[node].size
            if scales[node].has_states:
                state = scales[node].state_labels()[1 + place - terms.index((node, lag))]
                source, size = f"{source}={state}", scale.size
            slope, error = size * equation.slopes[place, 0], size * equation.errors[place]
            rows.append(
                (source, name, lag, slope, error, slope - reach * error, slope + reach * error)
            )
    numbers = ("estimate", "std_error", "lower", "upper")
    table = pd.DataFrame(rows, columns=["source", "target", "lag", *numbers])
    return table.astype({"lag": "int64"} | dict.fromkeys(numbers, float))


def intercepts(model: GraphModel) -> pd.Series:
    var = model.var("intercepts")
    means = np.array([each.typical / each.size for each in model.scales])
    targets, sources, _ = var.links
    carried = np.bincount(targets, var.slopes * means[sources], var.nodes)
    own = [each.intercept[0] for each in model.equations]
    sizes = [each.size for each in model.scales]
    return pd.Series(
        (means + own - carried) * sizes, model.labels.rename("target"), name="intercept"
    )


def diagnostic_table(model: GraphModel) -> pd.DataFrame:
    model.need("residuals", model.shared.form != "spikes", "For those, fit binned counts.")
    tests = ("r_squared", "ljung_box_p", "mcleod_li_p", "jarque_bera_p")
    rows = [
        (
            each.rows,
            scale.name,
            scale.typical if scale.is_ordered else np.nan,
            each.noise * scale.size,
            *(each.checks.get(n, np.nan) for n in tests),
        )
        for each, scale in zip(model.equations, model.scales, strict=True)
    ]
    return pd.DataFrame(
        rows, model.labels.rename("target"), ["rows", "scale", "centre", "noise", *tests]
    )


def forecast_table(model: GraphModel, steps: int, data: Any, level: float) -> pd.DataFrame:
    shared, equations, nodes = model.shared, model.equations, len(model.names)
    kept = [node for node, scale in enumerate(model.scales) if scale.is_ordered]
    model.need("forecast of numbers", bool(kept), "Fit series of numbers for that.")
    steps = check_steps(
        "steps", steps, 1, nodes * (20 if model.is_linear else prediction.PATHS // 5)
    )
    origin, shifts = _origin(model, data)
    noise = [prediction.noise_at(shared, each, origin.step + 1) for each in equations]
    covariance, tails = model.covariance(np.array(noise)), [(1 - level) / 2, (1 + level) / 2]
    with np.errstate(all="ignore"):  # a model may explode
        drawn = None if model.is_linear else covariance
        paths = prediction.paths(shared, equations, origin, shifts, steps, drawn)
        if model.is_linear:
            var = Var([*equations, *shared.factors])
            variances = var.forecast_variances(np.pad(covariance, (0, var.nodes - nodes)), steps)
            paths = paths + np.sqrt(variances[:, :nodes, None]) * ndtri([0.5, *tails])
        course, parts = prediction.future_course(origin, steps, nodes), []
        for node in kept:
            scale = model.scales[node]
            values = scale.values(paths[:, node]) + course[:, node, None]
            if not model.is_linear:
                bounds = np.quantile(values, tails, axis=1, method="nearest").T
                middle = (np.mean if scale.has_states else np.median)(values, axis=1)
                values = np.column_stack([middle, bounds])
            parts.append(scale.to_data(values))
    table = pd.DataFrame(np.vstack(parts), columns=["estimate", "lower", "upper"])
    ahead = np.tile(np.arange(steps), len(kept))
    if origin.clock and origin.clock.step:
        table.insert(0, "time", later_stamps(origin.clock, steps)[ahead])
    table.insert(0, "step", ahead + 1)
    table.insert(0, "target", model.labels[kept].repeat(steps))
    return table


def _origin(model: GraphModel, data: Any) -> tuple[Origin, np.ndarray]:
    """The end of the data, and each equation's correction there."""
    shared, equations = model.shared, model.equations
    if data is None:
        if (origin := model.source.origin) is None:
            raise InputError(
                "A saved result holds none of the recording, so a forecast needs the rows to start "
                "from: forecast(steps, data)."
            )
        if origin.has_outliers:
            warn(
                "The forecast starts from values that the fit set aside as outliers. If they are "
                "errors, give data in which they are missing."
            )
        return origin, np.zeros(len(equations))
    rows, depth = model.prepare(model.read(data)), max(each.depth for each in equations)
    if (held := rows.recording.ages()[-1] + 1) < depth:
        raise InputError(
            f"A forecast starts from {depth} successive rows, and the data ends with only {held}."
        )
    shifts = [prediction.one_step(shared, each, rows, rows.reader())[1][-1] for each in equations]
    return shared.origin(rows, depth), np.array(shifts)


def response_table(
    model: GraphModel, steps: int, sources: Any, orthogonal: bool, level: float | None
) -> pd.DataFrame:
    var, sizes = model.var("impulse responses"), np.array([each.size for each in model.scales])
    shocked = [*range(var.nodes)] if sources is None else model.places(sources)
    cells = max(len(shocked), 1) * (
        max(20 * var.nodes, 2 * len(var.slopes)) if level else var.nodes
    )
    count = 1 + check_steps("steps", steps, 0, cells, " Shock fewer sources.")
    if level and any(each.covariance() is None for each in model.equations):
        raise InputError(TOO_LARGE)
    _warn_of_directions(model)
    impact = cholesky(model.covariance()) if orthogonal else np.eye(var.nodes)
    random, found = np.random.default_rng(0), np.full((len(shocked), var.nodes, count, 3), np.nan)
    with np.errstate(all="ignore"):  # a model may explode
        found[..., 0] = np.transpose([*islice(var.responses(impact[:, shocked]), count)])
        if level:
            slopes = var.drawn_slopes(model.correlation, random)
            residual_df = min(each.residual_df for each in model.equations)
            for place, source in enumerate(shocked):
                start = np.repeat(impact[:, [source]], DRAWS, axis=1)
                start = drawn_impacts(impact, source, residual_df, random) if orthogonal else start
                for step, draws in enumerate(islice(var.responses(start, slopes), count)):
                    found[place, :, step, 1:] = _bounds(draws, level)
        found *= sizes[:, None, None]
        found /= 1.0 if orthogonal else sizes[shocked, None, None, None]
    labels = model.labels
    table = pd.DataFrame(found.reshape(-1, 3), columns=["estimate", "lower", "upper"])
    table.insert(0, "step", np.tile(np.arange(count), len(table) // count))
    table.insert(0, "target", labels[np.tile(np.arange(var.nodes).repeat(count), len(shocked))])
    table.insert(0, "source", labels[shocked].repeat(var.nodes * count))
    return table


def _bounds(draws: np.ndarray, level: float) -> np.ndarray:
    """Most of a sparse graph is out of a shock's reach, and needs no sorting."""
    bounds, reached = np.zeros((len(draws), 2)), draws[:, 0] != 0
    bounds[reached] = np.quantile(draws[reached], [(1 - level) / 2, (1 + level) / 2], axis=1).T
    return bounds


def _warn_of_directions(model: GraphModel) -> None:
    if not all(all(each.columns.get("oriented", ())) for each in model.network.families):
        warn(
            "The data cannot tell which way some same-step edges run. Responses and connectedness "
            "take each in its likelier direction."
        )


def share_table(model: GraphModel, horizon: int, orthogonal: bool) -> pd.DataFrame:
    var, labels = model.var("variance decomposition"), model.labels
    horizon = check_steps("horizon", horizon, 1, 10 * var.nodes)
    _warn_of_directions(model)
    with np.errstate(all="ignore"):
        shares = var.variance_shares(model.covariance(), horizon, orthogonal)
    return pd.DataFrame(100 * shares, labels.rename("target"), labels.rename("source"))


def spectrum_table(
    model: GraphModel, bands: Mapping[str, Any] | None, pairs: Pairs | None, sample_rate: Any
) -> pd.DataFrame:
    var, (rate, unit) = model.var("spectrum"), model.rate(sample_rate)
    if not var.links[2].all():
        raise InputError(
            "Granger causality by frequency is not defined for links within one step. Fit without "
            f"{option('same_step', True)}."
        )
    limits = {name: _band(name, each, rate / 2, unit) for name, each in dict(bands or {}).items()}
    edges = model.edges(pairs)
    found = causalities(var, model.covariance(), edges)
    if short := [
        (model.names[source], model.names[target])
        for (source, target), each in zip(edges, found, strict=True)
        if band_integral(each.bits, 0, 1) < WHOLE * each.total - 1e-9
    ]:
        warn(
            "Geweke's measure adds up to less than the information of these edges, as it can where "
            f"shocks are strongly correlated or feedback is strong: {listed(short)}."
        )
    count = len(found[0].bits) if found and bands is None else 1
    sources, targets = np.array(edges, np.int64).reshape(-1, 2).repeat(count, axis=0).T
    table = pd.DataFrame({"source": model.labels[sources], "target": model.labels[targets]})
    if bands is None:
        table["frequency"] = np.tile(np.linspace(0, rate / 2, count), len(edges))
        table["bits"] = np.ravel([each.bits for each in found])
    else:
        for name, (low, high) in limits.items():
            table[name] = np.array([band_integral(each.bits, low, high) for each in found])
        table["total"] = np.array([each.total for each in found])
    table.attrs["unit"] = unit
    return table


def _band(name: str, limits: Any, highest: float, unit: str) -> tuple[float, float]:
    """As shares of the highest frequency."""
    if name in ("source", "target", "total"):
        raise InputError(f"A band cannot be called {name!r}, which is another column's name.")
    is_pair = isinstance(limits, tuple | list) and len(limits) == 2
    if not (
        is_pair and all(isinstance(each, Real) for each in limits) and 0 <= limits[0] < limits[1]
    ):
        raise InputError(
            f"The band {name!r} must be a lower and a higher frequency, not {limits!r}."
        )
    if limits[0] >= highest:
        raise InputError(
            f"The band {name!r} starts at {limits[0]:g}, and frequencies end at {highest:g} "
            f"{unit}. If the data has no clock, give {option('sample_rate')}."
        )
    return limits[0] / highest, min(limits[1] / highest, 1.0)


def window_rows(recording: Recording, start: Any, stop: Any) -> np.ndarray:
    """The rows from `start` to `stop`, both included: by the clock, or else by their numbers."""
    rows = np.arange(len(recording.values))
    if recording.clock:
        numbered = replace(recording, values=rows[:, None], names=(0,), categories={})
        return between(numbered, start, stop).values[:, 0]
    bounds = [0 if start is None else start, rows[-1] if stop is None else stop]
    if not all(str(each).isdecimal() for each in bounds):
        raise InputError(
            f"The data has no clock, so a window is two row numbers from 0, not {listed(bounds)}."
        )
    if not len(found := rows[int(bounds[0]) : int(bounds[1]) + 1]):
        raise InputError(f"No row lies in the window. The rows are numbered 0 to {rows[-1]}.")
    return found


def cause_table(model: GraphModel, data: Any, start: Any, stop: Any) -> pd.DataFrame:
    recording = model.read(data)
    rows = window_rows(recording, start, stop)
    bits = prediction.surprises(model.shared, model.equations, model.prepare(recording))[rows]
    if np.isnan(bits).all():
        raise InputError("No row of the window has the earlier rows that the model's lags need.")
    modelled = {*map(str, model.names)}
    unmodelled = {*map(str, model.network.nodes)} - modelled
    seen = pd.DataFrame(recording.values[: rows[-1] + 1])
    changed = [
        n for at, n in enumerate(recording.names) if str(n) in unmodelled and seen[at].nunique() > 1
    ]
    if changed:
        warn(
            "These were constant or empty in the fit, so they cannot be ranked. They do change in "
            f"this data, and may be the cause: {listed(changed)}."
        )
    peaks, found = rows[np.nan_to_num(bits).argmax(axis=0)], pd.DataFrame(bits)
    table = pd.DataFrame({"node": model.labels, "bits": found.mean(), "peak_bits": found.max()})
    table["peak_at"] = recording.clock.stamps[peaks] if recording.clock else peaks
    return table.sort_values("bits", ascending=False, kind="stable", ignore_index=True)
