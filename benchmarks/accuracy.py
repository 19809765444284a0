"""`sd.fit(data)` with no settings, beside its peers. Give section names to run only some.

Sections: independent, planted, outside, speed. Needs the `peers` dependency group.
"""

# ruff: noqa: B023
import ast
import re
import sys

import numpy as np
from independent import KINDS
from outside import COLLECTIONS, DATA
from peers import PEERS, edges_of, pcmci_p_values
from sklearn.metrics import average_precision_score
from threadpoolctl import threadpool_limits
from timing import best_time, header, row

import sparsedig as sd

SEED = 1000


def positions(recording, edges):
    return {(recording.position(source), recording.position(target)) for source, target in edges}


def ours(recording, **options):
    edges = sd.fit(recording, workers=1, progress=False, **options).edges
    return positions(recording, zip(edges.source, edges.target, strict=True))


def f1(found, truth):
    return 2 * len(found & truth) / (len(found) + len(truth)) if found or truth else 1.0


def independent():
    """The share of runs with any edge, among 8 series. Peers run on ten sets of 1,000 rows."""
    runs = {100: 100, 1000: 60, 10_000: 20}
    header("Series", *(f"{rows:,} rows" for rows in runs), *PEERS)
    for kind, make in KINDS.items():

        def recordings(rows, count, make=make):
            seeds = (np.random.default_rng([SEED, rows, run]) for run in range(count))
            return (sd.read(make(random, rows, 8)) for random in seeds)

        shares = [
            np.mean([bool(ours(each)) for each in recordings(*size)]) for size in runs.items()
        ]
        for peer in PEERS.values():
            found = [peer(each, 1, each.values.dtype.kind != "f") for each in recordings(1000, 10)]
            shares.append(np.mean(list(map(bool, found))))
        row(kind, *(f"{share:.0%}" for share in shares))


def _value(rule, state):
    match rule:
        case ast.BinOp(left, ast.BitAnd(), right):
            return _value(left, state) & _value(right, state)
        case ast.BinOp(left, ast.BitOr(), right):
            return _value(left, state) | _value(right, state)
        case ast.UnaryOp(ast.Invert(), operand):
            return ~_value(operand, state)
        case ast.Name(name):
            return state[name]
    return np.bool_(rule.value)


def published_model(name, rows, seed):
    """A Boolean model whose outputs flip one time in ten, as trials of 50 from random states."""
    lines = re.findall(r"^(\w+)\s*,\s*(.+)$", (DATA / "boolean" / name).read_text(), re.MULTILINE)
    rules = {node: ast.parse(rule.replace("!", "~"), mode="eval").body for node, rule in lines[1:]}
    random = np.random.default_rng(seed)
    states = [random.random((len(rules), rows // 50)) < 0.5]
    for _ in range(49):
        state, flips = (
            dict(zip(rules, states[-1], strict=True)),
            random.random(states[0].shape) < 0.1,
        )
        states.append(
            [_value(rule, state) ^ flip for rule, flip in zip(rules.values(), flips, strict=True)]
        )
    parents = {
        node: tuple({each.id for each in ast.walk(rule) if isinstance(each, ast.Name)} - {node})
        for node, rule in rules.items()
    }
    values = np.array(states, np.uint8).transpose(2, 0, 1).reshape(-1, len(rules))
    return sd.simulate.Simulation(
        sd.Recording(values, tuple(rules), np.arange(0, len(values), 50)), parents
    )


def planted():
    """Mean F1 against rows."""
    networks = {
        "Boolean gates": (lambda rows, seed: sd.simulate.boolean(15, rows=rows, seed=seed), 1),
        "VAR": (lambda rows, seed: sd.simulate.var(15, rows=rows, seed=seed), 1),
        "Delayed VAR": (lambda rows, seed: sd.simulate.var(15, rows=rows, lag=3, seed=seed), 3),
        "Consensus": (lambda rows, seed: sd.simulate.consensus(rounds=rows // 9, seed=seed), 1),
    }
    for path in sorted(DATA.glob("boolean/*.bnet")):
        networks[path.stem] = (lambda *sizes, name=path.name: published_model(name, *sizes), 1)
    header("Network", "Rows", "Automatic", "Likely", *PEERS)
    for name, (make, lag) in networks.items():
        for rows, runs in {100: 8, 300: 8, 1000: 6, 10_000: 2, 100_000: 1}.items():
            scores = []
            for run in range(runs):
                simulation = make(rows, SEED + run)
                recording = simulation.recording
                truth, discrete = positions(recording, simulation.edges), "VAR" not in name
                # PCMCI needs minutes once rows × pairs is large.
                slow = discrete and rows * len(recording.names) ** 2 > 5e6
                found = [
                    None if slow and each == "PCMCI" else peer(recording, lag, discrete)
                    for each, peer in PEERS.items()
                ]
                scores.append(
                    [
                        np.nan if each is None else f1(each, truth)
                        for each in (ours(recording), ours(recording, k="likely"), *found)
                    ]
                )
            cells = (f"{each:.2f}".replace("nan", "not run") for each in np.mean(scores, axis=0))
            row(name, f"{rows:,}", *cells)


def outside():
    """Means over each collection. PCMCI gets a lag of 3, or 1 on the short gene series."""
    header("Data", "Average precision", "F1", "Edges", "PCMCI: average precision", "F1", "Edges")
    for name, collection in COLLECTIONS.items():
        results = []
        for recording, edges in collection():
            truth, nodes = positions(recording, edges), len(recording.names)
            pairs = sorted(edges_of(np.ones((nodes, nodes))))
            raw, adjusted = pcmci_p_values(recording, 1 if "dream4" in name else 3)
            results.append([])
            for scores, found in (
                (sd.edge_scores(recording).to_numpy(), ours(recording)),
                (-raw, edges_of(adjusted <= 0.05)),
            ):
                ranked = [pair in truth for pair in pairs], [scores[pair] for pair in pairs]
                results[-1] += [average_precision_score(*ranked), f1(found, truth), len(found)]
        if results:
            row(name, *(f"{each:.2f}" for each in np.mean(results, axis=0)))


def speed():
    """Seconds on one core for 20 nodes, and each peer's time over ours."""
    jobs = {
        "Boolean, 10,000 rows": (sd.simulate.boolean(20, rows=10_000, seed=SEED), "pyagrum"),
        "VAR, 2,000 rows": (sd.simulate.var(20, rows=2000, seed=SEED), "VAR + Holm"),
    }
    header("Job", "Settings", "Seconds", "PCMCI", "Fastest peer")
    for name, (simulation, rival) in jobs.items():
        recording, discrete = simulation.recording, "VAR" not in name
        theirs = [
            best_time(lambda: PEERS[each](recording, 1, discrete))[0] for each in ("PCMCI", rival)
        ]
        for label, options in {
            "lag=1, max_parents=4": {"lag": 1, "max_parents": 4},
            "none": {},
        }.items():
            seconds, _ = best_time(lambda: ours(recording, **options), 5)
            row(
                name,
                label,
                f"{seconds:.3f}",
                f"{theirs[0] / seconds:.1f}",
                f"{theirs[1] / seconds:.1f} ({rival})",
            )


if __name__ == "__main__":
    sections = {each.__name__: each for each in (independent, planted, outside, speed)}
    with threadpool_limits(1):
        for section in sys.argv[1:] or sections:
            sections[section]()
