"""Which positive series plainly need a log scale."""

import numpy as np

from sparsedig.design.autoregression import regress_each
from sparsedig.design.rows import thinned
from sparsedig.recording import Recording

MAX_ROWS = 2000
PLAINLY = 10.0  # twice the log likelihood that logs must gain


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
    plain, roots, logs = (
        count * np.log(regress_each(scale(now), [scale(before)]).squares + 1e-300)
        for scale in (lambda x: x, lambda x: 2 * np.sqrt(x), np.log)
    )
    return tuple(nodes[(logs < plain - PLAINLY) & (logs < roots)].tolist())
