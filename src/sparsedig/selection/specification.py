"""The model of a recording, with every automatic choice made."""

from dataclasses import dataclass, field, replace

import numpy as np

from sparsedig.design.delays import Delays
from sparsedig.design.design import Design
from sparsedig.design.interventions import Intervention, with_interventions
from sparsedig.design.nuisance import Nuisance
from sparsedig.estimators import Estimator
from sparsedig.execution import Runner
from sparsedig.recording import Recording


@dataclass(frozen=True)
class Specification:
    """Which terms each target's model has. Every analysis applies one, and chooses nothing more.

    Attributes:
        nodes: The recording's position of each node that takes part. All else numbers these.
        nuisance: `None` where nothing is allowed for.
        lag: The shared window, of the pairs that have no `delays` of their own.
    """

    nodes: tuple[int, ...]
    estimator: Estimator
    lag: int
    own_lags: tuple[int, ...]
    covariates: tuple[int, ...]
    correction: bool
    nuisance: Nuisance | None
    delays: Delays = field(default_factory=Delays)
    interventions: tuple[Intervention, ...] = ()

    def design(self, recording: Recording, runner: Runner) -> Design:
        """Apply the specification to a recording."""
        estimator = self.estimator
        design = estimator.design(estimator.encoded(recording.select(np.array(self.nodes))))
        design = with_interventions(replace(design, covariates=self.covariates), self.interventions)
        if self.nuisance is not None:
            design = self.nuisance.apply(design, estimator.takes_states, runner)
        return design.with_lags(self.lag, np.array(self.own_lags), self.delays)

    def as_json(self) -> dict[str, object]:
        nuisance = None if self.nuisance is None else self.nuisance.as_json()
        return vars(self) | {
            "estimator": self.estimator.settings(),
            "nuisance": nuisance,
            "delays": self.delays.as_json(),
            "max_lag": self.delays.max_lag,
        }
