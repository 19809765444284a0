"""What every estimator is: a way to read a recording, and a scorer for a design."""

from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sparsedig.design.delays import Delays
from sparsedig.design.design import Design
from sparsedig.design.duplicates import duplicate_groups
from sparsedig.design.least_squares import reciprocal
from sparsedig.design.screening import usable_nodes
from sparsedig.errors import InputError
from sparsedig.estimators.by_target import TargetScorer
from sparsedig.estimators.delayed import DelayScorer
from sparsedig.estimators.encoding import frequency_ranks, with_indicators
from sparsedig.estimators.narrowed import NarrowedScorer
from sparsedig.estimators.samples import SampleScorer
from sparsedig.estimators.scorer import Scorer
from sparsedig.execution import Runner
from sparsedig.keywords import option
from sparsedig.options import Options, is_whole
from sparsedig.recording import Recording
from sparsedig.recording.spikes import SpikeRecording


class Lags(NamedTuple):
    """The sources' lag, each target's own, what to tell the user of them, and any pairs' own.

    `scorer` is one with just these lags, if their choice has built it already.
    """

    lag: int
    own_lags: np.ndarray
    notes: tuple[str, ...] = ()
    delays: Delays = Delays()
    scorer: Scorer | None = None


class Estimator:
    """A measure of information. Subclass this and write `information` to use your own.

    Attributes
    ----------
    name : str
        What results call it.
    takes_states : bool
        Whether values are states, from which a trend or a level cannot be subtracted.
    """

    name = "custom"
    takes_states = False
    is_linear = False  # then cross-correlation shows every delay that it could use
    takes_same_step = False  # whether a straight line in the encoded values is its model
    takes_spikes = False  # then a table is read as (unit, time) rows

    def information(self, present: np.ndarray, history: np.ndarray, sources: np.ndarray) -> float:
        """Estimate I(sources; present | history), with one sample in each row.

        Parameters
        ----------
        present : ndarray of shape (rows,)
            The target now.
        history : ndarray of shape (rows, columns)
            The target's own past, the covariates' past and any nuisance columns.
        sources : ndarray of shape (rows, columns)
            The parents' past, each at its lags.

        Returns
        -------
        float
            Bits. It must be finite.
        """
        raise NotImplementedError

    def pilot(self) -> "Estimator":
        """The estimator that chooses the lags. A slow one names a faster one."""
        return self

    def settings(self) -> dict[str, object]:
        """What to record of the estimator in a result."""
        return {"estimator": self.name}

    # The rest is for the built-in estimators to replace, in the order in which a fit calls it.

    def usable_nodes(self, recording: Recording, options: Options) -> np.ndarray:
        """The positions of the nodes that can take part. Warns of the others."""
        if isinstance(recording, SpikeRecording):
            raise InputError(
                f"The data is spike times, which estimator {self.name!r} cannot take. Leave the "
                "estimator out, or count the spikes in bins of some seconds, by "
                f"reading them with {option('bin_width')}."
            )
        return usable_nodes(recording, fills=options.adjusts)

    def encoded(self, recording: Recording) -> Recording:
        """The recording as the estimator sees it. Every automatic choice is made from this."""
        return recording

    def duplicates(self, design: Design) -> list[list[int]]:
        """The groups of nodes that the estimator cannot tell apart."""
        return duplicate_groups(design.nodes, partial(self.canonical, design.recording))

    def canonical(self, recording: Recording, node: int, part: slice) -> np.ndarray:
        """Part of a node's series, without what the estimator ignores. Here, that is units."""
        values = recording.values[part, node].astype(float)
        if node in recording.categories:
            return frequency_ranks(values)
        known = ~np.isnan(values)
        values = np.where(known, values - values[known.argmax()], 0.0)
        return values * reciprocal(np.linalg.norm(values)) * np.sign(values[(values != 0).argmax()])

    def design(self, recording: Recording) -> Design:
        """The design of an encoded recording, before any lag or nuisance term is chosen."""
        return Design(recording, np.empty(0, np.int64), 1, np.ones(len(recording.names), np.int64))

    def lags(self, design: Design, options: Options) -> Lags | None:
        """The lags, if the estimator has its own rule for them. Otherwise a pilot fit chooses."""
        return None

    def features(self, design: Design) -> tuple[np.ndarray, int]:
        """The columns of a regression that stands for the estimator, as in `screened_features`."""
        return self.screened_features(design)

    def screened_features(self, design: Design) -> tuple[np.ndarray, int]:
        """What is cross-correlated to find delays, as `(rows, features, nodes)`.

        The second result says how many of the features stand for a target's present.
        """
        linear = with_indicators(design.recording, design.recording.values)
        if self.is_linear:
            return linear, linear.shape[1]
        # Most curves that are no line have a part that is even.
        sizes = np.abs(linear[:, :1] - np.nanmean(linear[:, :1], axis=0))
        sizes[:, :, list(design.recording.categories)] = 0.0
        return np.concatenate([linear, sizes], axis=1), linear.shape[1]

    def scorer(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        """Bind to a design."""
        if design.parents_from and not self.is_linear:  # the others' choices count all nodes
            design = replace(design, parents_from=())
        if design.is_divided:
            return TargetScorer(self.scorer, design, correction, runner)
        if design.parents_from:
            return NarrowedScorer(lambda few: self.scorer(few, correction, runner), design)
        engine = self.engine(design, correction, runner)
        return DelayScorer(engine, design) if design.delays.windows else engine

    def engine(self, design: Design, correction: bool, runner: Runner) -> Scorer:
        """A scorer of the design's sources, among which a node may have several windows."""
        return SampleScorer(self.information, design)


def check_whole(name: str, value: object, least: int, most: int) -> None:
    if not is_whole(value, least) or is_whole(value, most + 1):
        raise InputError(f"{name} must be a whole number from {least} to {most:,}, not {value!r}.")
