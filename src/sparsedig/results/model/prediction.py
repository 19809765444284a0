"""Apply the equations to rows: one step ahead, as a surprise, and far ahead."""

import math
from collections.abc import Sequence

import numpy as np

from sparsedig.results.model.course import course_at
from sparsedig.results.model.equation import Equation, Reader, in_causal_order
from sparsedig.results.model.preprocessing import Origin, Prepared, Preprocessing
from sparsedig.results.model.regression import corrections
from sparsedig.results.model.var import root

PATHS = 1000


def one_step(
    shared: Preprocessing, equation: Equation, data: Prepared, read: Reader
) -> tuple[np.ndarray, np.ndarray]:
    """What `Equation.predict` gives, corrected past the recording's end, and those corrections.

    They have one more row, for the step that comes next.
    """
    rows, target = len(data.scores), equation.key.target
    found = equation.predict(shared.scales, read, rows)
    if not equation.gain:
        return found, np.zeros(rows + 1)
    is_later = (data.steps > shared.last_step) & ~data.missing[:, target]
    errors = np.where(is_later, data.scores[:, target] - found[:, 0], np.nan)
    shifts = corrections(errors, equation.gain)
    return found + shifts[:-1, None], shifts


def predictions(
    shared: Preprocessing, equations: Sequence[Equation], data: Prepared
) -> list[np.ndarray]:
    """Each node's values from earlier rows alone. A same-step parent enters with its own."""
    read, means, found = data.reader(), dict[int, np.ndarray](), {}

    def earlier(node: int, lag: int) -> np.ndarray:
        return means[node] if not lag and node in means else read(node, lag)

    for equation in in_causal_order(equations):
        scale = shared.scales[target := equation.key.target]
        chances, shifts = one_step(shared, equation, data, read)
        if any(not lag and node in means for node, lag in equation.terms):
            chances = equation.predict(shared.scales, earlier, len(chances)) + shifts[:-1, None]
        if not scale.has_states:
            means[target] = chances[:, 0]
            found[target] = scale.to_data(scale.values(means[target]) + data.course[:, target])
        elif scale.is_ordered:
            found[target] = scale.to_data(chances @ scale.states)
        else:
            likeliest = np.array(scale.state_labels(), object)[chances.argmax(axis=1)]
            found[target] = likeliest
            likeliest[np.isnan(chances[:, 0])] = None
    return [found[target] for target in range(len(equations))]


def surprises(shared: Preprocessing, equations: Sequence[Equation], data: Prepared) -> np.ndarray:
    """`(rows, nodes)`: log₂ of how much likelier the likeliest value was than the one seen."""
    read, found = data.reader(), np.empty(data.missing.shape)
    for target, equation in enumerate(equations):
        chances, seen = one_step(shared, equation, data, read)[0], data.scores[:, target]
        if shared.scales[target].has_states:
            own = chances[np.arange(len(seen)), np.nan_to_num(seen).astype(int)]
            own = np.where(seen >= 0, own, 0 * seen + 1 / (equation.rows + 1))
            found[:, target] = np.log2(chances.max(axis=1) / own)
        else:
            noise = noise_at(shared, equation, data.steps)
            found[:, target] = ((seen - chances[:, 0]) / noise) ** 2 / (2 * math.log(2))
    found[data.missing] = np.nan
    return found


def noise_at(shared: Preprocessing, equation: Equation, steps: np.ndarray | int) -> np.ndarray:
    is_later = (np.asarray(steps) > shared.last_step) & bool(equation.gain)
    return np.where(is_later, equation.later_noise, equation.noise)


def paths(
    shared: Preprocessing,
    equations: Sequence[Equation],
    origin: Origin,
    shifts: np.ndarray,
    steps: int,
    covariance: np.ndarray | None,
) -> np.ndarray:
    """Scores as `(steps, nodes, paths)`. With no `covariance` there is one path, and no noise."""
    count, random = 1 if covariance is None else PATHS, np.random.default_rng(0)
    nodes, scales, history = len(equations), shared.scales, origin.scores
    mixing = np.zeros((nodes, nodes)) if covariance is None else root(covariance)
    levels, gains = shifts[:, None], np.array([[each.gain] for each in equations])
    future = np.zeros((steps, len(scales), count))

    def read(node: int, lag: int) -> np.ndarray:
        if lag <= step:
            return future[step - lag, node]
        return np.full(count, history[max(step - lag, -len(history)), node])

    order = in_causal_order([*equations, *shared.factors])
    for step in range(steps):
        pushes = np.zeros((len(scales), count))
        shocks = mixing @ random.standard_normal((nodes, count))
        pushes[:nodes], levels = shocks + levels, levels + gains * shocks
        for equation in order:
            target, found = equation.key.target, equation.predict(scales, read, count)
            if scales[target].has_states:
                below = found.cumsum(axis=1)[:, :-1] < random.random((count, 1))
                future[step, target] = below.sum(axis=1)
            else:
                future[step, target] = found[:, 0] + pushes[target]
    return future[:, :nodes]


def future_course(origin: Origin, steps: int, nodes: int) -> np.ndarray:
    ahead = np.arange(1, steps + 1)
    course = course_at(origin.pieces, origin.step + ahead, origin.place + ahead)
    return np.zeros((steps, nodes)) + course
