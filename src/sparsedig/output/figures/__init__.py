"""Matplotlib figures, and the geometry and style that the report shares with them.

Importing `labels`, `layout`, `routes`, `scene` or `style` does not load Matplotlib.
"""
