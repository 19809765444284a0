"""Public data sets with known links. They live beside the project, in `../shared/data`."""

from pathlib import Path

import numpy as np
import pandas as pd
from scipy.io import loadmat

import sparsedig as sd

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def dream4(size):
    for path in sorted(DATA.glob(f"dream4/insilico_size{size}_*")):
        gold = (
            DATA / f"dream4/DREAM4_GoldStandard_InSilico_Size{size}_{path.name.split('_')[2]}.tsv"
        )
        pairs = pd.read_csv(gold, sep="\t", header=None).to_numpy()
        yield sd.read(path), {(source, target) for source, target, linked in pairs if linked}


def finance():
    for path in sorted(DATA.glob("finance/random-rels*_header.csv")):
        links = pd.read_csv(str(path).split("_returns")[0] + ".csv", header=None).to_numpy()
        yield (
            sd.read(path),
            {(f"S{cause}", f"S{effect}") for cause, effect, _ in links if cause != effect},
        )


def no_cause():
    for path in DATA.glob("finance/nocause*"):
        yield sd.read(path), set()


def netsim():
    for path in sorted(DATA.glob("netsim/*.mat")):
        links = np.argwhere(loadmat(path)["net"][0] > 0).tolist()
        yield sd.read(path), {(source, target) for source, target in links if source != target}


def rivers():
    for path in DATA.glob("rivers/rivers*"):
        links = pd.read_csv(DATA / "rivers/edges.csv", dtype=str).to_numpy()
        yield sd.read(path), set(map(tuple, links))


def it_monitoring():
    for path in sorted(DATA.glob("it_monitoring/*/*.csv")):
        lines = next(path.parent.glob("*structure.txt")).read_text().splitlines()
        yield sd.read(path), {tuple(line.split()) for line in lines if len(set(line.split())) == 2}


def collection(name):
    for path in sorted(DATA.glob(f"collection/{name}*.npz")):
        stored = np.load(path)
        yield sd.read(stored["x"]), set(map(tuple, stored["edges"].tolist()))


COLLECTIONS = {
    "dream4, 10 genes": lambda: dream4(10),
    "dream4, 100 genes": lambda: dream4(100),
    "finance": finance,
    "finance, no cause": no_cause,
    "netsim": netsim,
    "rivers": rivers,
    "it_monitoring": it_monitoring,
}
