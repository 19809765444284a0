"""Networks with known truth, to try the method on."""

from sparsedig.simulate.cortex import cortex
from sparsedig.simulate.generators import boolean, consensus, var
from sparsedig.simulate.nonlinear import logistic_maps, lorenz96, mixed, nonlinear
from sparsedig.simulate.spikes import spikes
from sparsedig.simulate.truth import Simulation

__all__ = [
    "Simulation",
    "boolean",
    "consensus",
    "cortex",
    "logistic_maps",
    "lorenz96",
    "mixed",
    "nonlinear",
    "spikes",
    "var",
]
