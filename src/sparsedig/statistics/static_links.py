"""Whether same-step links act before or after the series get their memory.

In a structural VAR a link is dynamic: y(t) = a y(t − 1) + b x(t) + noise, so what x's past predicts
of x reaches y too. Where signals are coupled first and smoothed afterwards, as in fMRI, it is
static: y(t) = b x(t) + autocorrelated noise. Given y's past, only x's innovation then tells of y,
and own pasts say nothing of the direction. This is the common factor restriction of econometrics.

The carry-over is the slope on a source's prediction, over the slope on its innovation. For a
dynamic link it is 1 along the edge and 0 against it. For a static one it is, both ways, about the
share of an innovation that is the sensor's noise.
"""

import numpy as np

from sparsedig.design.structural import PRESENT, RIDGE, StructuralDesign

# The prior of a static link's carry-over, which a difference between sensors' delays also moves.
STATIC_MEAN, STATIC_SPREAD = 0.25, 0.3
OUTLYING = 0.02  # the share of edges whose carry-over a lagged link puts anywhere
PRIOR_LOG_ODDS = -1.0  # series without memory fit both models alike, and keep the plainer one
MAX_SENSOR_NOISE = 0.5


def static_odds(design: StructuralDesign, graph: np.ndarray) -> tuple[float, float]:
    """The posterior log odds of static links, and then the sensors' share of the innovations.

    `graph[source, target]` is the best graph of dynamic links.
    """
    edges = np.argwhere(graph >= PRESENT).tolist()
    if not edges:
        return -np.inf, 0.0
    innovations = design.innovations()
    found = [_carry_overs(design, innovations, graph, *edge) for edge in edges]
    carried, variances = np.array(found).transpose(1, 0, 2)

    def density(errors: np.ndarray, variances: np.ndarray) -> np.ndarray:
        return np.prod(np.exp(-(errors**2) / variances / 2) / np.sqrt(variances), axis=1)

    dynamic = sum(density(carried - way, variances) for way in np.eye(2)) / 2
    static = density(carried - STATIC_MEAN, variances + STATIC_SPREAD**2)
    outlying = OUTLYING * density(0 * carried, variances + 1)
    odds = PRIOR_LOG_ODDS + np.log((static + outlying) / (dynamic + outlying)).sum()
    mean = np.average(carried, weights=1 / (variances + STATIC_SPREAD**2))
    return float(odds), float(np.clip(mean, 0, MAX_SENSOR_NOISE))


def _carry_overs(
    design: StructuralDesign, innovations: np.ndarray, graph: np.ndarray, source: int, target: int
) -> np.ndarray:
    """Along an edge and against it, and below those their variances."""

    def fit(effect: int, cause: int, *added: np.ndarray) -> tuple[np.ndarray, float]:
        modes = np.where(np.arange(design.nodes) == cause, 0, graph[:, effect])
        given = design.given[effect] + design.parent_columns(effect, modes)
        prediction = design.levels[cause] - innovations[cause]
        columns = np.vstack([prediction, *added, design.series[given]])
        precision = np.linalg.inv(columns @ columns.T + RIDGE * np.eye(len(columns)))
        slopes = precision @ (columns @ design.levels[effect])
        left = design.levels[effect] - slopes @ columns
        return slopes, precision[0, 0] * max(left @ left, RIDGE) / design.rows

    (along, slope, *_), along_variance = fit(target, source, innovations[source])
    (against, *_), against_variance = fit(source, target)
    sizes = np.vecdot(innovations[[source, target]], innovations[[source, target]]) + RIDGE
    scales = np.copysign(abs(slope) + RIDGE, slope) * sizes[0] / sizes
    return np.array([[along, against] / scales, [along_variance, against_variance] / scales**2])
