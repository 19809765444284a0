"""A default fit of each continuous public set, against PCMCI and statsmodels' VAR, on one core.

The peers get the longest lag that the fit used, up to 10. PCMCI is timed on the links into one
target, and scaled to all. Where even that takes too long it is stopped, and the ratio is a lower
bound. Give any of the sets' names as arguments.
"""

import signal
import sys
import time

import numpy as np
from outside import COLLECTIONS, collection
from peers import ALPHA, trials_of
from statsmodels.tsa.api import VAR
from threadpoolctl import threadpool_limits
from tigramite import data_processing, pcmci
from tigramite.independence_tests import parcorr
from timing import header, row

import sparsedig as sd

QUIET = {"workers": 1, "progress": False}
MAX_PEER_LAG, PATIENCE = 10, 4  # seconds for PCMCI's one target
STORED = "assaad_7ts2h causaltime dream3_10 dream3_50 lorenz96 lotka var50"
SETS = COLLECTIONS | {name: lambda name=name: collection(name) for name in STORED.split()}
del SETS["finance, no cause"]


def cpu_time(job):
    started = time.process_time()
    result = job()
    return time.process_time() - started, result


def out_of_time(*_):
    raise TimeoutError


def pcmci_seconds(recording, lag):
    """The estimate for all targets, and whether it is only a lower bound.

    With one target, no source has parents to condition on, so a whole run would be slower.
    """
    nodes = len(recording.names)
    trials = [np.nan_to_num(each, nan=-9e9) for each in trials_of(recording) if len(each) > 2 * lag]
    frame = data_processing.DataFrame(
        dict(enumerate(trials)), analysis_mode="multiple", missing_flag=-9e9
    )
    links = {target: {} for target in range(nodes)}
    links[nodes // 2] = {(node, -back): "-?>" for node in links for back in range(1, lag + 1)}
    method = pcmci.PCMCI(frame, parcorr.ParCorr())
    signal.signal(signal.SIGALRM, out_of_time)
    signal.alarm(PATIENCE)
    started, is_bound = time.process_time(), False
    try:
        method.run_pcmci(link_assumptions=links, tau_min=1, tau_max=lag, pc_alpha=ALPHA)
    except TimeoutError:
        is_bound = True
    signal.alarm(0)
    return (time.process_time() - started) * nodes, is_bound


def var_seconds(recording, lag):
    """Choose the order by AIC, fit, and test every coefficient. Trials are joined end to end."""
    values = recording.values.astype(float)
    values = np.where(np.isnan(values), np.nanmean(values, axis=0), values)
    rows, nodes = values.shape
    most = min(lag, (rows - nodes - 1) // (1 + nodes))  # statsmodels refuses more

    def fit():
        model = VAR(values)
        return model.fit(max(model.select_order(most).aic, 1)).tvalues

    try:
        return cpu_time(fit)[0]
    except (ValueError, MemoryError):  # too few rows, or collinear series
        return np.nan


def measure(name, recording):
    ours, network = cpu_time(lambda: sd.fit(recording, **QUIET))
    if ours < 1:  # the first run may have loaded kernels
        ours = min(ours, cpu_time(lambda: sd.fit(recording, **QUIET))[0])
    scores, _ = cpu_time(lambda: sd.edge_scores(recording, **QUIET))
    lag = min(max(network.settings["lag"], np.max(network.settings["target_lag"])), MAX_PEER_LAG)
    theirs, is_bound = pcmci_seconds(recording, int(lag))
    ratios = theirs / ours, ours / var_seconds(recording, int(lag)), scores / ours
    cells = [f"{each:.1f}" for each in ratios]
    row(name, lag, f"{ours:.2f}", "over " * is_bound + cells[0], *cells[1:])
    return ratios


if __name__ == "__main__":
    for estimator in ("gaussian", "nonlinear"):  # compile
        sd.fit(sd.simulate.var(20, rows=2000, seed=0).recording, 40, estimator=estimator, **QUIET)
    header("Data", "Lag", "Fit, s", "PCMCI / fit", "Fit / VAR", "edge_scores / fit")
    with threadpool_limits(1):
        found = [measure(name, next(SETS[name]())[0]) for name in sys.argv[1:] or SETS]
    means = np.exp(np.nanmean(np.log(found), axis=0))
    row("Geometric mean", "", "", *(f"{each:.1f}" for each in means))
