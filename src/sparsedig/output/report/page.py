"""The report's HTML, made of the files in `assets/` and the result's data."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import Any

from sparsedig.output.figures.style import DARK
from sparsedig.output.report.page_data import findings, page_data
from sparsedig.results import Network
from sparsedig.results.document import json_value

_SCRIPTS = (
    "elements.js",
    "drawing.js",
    "images.js",
    "viewport.js",
    "curve.js",
    "table.js",
    "views.js",
    "evidence.js",
    "main.js",
)


def to_html(graph: Network) -> str:
    contents = page_data(graph) | findings(graph)
    return page_of(contents | {"title": contents["budgets"][-1]["summary"]})


def page_of(contents: dict[str, Any]) -> str:
    assets = files("sparsedig.output.report") / "assets"
    script = "\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS)
    # With no "<" in the data, no name can close its element or open a comment.
    data = json.dumps(json_value(contents), separators=(",", ":")).replace("<", "\\u003c")
    title = contents["title"].removesuffix(".")
    # The drawing's colours are attributes, which a rule overrides on the page but not in a copy.
    dark = "".join(
        f'[{part}="{light}"]{{{part}:{colour}}}'
        for light, colour in DARK.items()
        for part in ("fill", "stroke")
    )
    return Template((assets / "report.html").read_text("utf-8")).substitute(
        title=html.escape(title),
        tab=html.escape(" · ".join(filter(None, [contents["source"], title]))),
        style=(assets / "report.css").read_text("utf-8")
        + f"@media screen and (prefers-color-scheme: dark) {{{dark}}}",
        data=data,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
