"""Draw what a model says: responses, forecasts, connectedness, spectra and surprise."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import MaxNLocator

from sparsedig.output.figures.canvas import new_axes, plain_text
from sparsedig.output.figures.style import NEGATIVE, POSITIVE
from sparsedig.results.model.connectedness import Connectedness
from sparsedig.results.names import shortened, visible

MAX_DRAWN, MAX_BARS, SIZE = 6, 30, (5.6, 3.2)


def name_of(node: Hashable) -> str:
    return shortened(visible(node), 28)


def finish(ax: Axes, handles: Sequence[Any], labels: Sequence[str], across: str, up: str) -> Axes:
    """Add a legend and titles, in which names are drawn as they are."""
    text = plain_text([*labels, across, up])
    ax.set_xlabel(across, **text)
    ax.set_ylabel(up, **text)
    ax.spines[["top", "right"]].set_visible(False)
    if labels:
        # A label that starts with an underscore would be left out, so they are set afterwards.
        legend = ax.legend(handles, ["-"] * len(labels), frameon=False, fontsize="small")
        for each, label in zip(legend.get_texts(), labels, strict=True):
            each.set(text=label, **text)
    return ax


def banded(ax: Axes, across: Any, table: pd.DataFrame, column: str) -> Any:
    """A line with its interval."""
    (line,) = ax.plot(across, table[column], marker="o" if len(table) == 1 else "")
    ax.fill_between(across, table["lower"], table["upper"], color=line.get_color(), alpha=0.2, lw=0)
    return line


def _times(ax: Axes, stamps: pd.Index) -> tuple[np.ndarray, str]:
    if stamps.dtype.kind == "M":
        ax.xaxis.set_major_locator(locator := AutoDateLocator(maxticks=7))
        ax.xaxis.set_major_formatter(ConciseDateFormatter(locator))
        return stamps.tz_localize(None).to_numpy(), "Time"
    if stamps.dtype.kind == "m":
        return stamps.total_seconds().to_numpy(), "Time (s)"
    return stamps.to_numpy(), "Time"


def plot_responses(table: pd.DataFrame, spreads: Mapping[Hashable, float], ax: Axes | None) -> Axes:
    """Series in different units share one axis by their `spreads`."""
    ax, lines, labels, numbers = ax or new_axes(SIZE), [], [], ["estimate", "lower", "upper"]
    table = table.copy()
    table[numbers] /= np.array([spreads[each] for each in table["target"]])[:, None]
    pairs = list(table.groupby(["source", "target"], sort=False))
    sizes = np.array([rows["estimate"].abs().max() for _, rows in pairs])
    for place in np.argsort(-sizes, kind="stable")[: min(MAX_DRAWN, np.count_nonzero(sizes))]:
        pair, rows = pairs[place]
        lines.append(banded(ax, rows["step"], rows, "estimate"))
        labels.append(" → ".join(map(name_of, pair)))
    ax.axhline(0, color="0.8", linewidth=0.8, zorder=0)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    return finish(ax, lines, labels, "Steps after the shock", "Response (standard deviations)")


def plot_forecast(table: pd.DataFrame, targets: Sequence[Hashable], ax: Axes | None) -> Axes:
    ax, lines, labels, title = ax or new_axes(SIZE), list[Any](), [], "Steps ahead"
    for target, rows in table.groupby("target", sort=False):
        if target in targets or not (targets or lines):
            across, title = (
                _times(ax, pd.Index(rows["time"])) if "time" in rows else (rows["step"], title)
            )
            lines.append(banded(ax, across, rows, "estimate"))
            labels.append(name_of(target))
    return finish(ax, lines, labels, title, "Forecast")


def plot_connectedness(found: Connectedness, ax: Axes | None) -> Axes:
    indices = found.indices
    largest = np.argsort(-(indices["to"] + indices["from"]).to_numpy(), kind="stable")[:MAX_BARS]
    indices = indices.iloc[largest].sort_values("net", kind="stable")
    ax, places = ax or new_axes((SIZE[0], 1.6 + 0.22 * len(indices))), np.arange(len(indices))
    handles: list[Any] = [
        ax.barh(places, indices["to"], color=POSITIVE),
        ax.barh(places, -indices["from"], color=NEGATIVE),
        *ax.plot(indices["net"], places, "k|", markersize=9, markeredgewidth=2),
    ]
    names = list(map(name_of, indices.index))
    ax.set_yticks(places, names, fontsize=8, **plain_text(names))
    title = f"Percent of variance at horizon {found.horizon} (total {found.total:.1f}%)"
    finish(ax, [], [], title, "")
    labels = ["To others", "From others", "Net"]
    above: dict[str, Any] = {"loc": "lower center", "bbox_to_anchor": (0.5, 1), "ncols": 3}
    ax.legend(handles, labels, frameon=False, fontsize="small", **above)
    return ax


def plot_spectrum(table: pd.DataFrame, ax: Axes | None) -> Axes:
    ax, lines, labels = ax or new_axes(SIZE), [], []
    for pair, rows in table.groupby(["source", "target"], sort=False):
        lines += ax.plot(rows["frequency"], rows["bits"])
        labels.append(" → ".join(map(name_of, pair)))
    ax.set_ylim(bottom=0)
    return finish(
        ax, lines, labels, f"Frequency ({table.attrs['unit']})", "Granger causality (bits)"
    )


def plot_surprise(table: pd.DataFrame, ax: Axes | None) -> Axes:
    ax, peaks = ax or new_axes(SIZE), table.max().fillna(-1).to_numpy()
    # The clock restarts in each trial.
    is_clock = table.index.is_monotonic_increasing and table.index.dtype.kind in "Mmiuf"
    across, title = _times(ax, table.index) if is_clock else (np.arange(len(table)), "Row")
    drawn = np.argsort(-peaks, kind="stable")[: min(MAX_DRAWN, (peaks >= 0).sum())]
    lines = [
        ax.plot(across, table.iloc[:, node], linewidth=1, zorder=9 - place)[0]
        for place, node in enumerate(drawn)
    ]
    return finish(ax, lines, [name_of(table.columns[n]) for n in drawn], title, "Surprise (bits)")
