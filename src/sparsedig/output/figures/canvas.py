"""What all figures share: new axes, names drawn as plain text, and saving."""

from collections.abc import Iterable
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager

# Matplotlib's own font has no Chinese, Japanese or Korean.
_FALLBACK_FONTS = (
    "Noto Sans CJK JP",
    "Hiragino Sans",
    "Microsoft YaHei",
    "Malgun Gothic",
    "Arial Unicode MS",
    "WenQuanYi Zen Hei",
)


def new_axes(size: tuple[float, float]) -> Axes:
    # Importing pyplot picks a display, which saving a file must not depend on.
    from matplotlib import pyplot

    return pyplot.subplots(figsize=size, layout="constrained")[1]


def plain_text(texts: Iterable[str]) -> dict[str, Any]:
    """Text properties under which these names are drawn as they are, never as mathematics."""
    properties: dict[str, Any] = {"parse_math": False, "usetex": False}
    if not all(text.isascii() for text in texts):
        installed = set(fontManager.get_font_names())
        fallbacks = [name for name in _FALLBACK_FONTS if name in installed]
        properties["fontfamily"] = [*matplotlib.rcParams["font.family"], *fallbacks]
    return properties


def save_figure(figure: Figure, file: Any, kind: str, dpi: float = 300) -> None:
    """Write a figure whose text stays editable, with the same bytes each time."""
    undated = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "", "pdf.fonttype": 42}):
        figure.savefig(
            file,
            format=kind,
            dpi=min(dpi, 5000 / figure.get_size_inches().max()),
            metadata=undated.get(kind),
        )
