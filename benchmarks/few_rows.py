"""Edge probabilities, `k="likely"` and the automatic graph. Give section names to run only some.

Sections: simulated, public. Needs the `peers` dependency group.
"""

import sys
import warnings

import numpy as np
from outside import COLLECTIONS, collection
from short_studies import STUDIES
from sklearn.metrics import average_precision_score, roc_auc_score
from timing import header, row

import sparsedig as sd

SEED, RUNS = 7000, {100: 24, 300: 16, 1000: 8}
TITLES = "Average precision", "AUROC", "Likely: F1", "Automatic: F1", "Automatic: share false"


def _matrix(recording, edges):
    linked = np.zeros((len(recording.names),) * 2, bool)
    for source, target in edges:
        linked[recording.position(source), recording.position(target)] = True
    return linked


def _figures(recording, edges, seen):
    """The figures of `TITLES`. Each pair's probability and truth are added to `seen`."""
    pairs = ~np.eye(len(recording.names), dtype=bool)
    truth, scores = _matrix(recording, edges)[pairs], sd.edge_scores(recording).to_numpy()[pairs]
    found = _matrix(recording, sd.fit(recording).edges[["source", "target"]].to_numpy())[pairs]
    seen.append((1 - 2**-scores, truth))
    # `k="likely"` is the pairs with a score above 1.
    f1 = (2 * (each & truth).sum() / (each.sum() + truth.sum()) for each in (scores > 1, found))
    ranked = average_precision_score(truth, scores), roc_auc_score(truth, scores)
    return *ranked, *f1, (found & ~truth).sum() / max(found.sum(), 1)


def _calibration(seen):
    chances, truth = np.hstack(seen)
    deciles = np.minimum(10 * chances, 9).astype(int)
    header("Decile", "Pairs", "Mean probability", "Share that are edges")
    for decile in np.unique(deciles):
        own = deciles == decile
        means = chances[own].mean(), truth[own].mean()
        row(f"{decile / 10:.1f} to {decile / 10 + 0.1:.1f}", f"{own.sum():,}", *np.round(means, 2))


def simulated():
    seen = []
    header("Study", "Rows", *TITLES)
    for name, make in STUDIES.items():
        for rows, runs in RUNS.items():
            studies = (make(rows, SEED + run) for run in range(runs))
            figures = [_figures(each.recording, each.edges, seen) for each in studies]
            row(name, f"{rows:,}", *(f"{each:.2f}" for each in np.mean(figures, axis=0)))
    _calibration(seen)


def public():
    seen, sets = [], {name: make for name, make in COLLECTIONS.items() if "dream4" in name}
    for name in ("dream3_10", "dream3_50", "causaltime_medical", "lorenz96", "lotka", "assaad"):
        sets[name] = lambda name=name: collection(name)
    header("Data", *TITLES)
    for name, make in sets.items():
        if figures := [_figures(*each, seen) for each in make()]:
            row(name, *(f"{each:.2f}" for each in np.mean(figures, axis=0)))
    if seen:
        _calibration(seen)


if __name__ == "__main__":
    warnings.simplefilter("ignore", sd.DataWarning)
    sections = {each.__name__: each for each in (simulated, public)}
    for section in sys.argv[1:] or sections:
        sections[section]()
