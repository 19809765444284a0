"""The options of a fit, checked once."""

import os
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from sparsedig.errors import InputError
from sparsedig.keywords import option

PerNode = int | Mapping[Hashable, int] | Sequence[int]
Edges = Iterable[tuple[Hashable, Hashable]] | str | os.PathLike[str]
Names = Iterable[Hashable]
Interventions = Mapping[Hashable, Any] | str | os.PathLike[str]


@dataclass(frozen=True, kw_only=True)
class Options:
    """See `sparsedig.fit` for the meaning of each."""

    k: int | str = "auto"
    in_degree: PerNode | None = None
    connected: bool = False
    same_step: bool = False
    estimator: Any = "auto"
    lag: int | str = "auto"
    max_lag: int | None = None
    target_lag: int | str | None = None
    correction: bool = True
    adjust: bool | None = None
    alpha: float = 0.05
    max_parents: PerNode | None = None
    search: str = "auto"
    targets: Names | None = None
    sources: Names | os.PathLike[str] | None = None
    interventions: Interventions | None = None
    require: Edges = ()
    forbid: Edges = ()
    covariates: Names = ()
    bootstrap: int = 0
    workers: int | None = None
    client: Any = None
    device: str = "cpu"
    checkpoint: str | os.PathLike[str] | None = None
    time_limit: float | None = None
    progress: bool | None = None
    seed: int | None = 0
    interruptible: bool = False  # Ctrl-C ends the search as a time limit does

    def __post_init__(self) -> None:
        # Options are read more than once, which would find a generator empty.
        for name, value in vars(self).items():
            if isinstance(value, Iterator):
                object.__setattr__(self, name, list(value))
        _whole("k", self.k, 0, "auto", "likely")
        _whole("lag", self.lag, 1, "auto")
        _whole("max_lag", self.max_lag, 1, None)
        _whole("target_lag", self.target_lag, 0, "auto", None)
        _whole("bootstrap", self.bootstrap, 0, None)
        _whole("workers", self.workers, 1, None)
        _whole("seed", self.seed, 0, None)
        _one_of("search", self.search, "auto", "exact", "greedy")
        _one_of("device", self.device, "cpu", "cuda")
        _one_of("correction", self.correction, True, False)
        _one_of("connected", self.connected, True, False)
        _one_of("same_step", self.same_step, True, False)
        _one_of("adjust", self.adjust, True, False, None)
        _one_of("progress", self.progress, True, False, None)
        if not (isinstance(self.alpha, Real) and 0 < self.alpha < 1):
            raise InputError(f"alpha must be between 0 and 1, not {self.alpha!r}.")
        if self.time_limit is not None and not (
            isinstance(self.time_limit, Real) and self.time_limit >= 0
        ):
            raise InputError(f"time_limit must be a number of seconds, not {self.time_limit!r}.")
        if self.max_lag is not None and self.lag != "auto":
            raise InputError("Give lag or max_lag, not both: max_lag limits an automatic lag.")
        if self.in_degree is not None and self.k != "auto":
            raise InputError("Give k or in_degree, not both: each fixes the number of edges.")
        if self.connected and self.in_degree is None:
            raise InputError("connected needs in_degree. An in-degree of 1 gives the best tree.")
        lagged_only = {
            "in_degree": self.in_degree is not None,
            "interventions": self.interventions is not None,
            "checkpoint": self.checkpoint is not None,
            "device": self.device != "cpu",
        }
        for name, is_given in lagged_only.items():
            if self.same_step and is_given:
                raise InputError(
                    f"{option('same_step', True)} does not work with {option(name)}. Leave one out."
                )

    @property
    def chooses_k(self) -> bool:
        """Whether the data decides how many edges there are."""
        return isinstance(self.k, str) and self.in_degree is None

    @property
    def adjusts(self) -> bool:
        """Whether nuisance terms are sought."""
        return bool(self.correction if self.adjust is None else self.adjust)

    @property
    def own_lag(self) -> int | str:
        """The length of a target's own history, which follows `lag` unless it is given."""
        return self.lag if self.target_lag is None else self.target_lag


def is_whole(value: object, least: int = 0) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool) and int(value) >= least


def _whole(name: str, value: object, least: int, *others: str | None) -> None:
    if not is_whole(value, least) and not (isinstance(value, str | None) and value in others):
        choice = "".join(f' or "{each}"' for each in others if each)
        raise InputError(f"{name} must be a whole number from {least} up{choice}, not {value!r}.")


def _one_of(name: str, value: object, *choices: object) -> None:
    if value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
