"""The tools that users would pick instead. Each takes a recording and gives a set of edges.

Edges are `(source, target)` positions. Every tool is told the true lag, and tests at 5%.
"""

import numpy as np
import pandas as pd

ALPHA = 0.05


def trials_of(recording):
    return np.split(recording.values.astype(float), recording.trial_starts[1:])


def windows_of(recording, lag):
    """The past as `(rows, lag × nodes)`, and the present."""
    rows, values = np.flatnonzero(recording.ages() >= lag), recording.values
    return np.hstack([values[rows - back] for back in range(1, lag + 1)]), values[rows]


def edges_of(linked):
    return {(source, target) for source, target in np.argwhere(linked).tolist() if source != target}


def pcmci_p_values(recording, lag, discrete=False):
    """For each pair, the least p-value over lags, raw and after Benjamini–Hochberg."""
    from tigramite import data_processing, pcmci
    from tigramite.independence_tests import gsquared, parcorr

    trials = [
        np.nan_to_num(trial, nan=-9e9) for trial in trials_of(recording) if len(trial) > 2 * lag + 1
    ]
    frame = data_processing.DataFrame(
        dict(enumerate(trials)), analysis_mode="multiple", missing_flag=-9e9
    )
    method = pcmci.PCMCI(frame, gsquared.Gsquared() if discrete else parcorr.ParCorr())
    raw = method.run_pcmci(tau_min=1, tau_max=lag, pc_alpha=ALPHA)["p_matrix"]
    adjusted = method.get_corrected_pvalues(raw, "fdr_bh", tau_min=1, tau_max=lag)
    return (np.nan_to_num(each[:, :, 1:], nan=1).min(axis=2) for each in (raw, adjusted))


def pcmci(recording, lag, discrete):
    _, adjusted = pcmci_p_values(recording, lag, discrete)
    return edges_of(adjusted <= ALPHA)


def statsmodels_var(recording, lag, discrete):
    """A Granger test of every pair in one VAR, with Holm's correction."""
    from statsmodels.api import OLS, add_constant
    from statsmodels.stats.multitest import multipletests
    from statsmodels.tsa.api import VAR

    nodes = len(recording.names)
    pairs = sorted(edges_of(np.ones((nodes, nodes))))
    if len(recording.trial_starts) == 1:
        fitted = VAR(recording.values.astype(float)).fit(lag)
        p_values = [fitted.test_causality(target, source).pvalue for source, target in pairs]
    else:  # its VAR knows no trials, so the same equations are fitted one by one
        past, present = windows_of(recording, lag)
        fits = [
            OLS(column, add_constant(past.astype(float))).fit()
            for column in present.T.astype(float)
        ]
        tested = np.eye(1 + lag * nodes)[1:]
        p_values = [fits[target].f_test(tested[source::nodes]).pvalue for source, target in pairs]
    rejected = multipletests(np.nan_to_num(p_values, nan=1), ALPHA, "holm")[0]
    return {pair for pair, linked in zip(pairs, rejected, strict=True) if linked}


def pyagrum(recording, lag, discrete):
    """Hill climbing with BIC on a two-slice network. Continuous series are cut into three bins."""
    import pyagrum as agrum

    past, present = windows_of(recording, lag)
    table, nodes = np.hstack([past, present]), present.shape[1]
    if not discrete:
        table = sum(table > cut for cut in np.quantile(table, [1 / 3, 2 / 3], axis=0))
    names = [f"v{column}" for column in range(table.shape[1])]
    learner = agrum.BNLearner(pd.DataFrame(table.astype(int), columns=names))
    learner.setNumberOfThreads(1)
    learner.useScoreBIC()
    learner.useGreedyHillClimbing()
    for source in range(lag * nodes):
        for target in range(nodes):
            learner.addPossibleEdge(source, lag * nodes + target)
    arcs = {(source % nodes, target % nodes) for source, target in learner.learnDAG().arcs()}
    return {(source, target) for source, target in arcs if source != target}


def lasso(recording, lag, discrete):
    """One lasso for each target, with its penalty chosen by BIC."""
    from sklearn.linear_model import LassoLarsIC

    past, present = windows_of(recording, lag)
    past = (past - past.mean(axis=0)) / np.maximum(past.std(axis=0), 1e-12)
    weights = np.array(
        [LassoLarsIC("bic").fit(past, column.astype(float)).coef_ for column in present.T]
    )
    return edges_of(weights.T.reshape(lag, present.shape[1], -1).any(axis=0))


PEERS = {"PCMCI": pcmci, "VAR + Holm": statsmodels_var, "pyagrum": pyagrum, "lasso": lasso}
