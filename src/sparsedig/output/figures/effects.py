"""Draw what one edge does."""

from collections.abc import Hashable

import numpy as np
import pandas as pd
from matplotlib.axes import Axes

from sparsedig.output.figures.canvas import new_axes, plain_text
from sparsedig.output.figures.model import MAX_DRAWN, SIZE, banded, finish, name_of


def plot_effect(table: pd.DataFrame, source: Hashable, target: Hashable, ax: Axes | None) -> Axes:
    ax, cause, node = ax or new_axes(SIZE), name_of(source), name_of(target)
    if "mean_rate" in table:
        line = banded(ax, 1000 * table["delay"], table, "rate")
        mean = ax.axhline(table["mean_rate"].iloc[0], color="0.6", linewidth=0.8, linestyle="--")
        titles = f"Time after a spike of {cause} (ms)", f"Spikes of {node} a second"
        return finish(ax, [line, mean], ["After a spike", "Mean rate"], *titles)
    if "probability" in table:
        return _probabilities(table, node, ax)
    lags = [rows for _, rows in table.groupby("lag")]
    lags = sorted(lags, key=lambda rows: -rows["effect"].abs().max())[:MAX_DRAWN]
    if pd.api.types.is_float_dtype(table["value"]):
        handles = [banded(ax, rows["value"], rows, "effect") for rows in lags]
    else:
        handles = _points(ax, lags, "effect", list(map(name_of, lags[0]["value"])))
    ax.axhline(0, color="0.8", linewidth=0.8, zorder=0)
    labels = [f"Lag {rows['lag'].iloc[0]}" for rows in lags]
    return finish(ax, handles, labels, cause, f"Effect on {node}")


def _probabilities(table: pd.DataFrame, node: str, ax: Axes) -> Axes:
    parents = table.columns[: table.columns.get_loc("state")]
    states = [rows for _, rows in table.groupby("state", sort=False)]
    # Of two states, one tells all.
    states = states[1:] if len(states) == 2 else states[:MAX_DRAWN]
    cells = [", ".join(map(name_of, each)) for each in states[0][parents].to_numpy(object)]
    handles = _points(ax, states, "probability", cells)
    ax.set_ylim(0, 1)
    labels = [f"{node} = {name_of(rows['state'].iloc[0])}" for rows in states]
    title = f"Probability that {labels.pop()}" if len(labels) == 1 else "Probability"
    return finish(ax, handles, labels, ", ".join(map(name_of, parents)), title)


def _points(ax: Axes, groups: list[pd.DataFrame], column: str, names: list[str]) -> list[object]:
    places, turn = np.arange(len(names)), 90 * (sum(map(len, names)) > 60)
    ax.set_xticks(places, names, rotation=turn, fontsize=8, **plain_text(names))
    shifts = (np.arange(len(groups)) - (len(groups) - 1) / 2) * 0.1
    return [
        ax.errorbar(
            places + shift,
            rows[column],
            np.abs(rows[["lower", "upper"]].to_numpy().T - rows[column].to_numpy()),
            fmt="o",
            markersize=4,
        )
        for shift, rows in zip(shifts, groups, strict=True)
    ]
