"""The standard name of the test that an edge has to pass."""

from collections.abc import Mapping
from typing import Any

_ROBUST = (
    "F test, with a heteroscedasticity-robust score test as well where the noise is not Gaussian"
)
_SURROGATES = "test against time-shifted surrogates of the source"
# What `evidence` does, for each estimator.
TESTS = {
    "discrete": "G-test of conditional independence against its permutation mean",
    "gaussian": _ROBUST,
    "mixed": _ROBUST,
    "copula": _ROBUST,
    "nonlinear": _ROBUST,
    "additive": "likelihood-ratio test with Bartlett's correction",
    "knn": _SURROGATES,
    "spikes": "test of the excess coincidences over the correlogram's baseline",
}


def name_of_test(settings: Mapping[str, Any]) -> str:
    if settings.get("same_step"):
        return "F test and heteroscedasticity-robust score test"
    if settings.get("additive"):
        return f"{TESTS['discrete']} or, in a regression, the {TESTS['additive']}"
    return TESTS.get(str(settings.get("estimator")), _SURROGATES)
