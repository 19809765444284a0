"""Draw the information of each budget."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from sparsedig.output.figures import style
from sparsedig.output.figures.canvas import new_axes
from sparsedig.results import Network


def plot_curve(graph: Network, ax: Axes | None) -> Axes:
    ax = new_axes((4.6, 3.2)) if ax is None else ax
    curve = graph.curve
    marker = "." if len(curve) <= 40 else None
    ax.plot(curve["k"], curve["information"], color=style.NEGATIVE, marker=marker, label="found")
    low, high = style.curve_range(graph)
    if not all(budget.certificate.optimal for budget in graph.budgets):
        bounds = np.array([budget.certificate.upper_bound for budget in graph.budgets])
        label = "upper bound" + (" (leaves the chart)" if (bounds > high).any() else "")
        single = "_" if len(curve) == 1 else None
        ax.plot(
            curve["k"], bounds, "--", color=style.UNSIGNED, marker=single, zorder=1, label=label
        )
    ax.plot(graph.k, graph.information, "o", color=style.POSITIVE, label=f"k = {graph.k:,}")
    margin = 0.05 * (high - low)
    ax.set(
        xlabel="Edges, k", ylabel="Information (bits per step)", ylim=(low - margin, high + margin)
    )
    if len(curve) == 1:
        ax.set_xticks([graph.k])
    else:
        ax.xaxis.set_major_locator(MaxNLocator(nbins="auto", integer=True, steps=[1, 2, 5, 10]))
    ax.spines[["top", "right"]].set_visible(False)
    ax.legend(frameon=False, fontsize="small")
    return ax
