"""The short view of a result that the Python prompt and notebooks show."""

import base64
import html
import io

import pandas as pd

from sparsedig.output.wording import closing_lines, readable, shown
from sparsedig.results import Network
from sparsedig.results.names import visible
from sparsedig.results.tables import edge_table

_MAX_EDGES = 20
# A larger drawing is slow, and illegible at the width of a notebook.
_MAX_NODES_DRAWN = 100
_DOTS_PER_INCH = 192


def as_text(graph: Network) -> str:
    table = [_strongest(graph).to_string(index=False)] if graph.k else []
    return "\n".join([*table, *_remarks(graph)])


def as_html(graph: Network) -> str:
    parts = [_picture(graph)] if len(graph.nodes) <= _MAX_NODES_DRAWN else []
    if graph.k:
        with pd.option_context("display.max_colwidth", None):
            parts.append(_strongest(graph).to_html(index=False, border=0))
    parts.append(f"<p>{'<br>'.join(map(html.escape, _remarks(graph)))}</p>")
    # These classes keep MathJax from typesetting a name such as $x$.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _strongest(graph: Network) -> pd.DataFrame:
    return readable(edge_table(shown(graph)).head(_MAX_EDGES))


def _remarks(graph: Network) -> list[str]:
    hidden = graph.k - _MAX_EDGES
    return [
        *([f"... and {hidden:,} more in .edges"] if hidden > 0 else []),
        *(f"Warning: {visible(warning)}" for warning in graph.warnings),
        *closing_lines(graph),
    ]


def _picture(graph: Network) -> str:
    from sparsedig.output.figures.canvas import save_figure
    from sparsedig.output.figures.network import network_figure

    figure, image = network_figure(graph), io.BytesIO()
    save_figure(figure, image, "png", _DOTS_PER_INCH)
    return (
        f'<img alt="The network" width="{96 * figure.get_figwidth():.0f}" style="max-width:100%" '
        f'src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
    )
