"""The short view of a result that the Python prompt and notebooks show."""

import base64
import html
import io

import pandas as pd

from sparsedig.output.changes_wording import overview, summary_lines
from sparsedig.output.wording import closing_lines, readable, shown
from sparsedig.results import Network
from sparsedig.results.changes import Changes
from sparsedig.results.names import visible
from sparsedig.results.tables import edge_table

_MAX_EDGES = 20
# A larger drawing is slow, and illegible at the width of a notebook.
_MAX_NODES_DRAWN = 100
_DOTS_PER_INCH = 192


def as_text(result: Network | Changes) -> str:
    table, remarks = _contents(result)
    return "\n".join([table.to_string(index=False)] * bool(len(table)) + remarks)


def as_html(result: Network | Changes) -> str:
    table, remarks = _contents(result)
    parts = [_picture(result)] if len(result.nodes) <= _MAX_NODES_DRAWN else []
    if len(table):
        with pd.option_context("display.max_colwidth", None):
            parts.append(table.to_html(index=False, border=0))
    parts.append(f"<p>{'<br>'.join(map(html.escape, remarks))}</p>")
    # These classes keep MathJax from typesetting a name such as $x$.
    return f'<div class="tex2jax_ignore mathjax_ignore">{"".join(parts)}</div>'


def _contents(result: Network | Changes) -> tuple[pd.DataFrame, list[str]]:
    """The first rows of the table, and the lines below it."""
    if isinstance(result, Network):
        table, closing = edge_table(shown(result)), closing_lines(result)
    else:
        table, closing = overview(result), summary_lines(result)
    hidden = len(table) - _MAX_EDGES
    return readable(table.head(_MAX_EDGES)), [
        *([f"... and {hidden:,} more in .edges"] if hidden > 0 else []),
        *(f"Warning: {visible(warning)}" for warning in result.warnings),
        *closing,
    ]


def _picture(result: Network | Changes) -> str:
    from sparsedig.output.figures.canvas import save_figure
    from sparsedig.output.figures.changes import changes_figure
    from sparsedig.output.figures.network import network_figure

    figure = network_figure(result) if isinstance(result, Network) else changes_figure(result)
    save_figure(figure, image := io.BytesIO(), "png", _DOTS_PER_INCH)
    return (
        f'<img alt="The network" width="{96 * figure.get_figwidth():.0f}" style="max-width:100%" '
        f'src="data:image/png;base64,{base64.b64encode(image.getvalue()).decode()}">'
    )
