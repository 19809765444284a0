"""Same-step edges: on simulated fMRI, against PCMCI+ and VARLiNGAM, and the proof at 50 nodes.

Name any of `netsim`, `smoothed`, `simulated`, `speed` and `proof` to run only those. Times are
processor time.
"""

import sys
import time

import numpy as np
from outside import DATA
from scipy.io import loadmat
from sklearn.metrics import average_precision_score
from smoothed_signals import KINDS, smoothed_signals
from structural_var import NOISES, errors, structural_var
from timing import header, row

import sparsedig as sd

SEEDS, SUBJECTS = range(13_000, 13_005), 25


def timed(job, *arguments):
    started = time.process_time()
    return job(*arguments), time.process_time() - started


def simulations():
    for path in sorted(DATA.glob("netsim/*.mat")):
        file = loadmat(path)
        links = {(source, target) for source, target in np.argwhere(file["net"][0] > 0).tolist()}
        series = file["ts"].reshape(len(file["net"]), -1, file["ts"].shape[1])
        yield path.stem, series, {link for link in links if link[0] != link[1]}
    for path in sorted(DATA.glob("collection/netsim_*.npz")):
        file = np.load(path)
        yield path.stem, file["x"], set(map(tuple, file["edges"].tolist()))


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth))


def accuracy(series, truth):
    """Average precision; F1 with each edge in its likelier direction; and F1 without directions."""
    edges = sd.fit(series, same_step=True, workers=1).edges
    found = set(zip(edges["source"], edges["target"], strict=True))
    scores = sd.edge_scores(series, same_step=True, workers=1).to_numpy()
    pairs = [pair for pair in np.ndindex(scores.shape) if pair[0] != pair[1]]
    ranking = average_precision_score([each in truth for each in pairs], [scores[p] for p in pairs])
    return ranking, f1(found, truth), f1(*({*map(frozenset, each)} for each in (found, truth)))


def arrows(series, truth):
    """How many true pairs get an arrow the wrong way, and how many get one at all."""
    edges = sd.fit(series, same_step=True, workers=1).edges.query("oriented and lag == 0")
    found = set(zip(edges["source"], edges["target"], strict=True))
    wrong = sum(each[::-1] in truth for each in found)
    return wrong, wrong + len(found & truth)


def table(recordings):
    """One row for each name, subjects and true links."""
    measures = ("average precision", "F1", "F1 of the pairs")
    header("Data", *(f"{who}: {what}" for who in ("One subject", "Pooled") for what in measures))
    rows, alone_arrows, pooled_arrows = [], np.zeros(2, int), np.zeros(2, int)
    for name, series, truth in recordings:
        alone = np.mean([accuracy(each, truth) for each in series[:SUBJECTS]], axis=0)
        rows.append([*alone, *accuracy(series, truth)])
        row(name, *(f"{each:.2f}" for each in rows[-1]))
        alone_arrows += np.sum([arrows(each, truth) for each in series[:SUBJECTS]], axis=0)
        pooled_arrows += arrows(series, truth)
    row("mean", *(f"{each:.2f}" for each in np.mean(rows, axis=0)))
    for who, (wrong, count) in (("One subject", alone_arrows), ("Pooled", pooled_arrows)):
        print(f"\n{who}: {wrong} of {count} arrows on true pairs point the wrong way.")


def netsim():
    if recordings := list(simulations()):
        table(recordings)
    else:
        print(f"Skipped, since {DATA} has no NetSim files.")


def smoothed():
    table(
        (name, *smoothed_signals(8, SUBJECTS, SEEDS[0] + place, **settings))
        for place, (name, settings) in enumerate(KINDS.items())
    )


def ours(series):
    """Edges as `errors` takes them. One that is not oriented counts as an error, as for PCMCI+."""
    edges = sd.fit(series, same_step=True, workers=1).edges
    every = list(zip(edges["source"], edges["target"], edges["lag"] == 0, strict=True))
    return every, [
        edge[:2] for edge, sure in zip(every, edges["oriented"], strict=True) if not sure
    ]


def pcmci_plus(series):
    """With partial correlation, the true lag, and its default level of 0.01."""
    from tigramite import data_processing, pcmci
    from tigramite.independence_tests import parcorr

    method = pcmci.PCMCI(data_processing.DataFrame(series), parcorr.ParCorr())
    graph = method.run_pcmciplus(tau_min=0, tau_max=1, pc_alpha=0.01)["graph"]
    directed = [(one, other, not lag) for one, other, lag in np.argwhere(graph == "-->").tolist()]
    undirected = np.argwhere(np.isin(graph[:, :, 0], ["o-o", "x-x"])).tolist()
    return [edge for edge in directed if edge[0] != edge[1]], undirected


def var_lingam(series):
    """With the true lag, and its default pruning by the adaptive lasso."""
    from lingam import VARLiNGAM

    weights = VARLiNGAM(lags=1, criterion=None, prune=True).fit(series).adjacency_matrices_
    found = np.argwhere(weights).tolist()
    return [(source, target, not lag) for lag, target, source in found if source != target], []


def simulated():
    methods = {"sparsedig": ours, "PCMCI+": pcmci_plus, "VARLiNGAM": var_lingam}
    header("Nodes", "Noise", *(f"Errors: {name}" for name in methods))
    for nodes in (10, 20):
        for noise in NOISES:
            cases = [structural_var(nodes, 1000, noise, seed) for seed in SEEDS]
            wrong = [[errors(truth, *each(x)) for x, truth in cases] for each in methods.values()]
            row(nodes, noise, *(f"{each:.1f}" for each in np.mean(wrong, axis=1)))


def speed():
    for method in (ours, pcmci_plus):  # imports and compiling
        method(structural_var(4, 300, "uniform", 0)[0])
    header("Nodes", "sparsedig, s", "PCMCI+, s", "Times PCMCI+'s speed")
    for nodes in (10, 20, 50):
        cases = [structural_var(nodes, 1000, *each)[0] for each in zip(NOISES, SEEDS, strict=False)]
        own, other = (np.median([timed(job, x)[1] for x in cases]) for job in (ours, pcmci_plus))
        row(nodes, f"{own:.2f}", f"{other:.2f}", f"{other / own:.0f}")


def proof():
    ours(structural_var(4, 300, "uniform", 0)[0])
    header("Rows of 50 nodes", "Proved optimal", "Largest gap, bits", "Longest, s")
    for rows in (1000, 2000, 5000):
        fits = [
            timed(
                lambda x: sd.fit(x, same_step=True, workers=1),
                structural_var(50, rows, "Gaussian", seed)[0],
            )
            for seed in SEEDS
        ]
        gap = max(net.certificate.upper_bound - net.information for net, _ in fits)
        proved = sum(net.certificate.optimal for net, _ in fits)
        row(rows, f"{proved} of {len(fits)}", f"{gap:.3f}", f"{max(each for _, each in fits):.1f}")


if __name__ == "__main__":
    for part in (netsim, smoothed, simulated, speed, proof):
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            part()
