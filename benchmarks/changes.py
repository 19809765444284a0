"""Subjects, conditions and change over time: error rates, accuracy and speed.

Run `python benchmarks/changes.py [subjects] [conditions] [breaks] [windows] [estimators] [speed]`.
A whole number among the arguments multiplies the runs.
"""

import sys
import time

import numpy as np
import pandas as pd
from timing import header, row

import sparsedig as sd

FIRST_SEED = 52_000
NODES = 10


def network(random, nodes=NODES):
    """A stable `[source, target]` matrix with 1.5 links a node, of size 0.2 to 0.5."""
    while True:
        links = random.random((nodes, nodes)) < 1.5 / (nodes - 1)
        matrix = links * random.uniform(0.2, 0.5, links.shape) * random.choice([-1, 1], links.shape)
        np.fill_diagonal(matrix, random.uniform(0.2, 0.5, nodes))
        if is_stable(matrix):
            return matrix


def is_stable(matrix):
    return np.abs(np.linalg.eigvals(matrix)).max() < 0.92


def changed(matrix, random, count):
    """Another stable network, in which so many links appear, vanish, reverse or grow by 0.3."""
    while True:
        other, off = matrix.copy(), ~np.eye(len(matrix), dtype=bool)
        present, absent = (
            random.permutation(np.argwhere(off & each)) for each in (matrix != 0, matrix == 0)
        )
        for kind, old, new in zip(random.integers(0, 4, count), present, absent, strict=False):
            if kind == 0:
                other[*new] = random.uniform(0.2, 0.5) * random.choice([-1, 1])
            else:
                value = matrix[*old]
                other[*old] = (0, -value, value + 0.3 * np.sign(value))[kind - 1]
        if is_stable(other):
            return other


def other_dynamics(matrix, random):
    while True:
        other = matrix.copy()
        np.fill_diagonal(other, random.uniform(-0.2, 0.7, len(matrix)))
        if is_stable(other):
            return other


def series(random, *stretches, tails=None):
    """Stretches of `(matrix, rows)`, or `(matrix, rows, noise)`, one running into the next."""
    values = [np.zeros(len(stretches[0][0]))]
    for matrix, rows, *noise in ((stretches[0][0], 100, *stretches[0][2:]), *stretches):
        shape = rows, len(matrix)
        shocks = random.standard_normal(shape) if tails is None else random.standard_t(tails, shape)
        for shock in shocks * (noise[0] if noise else 1):
            values.append(values[-1] @ matrix + shock)
    return np.array(values[101:])


def gains(random, nodes=NODES):
    return 10 ** random.uniform(-1, 1, nodes)


def pairs(table):
    return set(zip(table["source"], table["target"], strict=True))


def links(matrix):
    return {(source, target) for source, target in np.argwhere(matrix) if source != target}


def f1(counts):
    """From the numbers of right, reported and true edges of each run."""
    right, reported, true = np.sum(counts, axis=0)
    return f"{2 * right / (reported + true):.3f}"


def counted(found, truth):
    return len(found & truth), len(found), len(truth)


def randoms(runs):
    return [np.random.default_rng(FIRST_SEED + seed) for seed in range(runs * REPEATS)]


def share(outcomes):
    return f"{np.mean(outcomes):.1%} of {len(outcomes)}"


def subjects():
    header("20 subjects of 300 rows, 10 series", "Runs")
    own = 0.4 * np.eye(NODES)

    def cohort(random, matrices):
        return [series(random, (each, 300)) * gains(random) for each in matrices]

    def around_zero(random):
        varying = np.triu(network(random) != 0, 1) | np.tril(network(random) != 0, -1)
        draws = (own + varying * random.normal(0, 0.2, own.shape) for _ in range(1000))
        return cohort(
            random, [each for each, _ in zip(filter(is_stable, draws), range(20), strict=False)]
        )

    def link_in(count, sizes, gain=1):
        def draw(random):
            matrices = np.tile(own, (20, 1, 1))
            matrices[:count, 0, 1] = random.uniform(*sizes, count)
            data = cohort(random, matrices)
            return [gain * data[0], *data[1:]]

        return draw

    for title, draw, wanted in (
        ("Any edge, where couplings vary around zero", around_zero, None),
        ("A link in 15 subjects is found", link_in(15, (0.2, 0.5)), (0, 1)),
        ("A link in one loud subject is found", link_in(1, (0.8, 0.8), 30), (0, 1)),
    ):
        found = [pairs(sd.fit(draw(r), subject=True, workers=1).edges) for r in randoms(60)]
        row(title, share([wanted in each if wanted else bool(each) for each in found]))


def differing(*data, **options):
    edges = sd.compare(*data, workers=1, **options).edges
    return pairs(edges[edges["significant"]])


def conditions():
    header("Two conditions with one network", "Runs with any difference")
    for title, draw in {
        "1,000 rows each": lambda r, m: (series(r, (m, 1000)), series(r, (m, 1000))),
        "300 and 3,000 rows, other gains and own dynamics": lambda r, m: (
            series(r, (m, 300)),
            series(r, (other_dynamics(m, r), 3000)) * gains(r),
        ),
        "Other noise levels, and heavy tails": lambda r, m: (
            series(r, (m, 1000), tails=3),
            series(r, (m, 1000, gains(r) ** 0.5), tails=3),
        ),
    }.items():
        row(title, share([bool(differing(*draw(r, network(r)))) for r in randoms(60)]))

    def cohorts(random):
        matrix = network(random)
        people = [matrix * random.uniform(0.5, 1, matrix.shape) for _ in range(12)]
        return ([series(random, (each, 200)) * gains(random) for each in people] for _ in "ab")

    row(
        "12 paired subjects",
        share([bool(differing(*cohorts(r), paired=True)) for r in randoms(100)]),
    )
    header("Five changed edges, 1,000 rows a condition", "F1")
    for nodes, scaled, runs in ((10, False, 40), (10, True, 40), (50, False, 8)):
        counts = []
        for random in randoms(runs):
            first = network(random, nodes)
            second = changed(first, random, 5)
            a, b = (series(random, (each, 1000)) for each in (first, second))
            found = differing(a, b * gains(random, nodes) if scaled else b)
            counts.append(counted(found, links(first != second)))
        row(f"{nodes} series{', other gains' * scaled}", f1(counts))


def breaks():
    header("2,000 rows of one network", "Runs with any break")
    halves = np.arange(2000)[:, None] >= 900
    for title, draw in {
        "No change": lambda r, m: series(r, (m, 2000)),
        "Levels and gains shift": lambda r, m: (
            series(r, (m, 2000)) * gains(r) ** halves + halves * r.normal(0, 5, NODES)
        ),
        "Noise levels shift": lambda r, m: series(r, (m, 900), (m, 1100, gains(r) ** 0.5)),
        "Own dynamics shift": lambda r, m: series(r, (m, 900), (other_dynamics(m, r), 1100)),
    }.items():
        found = [sd.segment(draw(r, network(r)), workers=1).breaks for r in randoms(40)]
        row(title, share([bool(each) for each in found]))
    header(
        "Breaks", "Runs with just those, all within 2%", "Median error, rows", "F1 of the graphs"
    )
    for rows, count, edges in ((2000, 1, 3), (4000, 3, 3), (4000, 1, 1)):
        right, errors, counts = [], [], []
        for random in randoms(30):
            shares = random.uniform(1, 2, count + 1)
            lengths, matrices = (rows * shares / shares.sum()).astype(int), [network(random)]
            for _ in range(count):
                matrices.append(changed(matrices[-1], random, edges))
            found = sd.segment(series(random, *zip(matrices, lengths, strict=True)), workers=1)
            if is_right := len(found.breaks) == count:
                errors += list(np.abs(found.breaks - lengths.cumsum()[:-1]))
                graphs = zip(found.networks, matrices, strict=True)
                counts += [counted(pairs(net.edges), links(each)) for net, each in graphs]
            right.append(is_right and max(errors[-count:]) <= 0.02 * rows)
        title = f"{count} in {rows:,} rows, each changing {edges} of about 15 edges"
        row(title, share(right), f"{np.median(errors):.0f}", f1(counts))


def windows():
    header("Windows of 500 rows", "Share of false edges", "F1", "F1 of a loop of `fit`")
    for title, tails in (("Gaussian noise", None), ("Heavy tails (t, 3 degrees)", 3)):
        counts, looped = [], []
        for random in randoms(10):
            x = series(random, (matrix := network(random), 4000), tails=tails)
            networks = sd.rolling(x, 500, 500, workers=1).networks
            counts += [counted(pairs(each.edges), links(matrix)) for each in networks]
            fits = (sd.fit(each, workers=1) for each in np.split(x, 8)[:3])
            looped += [counted(pairs(each.edges), links(matrix)) for each in fits]
        right, reported, _ = np.sum(counts, axis=0)
        row(title, f"{1 - right / reported:.1%}", f1(counts), f1(looped))


def estimators():
    """The second half of a simulation is the same network, or has two series swapped."""
    header(
        "Simulation",
        "Runs with a false difference",
        "With a false break",
        "Break found",
        "F1 of differences",
    )
    for title, simulate in {
        "Boolean gates": lambda seed: sd.simulate.boolean(8, rows=4000, seed=seed),
        "Squares": lambda seed: sd.simulate.nonlinear(6, rows=4000, seed=seed),
        "Products": lambda seed: sd.simulate.nonlinear(6, rows=4000, coupling="product", seed=seed),
        "Spikes": lambda seed: sd.simulate.spikes(8, seconds=1200, drift=0.3, seed=seed),
    }.items():
        outcomes, counts = [], []
        for random in randoms(5):
            truth = simulate(random)
            table, swap = truth.table(), dict(zip(truth.parents, truth.parents, strict=True))
            one, other = truth.edges[0]
            swap |= {one: other, other: one}
            late = table["time"] >= (middle := table["time"].max() / 2)
            if "unit" in table:
                swapped = table.assign(unit=table["unit"].mask(late, table["unit"].map(swap)))
            else:
                swapped = pd.concat([table[~late], table[late].rename(columns=swap)])
            null, found = (
                differing(each[~late], each[late].assign(time=lambda t, at=middle: t["time"] - at))
                for each in (table, swapped)
            )
            # An edge that is there before and after the swap may or may not have changed.
            before, after = set(truth.edges), {(swap[s], swap[t]) for s, t in truth.edges}
            unclear = {each for each in before & after if {one, other} & set(each)}
            counts.append(counted(found - unclear, before ^ after))
            none, times = (sd.segment(each, workers=1).breaks for each in (table, swapped))
            is_found = len(times) == 1 and abs(times[0] - middle) <= 0.04 * middle
            outcomes.append((bool(null), bool(none), is_found))
        row(title, *map(share, zip(*outcomes, strict=True)), f1(counts))


def seconds(job, repeats=2):
    """The least processor time of a few runs."""
    times = []
    for _ in range(repeats):
        started = time.process_time()
        job()
        times.append(time.process_time() - started)
    return min(times)


def speed():
    """One thread. Each loop is timed on a sample of its windows and tests."""
    from statsmodels.tsa.api import VAR

    random = np.random.default_rng(FIRST_SEED)
    matrices = [network(random, 50)]
    for _ in range(3):
        matrices.append(changed(matrices[-1], random, 10))
    x = series(random, *((each, 5240) for each in matrices))
    sample = [x[start : start + 1000] for start in range(0, 20000, 2000)]
    fitted = VAR(sample[0]).fit(1)
    one_test = seconds(lambda: [fitted.test_causality(0, source) for source in range(1, 11)]) / 10
    var_fits = 50 * seconds(lambda: [VAR(each).fit(1).pvalues for each in sample])
    own = seconds(lambda: sd.rolling(x, 1000, 40, workers=1), 3)
    header("500 windows of 1,000 rows, 50 series", "Seconds", "Times `sd.rolling`")
    for title, taken in {
        "`sd.rolling`": own,
        "A loop of `fit`": 50 * seconds(lambda: [sd.fit(each, workers=1) for each in sample]),
        "statsmodels' VAR, with `test_causality` for each pair": var_fits + 500 * 2450 * one_test,
        "statsmodels' VAR, with only its `pvalues`": var_fits,
    }.items():
        row(title, f"{taken:,.2f}", f"{taken / own:,.0f}")
    own = seconds(lambda: sd.rolling(x, 1000, 40, lag=1, workers=1), 3)
    loop = 50 * seconds(lambda: [sd.fit(each, lag=1, workers=1) for each in sample])
    header("The same, both with `lag=1`", "Seconds", "Times `sd.rolling`")
    row("`sd.rolling`", f"{own:.2f}", 1)
    row("A loop of `fit`", f"{loop:.2f}", f"{loop / own:.0f}")
    header("50 series of 20,000 rows, 3 breaks", "Seconds", "Fits")
    one, whole = (
        seconds(lambda job=job: job(x[:20000], workers=1)) for job in (sd.fit, sd.segment)
    )
    row("`fit`", f"{one:.2f}", 1)
    row("`sd.segment`", f"{whole:.2f}", f"{whole / one:.1f}")


SECTIONS = {
    each.__name__: each for each in (subjects, conditions, breaks, windows, estimators, speed)
}
REPEATS = next((int(each) for each in sys.argv[1:] if each.isdigit()), 1)

if __name__ == "__main__":
    for name in [each for each in sys.argv[1:] if not each.isdigit()] or SECTIONS:
        SECTIONS[name]()
