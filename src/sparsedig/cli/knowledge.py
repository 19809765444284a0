"""Flags for structures and background knowledge."""

import csv
import os
import re
from pathlib import Path
from typing import Any

import click

from sparsedig.cli.flags import Flags

Edge = tuple[str, str] | Path


def _split(text: str) -> list[str]:
    """Cut at commas, except inside double quotes."""
    return [name.strip() for name in next(csv.reader([text], skipinitialspace=True))]


def _per_node(text: str) -> int | list[int] | dict[str, int]:
    items = [item.rpartition("=") for item in _split(text)]
    counts = [(name.strip(), click.INT(count)) for name, _, count in items]
    if any(name for name, _ in counts):
        by_name = {name or "*": count for name, count in counts}
        if len(by_name) < len(counts):
            raise click.BadParameter(f"{text!r} gives some node two numbers.")
        return by_name
    return counts[0][1] if len(counts) == 1 else [count for _, count in counts]


def _edge(text: str) -> Edge:
    if os.path.exists(text):  # noqa: PTH110  (unlike Path, it takes any text without raising)
        return Path(text)
    ends = re.split(r"\s*(?:->|→)\s*", text.strip())
    if len(ends := ends if len(ends) > 1 else _split(text)) != 2:
        raise click.BadParameter(f"{text!r} is neither SOURCE,TARGET nor a file that exists.")
    return ends[0], ends[1]


def _nodes_or_file(
    _: click.Context, __: click.Parameter, texts: tuple[str, ...]
) -> tuple[str | Path, ...]:
    files = {text: [Path(text)] for text in filter(os.path.isfile, texts)}
    return tuple(name for text in texts for name in files.get(text) or _split(text) or [""])


def _intervention(text: str) -> tuple[str, list[str]] | Path:
    if os.path.exists(text):  # noqa: PTH110
        return Path(text)
    trial, _, nodes = text.rpartition("=")
    if not trial or not nodes:
        raise click.BadParameter(f"{text!r} is neither TRIAL=NAMES nor a file that exists.")
    return trial.strip(), _split(nodes)


def _names(_: click.Context, __: click.Parameter, texts: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(name for text in texts for name in _split(text) or [""])


def _nodes_flag(text: str) -> dict[str, Any]:
    return {"metavar": "NAMES", "multiple": True, "callback": _names, "help": text}


def _edges_flag(text: str) -> dict[str, Any]:
    return {"metavar": "SOURCE,TARGET|FILE", "multiple": True, "type": _edge, "help": text}


def _parents_flag(text: str) -> dict[str, Any]:
    return {"metavar": "N", "type": _per_node, "help": text}


STRUCTURE: Flags = {
    "--in-degree": _parents_flag("Instead of -k: this many parents for each node, or as in 1,a=2."),
    "--connected": {
        "is_flag": True,
        "help": "With --in-degree: one root has no parents and reaches every node.",
    },
    "--max-parents": _parents_flag("The most parents that a node may have, or as in 3,a=1,b=0."),
}
COVARIATES: Flags = {
    "--covariates": _nodes_flag("Nodes that every target is conditioned on. They get no edges."),
}
INTERVENTIONS: Flags = {
    "--interventions": {
        "metavar": "TRIAL=NAMES|FILE",
        "multiple": True,
        "type": _intervention,
        "help": "Nodes that were set from outside in a trial, or a file of them. Repeatable.",
    },
}
KNOWLEDGE: Flags = {
    "--targets": _nodes_flag("The only nodes that get parents, as in a,b."),
    "--sources": _nodes_flag("The only nodes that may be parents, or a file of them.")
    | {"metavar": "NAMES|FILE", "callback": _nodes_or_file},
    "--require": _edges_flag("An edge that must be there, or a file of them. Repeatable."),
    "--forbid": _edges_flag("An edge that may not be there, or a file of them. Repeatable."),
    **COVARIATES,
    **INTERVENTIONS,
}
