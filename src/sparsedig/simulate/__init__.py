"""Networks with known truth, to try the method on."""

from sparsedig.simulate.generators import Simulation, boolean, consensus, var

__all__ = ["Simulation", "boolean", "consensus", "var"]
