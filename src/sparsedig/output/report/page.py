"""The report's HTML, made of the files in `assets/` and the result's data."""

import base64
import hashlib
import html
import json
from importlib.resources import files
from string import Template
from typing import Any

from sparsedig.output import wording
from sparsedig.output.report.page_data import page_data
from sparsedig.results import Network
from sparsedig.results.document import json_value

_SCRIPTS = (
    "elements.js",
    "drawing.js",
    "viewport.js",
    "curve.js",
    "table.js",
    "views.js",
    "main.js",
)


def to_html(graph: Network) -> str:
    title = wording.summary(graph.budgets[-1], len(graph.nodes))
    return page_of(page_data(graph) | {"title": title})


def page_of(contents: dict[str, Any]) -> str:
    assets = files("sparsedig.output.report") / "assets"
    script = "\n".join((assets / name).read_text("utf-8") for name in _SCRIPTS)
    # With no "<" in the data, no name can close its element or open a comment.
    data = json.dumps(json_value(contents), separators=(",", ":")).replace("<", "\\u003c")
    return Template((assets / "report.html").read_text("utf-8")).substitute(
        title=html.escape(contents["title"].removesuffix(".")),
        style=(assets / "report.css").read_text("utf-8"),
        data=data,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )
