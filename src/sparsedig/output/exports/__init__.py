"""The graph for other programs: CSV, networkx, GraphML and Graphviz."""
