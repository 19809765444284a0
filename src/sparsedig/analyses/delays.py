"""Add to a network each edge's delay in the clock's units, and its profile over delays."""

from dataclasses import replace

import numpy as np
import pandas as pd

from sparsedig.recording import Recording
from sparsedig.results import Family, Network
from sparsedig.selection import Selection
from sparsedig.statistics.cross_correlation import cross_correlations

MIN_REACH = 20


def with_delays(network: Network, selection: Selection, recording: Recording) -> Network:
    if "lag" not in network.edge_columns:
        return network
    step, unit = _step(network, recording)

    def timed(family: Family) -> Family:
        if not family.parents:
            return family
        delays = [float(f"{lag * step:.12g}") for lag in family.columns["lag"]]
        return replace(family, columns={**family.columns, "delay": tuple(delays)})

    budgets = tuple(
        replace(each, changes=tuple(map(timed, each.changes))) for each in network.budgets
    )
    after = network.edge_columns.index("lag") + 1
    return replace(
        network,
        budgets=budgets,
        left_out=tuple(map(timed, network.left_out)),
        settings={**network.settings, "clock_step": step, "clock_unit": unit},
        edge_columns=(*network.edge_columns[:after], "delay", *network.edge_columns[after:]),
        profiles=_profiles(network, selection),
    )


def _step(network: Network, recording: Recording) -> tuple[float, str]:
    """The length of one step, and what it is measured in."""
    if "step_seconds" in network.settings:
        return network.settings["step_seconds"], "seconds"
    step = recording.clock and recording.clock.step
    if isinstance(step, pd.Timedelta):
        return step / pd.Timedelta(seconds=1), "duration"
    return (float(step), "number") if step else (1.0, "steps")


def _profiles(network: Network, selection: Selection) -> dict[tuple[int, int], tuple[float, ...]]:
    families = [each for budget in network.budgets for each in budget.changes if each.parents]
    if not families or not selection.scorer.fits.has_residuals:
        return {}
    recording = selection.design.recording
    # A profile starts at lag 1, so it says nothing of a same-step edge.
    lagged = (
        (parent, each.target)
        for each in families
        for parent, lag in zip(each.parents, each.columns["lag"], strict=True)
        if lag != 0
    )
    if not (pairs := sorted(set(lagged))):
        return {}
    longest = np.nanmax([1, *(lag for each in families for lag in each.columns["lag"])])
    reach = int(min(max(2 * longest, MIN_REACH), max(recording.ages().max() // 2, longest)))
    found = cross_correlations(recording, np.searchsorted(selection.positions, pairs), reach)
    return dict(zip(pairs, map(tuple, found.round(3).tolist()), strict=True))
