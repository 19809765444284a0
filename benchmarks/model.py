"""The fitted model: agreement with statsmodels, coverage, held-out loss, incidents and cost.

Run `python benchmarks/model.py [exact] [coverage] [sparse] [real] [incidents] [tests] [cost]`.
`sparse` and `real` need scikit-learn. `--seed=N` draws other inputs.
"""

import sys
import time
import tracemalloc
from itertools import product
from unittest.mock import patch

import numpy as np
from model_inputs import NOISES, incident, simulated, sparse_system
from outside import DATA
from scipy.stats import multivariate_normal
from timing import best_time, header, row

import sparsedig as sd
from sparsedig.recording.transforms import keep_rows

SEED = next((int(each[7:]) for each in sys.argv if each.startswith("--seed=")), 9000)


def fit(data, *arguments, **options):
    return sd.fit(data, *arguments, workers=1, **options)


def exact():
    from statsmodels.tsa.api import VAR

    random, nodes, lag, steps = np.random.default_rng(SEED), 6, 3, 12
    slopes = sparse_system(random, nodes, lag)
    data = simulated(slopes, NOISES["correlated"](random, 600, nodes))
    data = 100 + data * random.uniform(0.1, 50, nodes)
    model = fit(data, nodes * (nodes - 1), lag=lag, estimator="gaussian", correction=False).model
    theirs, table = VAR(data).fit(lag), model.coefficients.sort_values(["lag", "source", "target"])

    def responses(**options):
        found = model.impulse_response(steps, level=None, **options)["estimate"]
        return found.to_numpy().reshape(nodes, nodes, -1).T

    forecast = model.forecast(steps)[["estimate", "lower", "upper"]].to_numpy()
    pairs = {
        "Coefficients": (table["estimate"], theirs.params[1:].ravel()),
        "Standard errors": (table["std_error"], theirs.stderr[1:].ravel()),
        "Forecasts and their intervals": (
            forecast.reshape(nodes, steps, 3).T,
            theirs.forecast_interval(data[-lag:], steps),
        ),
        "Impulse responses": (responses(), theirs.irf(steps).irfs),
        "Orthogonal impulse responses": (responses(orthogonal=True), theirs.irf(steps).orth_irfs),
        "Variance decomposition": (
            model.connectedness(steps, orthogonal=True).table / 100,
            theirs.fevd(steps).decomp[:, -1],
        ),
    }
    bands = model.spectrum({"all": (0, 0.5)})
    pairs["Integral of each spectrum, against its information"] = bands["all"], bands["total"]
    pairs["Spectrum of two series, against Geweke's formula"] = two_series(data[:, :2])
    header("Quantity", "Largest difference, as a share of the largest value")
    for name, (own, other) in pairs.items():
        row(name, f"{np.abs(np.asarray(own) - other).max() / np.abs(other).max():.0e}")


def two_series(data):
    from statsmodels.tsa.api import VAR

    found = fit(data, 2, lag=2, estimator="gaussian", correction=False).model
    found, theirs = found.spectrum(edges=[(1, 0)]), VAR(data).fit(2)
    turns = np.exp(-2j * np.pi * np.outer(found["frequency"], [1, 2]))
    transfer, noise = (
        np.linalg.inv(np.eye(2) - np.tensordot(turns, theirs.coefs, 1)),
        theirs.sigma_u,
    )
    power = (transfer @ noise @ transfer.conj().mT)[:, 0, 0].real
    causal = (noise[1, 1] - noise[0, 1] ** 2 / noise[0, 0]) * np.abs(transfer[:, 0, 1]) ** 2
    return found["bits"], -np.log2(1 - causal / power) / 2


def coverage(systems=60, nodes=10, rows=1000, lag=2, steps=4):
    """Edges and lags are chosen. Every true slope is at least 0.25, which is clear."""
    header("Noise", "Coefficients", "Of", "Impulse responses", "Of", "Forecasts", "Of")
    for name, adjust in product(NOISES, (True, False)):
        hits = [[], [], []]
        for seed in range(SEED, SEED + systems):
            random = np.random.default_rng([seed, len(name)])
            slopes = sparse_system(random, nodes, lag)
            data = simulated(slopes, NOISES[name](random, rows + steps, nodes))
            model = fit(data[:rows], estimator="gaussian", adjust=adjust).model
            table = model.coefficients.query(f"source != target and lag <= {lag}")
            truth = slopes[table["lag"] - 1, table["target"], table["source"]]
            hits[0] += covers(table, truth)[np.abs(truth) >= 0.25].tolist()
            table = model.impulse_response(steps).query("source != target and step > 0")
            pushes = np.zeros((steps + 1, nodes, nodes))
            pushes[0] = np.eye(nodes)
            truth = simulated(slopes, pushes, 0)[table["step"], table["target"], table["source"]]
            hits[1] += covers(table, truth)[np.abs(truth) >= 0.1].tolist()
            hits[2] += covers(model.forecast(steps), data[rows:].T.ravel()).tolist()
        title = name + ", `adjust=False`" * (not adjust)
        row(title, *(cell for each in hits for cell in (f"{np.mean(each):.1%}", f"{len(each):,}")))


def covers(table, truth):
    return ((table["lower"] <= truth) & (truth <= table["upper"])).to_numpy()


def own_loss(recording, split, **options):
    """Bits for each value of the rows from `split`, in the data's units, and the CPU seconds."""
    started = time.process_time()
    model = fit(keep_rows(recording, np.arange(len(recording.values)) < split), **options).model
    checks, seconds = model.diagnostics, time.process_time() - started
    values, logged = recording.values[split:], (checks["scale"] == "logarithm").to_numpy()
    surprise = model.surprise(recording).to_numpy()[split:]
    errors = values - (means := model.predict(recording).to_numpy()[split:])
    errors[:, logged] = np.log(values[:, logged] / means[:, logged])
    # A surprise is a squared error over twice a variance, which it thereby gives away.
    variances = np.nanmedian(errors**2 / surprise, axis=0) / (2 * np.log(2))
    loss = surprise + np.log2(2 * np.pi * variances) / 2
    loss[:, logged] += np.log2(values[:, logged])
    return loss, seconds


def rival_losses(values, split, lag):
    """Each regresses every series on all standardised lags. Its variance is from held-out folds."""
    from sklearn.linear_model import LassoCV, RidgeCV

    scale, rows = values[:split].std(axis=0), np.arange(lag, len(values))
    scores = (values - values[:split].mean(axis=0)) / scale
    past = np.hstack([scores[rows - each] for each in range(1, lag + 1)])
    (before, after), (known, held) = (
        np.split(each, [split - lag]) for each in (past, scores[rows])
    )

    def dense():
        slopes, squares, *_ = np.linalg.lstsq(np.c_[np.ones(len(before)), before], known)
        left = len(before) - before.shape[1] - 1
        # The variance of a prediction takes in that of the estimates.
        return slopes[0] + after @ slopes[1:], squares / left * len(before) / left

    def ridge():
        found = RidgeCV(np.logspace(-3, 5, 33), alpha_per_target=True).fit(before, known)
        return found.predict(after), -found.best_score_

    def lasso():
        fits = [LassoCV(cv=5).fit(before, each) for each in known.T]
        variances = [each.mse_path_.mean(axis=1).min() for each in fits]
        return np.column_stack([each.predict(after) for each in fits]), np.array(variances)

    for method in (dense, ridge, lasso):
        started = time.process_time()
        means, variances = method()
        loss = -multivariate_normal(0, 1).logpdf(((held - means) / variances**0.5)[..., None])
        yield (loss + np.log(variances**0.5 * scale)) / np.log(2), time.process_time() - started


RIVALS = ("Dense VAR", "Ridge", "Lasso")


def sparse(systems=5, nodes=50, rows=500):
    """The rivals are told the true lag, and that the model is linear."""
    header(
        "Lag", "Method", "Log loss, bits", "Systems won", "CPU seconds", "Times the lasso's speed"
    )
    fit(sd.simulate.var(nodes, rows=rows, lag=2, seed=0).recording)
    for lag in (1, 3):
        found, told = [], {"lag": lag, "estimator": "gaussian", "adjust": False, "search": "greedy"}
        searches = {"sparsedig": {}, "sparsedig, greedy": {"search": "greedy"}}
        searches["sparsedig, greedy and told as much"] = told
        for seed in range(SEED, SEED + systems):
            recording = sd.simulate.var(nodes, rows=rows + 2000, lag=lag, seed=seed).recording
            own = [own_loss(recording, rows, **each) for each in searches.values()]
            every = [*own, *rival_losses(recording.values, rows, lag)]
            found.append([(loss.mean(), seconds) for loss, seconds in every])
        losses, seconds = np.transpose(found)
        for name, loss, spent in zip(
            (*searches, *RIVALS), losses, seconds.mean(axis=1), strict=True
        ):
            wins = np.count_nonzero(loss <= losses[len(searches) :].min(axis=0))
            speed = seconds[-1].mean() / spent
            row(
                lag,
                name,
                f"{loss.mean():.3f}",
                wins * (name in searches),
                f"{spent:.3f}",
                f"{speed:.0f}",
            )


def real():
    """The last fifth is held out. Each rival gets the lag, of 1, 2 and 4, that suits it best."""
    import pandas as pd

    header("Data", "Measure", "sparsedig", *RIVALS)
    files = {
        "macrodata": ("tables/macrodata.csv", {}),
        "macrodata, differenced": ("tables/macrodata.csv", {"transform": "difference"}),
        "rivers": ("rivers/rivers_ts_flood.csv", {}),
    }
    for name, (path, reading) in files.items():
        if not (DATA / path).exists():
            row(name, "absent")
            continue
        recording = sd.read(DATA / path, **reading)
        values, split = (
            pd.DataFrame(recording.values).ffill().bfill(),
            len(recording.values) * 4 // 5,
        )
        own = own_loss(recording, split)[0]
        rivals = [
            [loss for loss, _ in rival_losses(values.to_numpy(), split, n)] for n in (1, 2, 4)
        ]
        for title, measure in {"Mean": np.nanmean, "Median": np.nanmedian}.items():
            best = np.min([[measure(loss) for loss in each] for each in rivals], axis=0)
            row(name, title, *(f"{each:.2f}" for each in (measure(own), *best)))


def incidents(runs=30):
    """Default fits to the 1,000 rows before an incident of 40 rows, among 20 series."""
    header("Incident", "Cause first", "By the size of the change alone")
    for kind in ("shift", "drift", "noise", "spike", "changed link"):
        hits = []
        for seed in range(SEED, SEED + runs):
            data, cause = incident(np.random.default_rng([seed, len(kind)]), kind, 1000, 40)
            ranked = fit(data[:1000]).model.rank_causes(data, 1000)
            changes = ((data[1000:] - data[:1000].mean(0)) / data[:1000].std(0)) ** 2
            hits.append([ranked["node"][0] == cause, changes.mean(axis=0).argmax() == cause])
        row(kind, *(f"{each} of {runs}" for each in np.sum(hits, axis=0)))


def tests(runs=200, rows=500):
    """`edge_test` with no options, where a given series drives both the sources and the target."""
    header("Data", "Sources", "False alarms at 5%")
    slopes = np.diag([0.6] * 4)[None]
    slopes[0, 1:, 0] = 0.4
    for name in ("Gaussian", "heavy tails", "binary"):
        for sources in ([1], [1, 2]):
            alarms = 0
            for seed in range(SEED, SEED + runs):
                random = np.random.default_rng([seed, len(name)])
                data = simulated(slopes, NOISES.get(name, NOISES["Gaussian"])(random, rows, 4))
                if name == "binary":
                    data = (random.random((rows, 4)) < 0.5).astype(int)
                    data[1:, 1:] = np.where(
                        random.random((rows - 1, 3)) < 0.4, data[:-1, :1], data[1:, 1:]
                    )
                alarms += sd.edge_test(data, sources, 3, given=0, workers=1).p_value <= 0.05
            row(name, len(sources), f"{alarms / runs:.1%}")


def cost():
    """A fit against the same fit with no model attached, and what its result keeps alive."""
    header("Series", "Rows", "Fit, s", "Attaching, ms", "Kept, MB", "Data, MB", "First use, s")
    for nodes, rows in ((10, 500), (50, 2000), (200, 20_000)):
        data = sd.simulate.var(nodes, rows=rows, seed=SEED).recording.values
        attach, spent = sys.modules[sd.fit.__module__].with_model, []

        def timed(*arguments, attach=attach, spent=spent):
            seconds, network = best_time(lambda: attach(*arguments))
            spent.append(seconds)
            return network

        with patch(f"{sd.fit.__module__}.with_model", timed):
            fit(data)
        seconds, network = best_time(lambda data=data: fit(data), 1)
        first_use = best_time(lambda network=network: network.model.coefficients, 1)[0]
        row(
            nodes,
            f"{rows:,}",
            f"{seconds:.3f}",
            f"{1000 * spent[0]:.2f}",
            f"{kept_megabytes(data):.2f}",
            f"{data.nbytes / 1e6:.2f}",
            f"{first_use:.3f}",
        )


def kept_megabytes(data):
    """What a result holds for its model, beyond the caller's own array."""
    import gc

    tracemalloc.start()
    network = fit(data)
    gc.collect()
    whole = tracemalloc.get_traced_memory()[0]
    object.__setattr__(network, "model_source", None)
    gc.collect()
    kept = whole - tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    return kept / 1e6


if __name__ == "__main__":
    named = [each for each in sys.argv[1:] if not each.startswith("--")]
    for part in (exact, coverage, sparse, real, incidents, tests, cost):
        if not named or part.__name__ in named:
            part()
