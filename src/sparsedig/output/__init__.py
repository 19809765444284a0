"""Show and export a network. Plotting and networkx load only when used."""
