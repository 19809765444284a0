"""Draw the profiles of edges over delays."""

from collections.abc import Hashable, Iterable

import numpy as np
from matplotlib.axes import Axes

from sparsedig.errors import InputError
from sparsedig.output.figures.canvas import new_axes, plain_text
from sparsedig.output.wording import delay_unit
from sparsedig.results import Network
from sparsedig.results.names import node_names
from sparsedig.results.tables import edge_records

MAX_DRAWN = 6


def plot_delays(
    graph: Network, edges: Iterable[tuple[Hashable, Hashable]] | None, ax: Axes | None
) -> Axes:
    if not graph.profiles and graph.k:
        raise InputError("This result has no delay profiles. A fit of series makes them.")
    known = {
        (graph.nodes[source], graph.nodes[target]): (source, target, columns.get("lag"))
        for source, target, columns in edge_records(graph)
        if (source, target) in graph.profiles
    }
    pairs = list(known)[:MAX_DRAWN] if edges is None else [(each[0], each[1]) for each in edges]
    if absent := [each for each in pairs if each not in known]:
        raise InputError(f"{absent[0]!r} is not an edge of this graph, as (source, target).")
    step, title = delay_unit(graph)
    ax, names = new_axes((5.6, 3.2)) if ax is None else ax, node_names(graph.nodes)
    lines, labels = [], []
    for source, target, lag in map(known.__getitem__, pairs):
        profile = graph.profiles[source, target]
        marked = [lag - 1] if lag and lag <= len(profile) else []
        lines += ax.plot(step * np.arange(1, len(profile) + 1), profile, "o-", markevery=marked)
        labels.append(f"{names[source]} → {names[target]}")
    ax.axhline(0, color="0.8", linewidth=0.8, zorder=0)
    ax.set(xlabel=title, ylabel="Correlation")
    ax.spines[["top", "right"]].set_visible(False)
    # A label that starts with an underscore would be left out, so they are set afterwards.
    legend = ax.legend(lines, ["-"] * len(lines), frameon=False, fontsize="small")
    for text, label in zip(legend.get_texts(), labels, strict=True):
        text.set(text=label, **plain_text(labels))
    return ax
