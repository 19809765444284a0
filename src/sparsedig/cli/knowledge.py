"""Flags for structures and background knowledge."""

from sparsedig.cli.flags import Flags

STRUCTURE: Flags = {
    "--in-degree": {"type": int, "help": "Instead of -k: this many parents for each node."},
    "--max-parents": {"type": int, "help": "The most parents that a node may have."},
}
KNOWLEDGE: Flags = {}
