"""Which positive series plainly need a log scale."""

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.rows import thinned
from sparsedig.recording import Recording

MAX_ROWS = 2000
PLAINLY = 10.0  # twice the log likelihood that logs must gain
# That likelihood is Gaussian, and says nothing where the logs' errors are far from it too. Their
# 95th percentile over their median is 2.9 for a Gaussian, and 4.3 for Laplace's distribution.
MAX_TAIL = 5.0


def series_for_logs(recording: Recording, values: np.ndarray) -> tuple[int, ...]:
    """Box and Cox's likelihood of an autoregression: logs must beat the values and their roots."""
    nodes = np.flatnonzero(~(values[:64] <= 0).any(axis=0))
    nodes = nodes[np.fmin.reduce(values[:, nodes], axis=0) > 0]
    nodes = np.setdiff1d(nodes, list(recording.categories)).astype(np.int64)
    if not len(nodes):
        return ()
    rows = thinned(np.flatnonzero(recording.ages()), MAX_ROWS)
    now, before = (values[rows - lag][:, nodes].T.astype(float) for lag in (0, 1))
    known = ~np.isnan(now + before)
    count = known.sum(axis=1)
    # In units of the geometric mean, the three scales need no Jacobian.
    unit = np.exp(np.log(now, out=np.zeros_like(now), where=known).sum(axis=1) / count.clip(1))
    now, before = now / unit[:, None], before / unit[:, None]
    fits = [
        regress_each(scale(now), [scale(before)])
        for scale in (lambda x: x, lambda x: 2 * np.sqrt(x), np.log)
    ]
    plain, roots, logs = (count * np.log(fit.squares + 1e-300) for fit in fits)
    sizes = np.sort(np.where(known, np.abs(fits[-1].residuals), np.inf), axis=1)
    middle, tail = (
        sizes[np.arange(len(nodes)), (count * share).astype(int)] for share in (0.5, 0.95)
    )
    return tuple(
        nodes[(logs < plain - PLAINLY) & (logs < roots) & (tail < MAX_TAIL * middle)].tolist()
    )
