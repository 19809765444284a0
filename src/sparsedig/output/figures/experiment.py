"""Draw the paper's Figure 2b."""

from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure

from sparsedig.output.figures import style


def experiment_figure(results: pd.DataFrame) -> Figure:
    """An approximation with many budgets is a curve in a band, and one with a single k a point."""
    figure = Figure(figsize=(5.2, 3.6), layout="constrained")
    ax, looks = figure.subplots(), cycle([("s", style.POSITIVE), ("^", style.INK)])
    ax.axhline(100, color=style.NODE_BORDER, linestyle=":", linewidth=1)
    for name, rows in results.groupby("approximation", sort=False):
        k, mean, spread = rows["k"], rows["mean"], rows["std"]
        if len(rows) > 1:
            ax.fill_between(k, mean - spread, mean + spread, color=style.NEGATIVE, alpha=0.2, lw=0)
            ax.plot(k, mean, color=style.NEGATIVE, label=f"best {name}")
        else:
            marker, colour = next(looks)
            ax.errorbar(k, mean, spread, fmt=marker, color=colour, capsize=3, label=f"best {name}")
    ax.set(
        xlabel="Edges, k",
        ylabel="Share of the true graph's information (%)",
        xlim=(0, results["k"].max()),
        ylim=(0, None),
    )
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(title="Mean ± standard deviation", loc="lower right", frameon=False, alignment="left")
    return figure
