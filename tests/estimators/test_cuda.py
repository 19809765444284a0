import os
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from helpers import PAPER, numbers, scorer_for, symbols

import sparsedig as sd
from sparsedig.estimators import Discrete
from sparsedig.estimators.counting.cuda import routing
from sparsedig.estimators.scorer import Branch

needs_tools = pytest.mark.skipif(not find_spec("numba_cuda"), reason="the cuda extra is absent")


def run(*arguments, **environment):
    """Numba reads its CUDA settings at import, so each needs a process of its own."""
    done = subprocess.run(
        [sys.executable, *arguments],
        cwd=Path(__file__).parents[1],
        env=os.environ | environment,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout


@needs_tools
def test_the_simulator_gives_the_cpus_sets_and_graph():
    run("cuda_checks.py", NUMBA_ENABLE_CUDASIM="1")


@needs_tools
def test_the_kernels_compile_for_an_h100():
    assembly = run("cuda_compile.py")
    assert assembly.count(".target sm_90") == 4
    # A table that falls out of the registers costs most of the speed.
    assert "local_depot" not in assembly


@needs_tools
def test_a_gpu_gives_the_cpus_sets_and_graph():
    from numba import cuda

    if not cuda.is_available():
        pytest.skip("there is no GPU")
    import cuda_checks

    cuda_checks.small_cases()
    cuda_checks.large_cases()
    cuda_checks.whole_fit(12, 6)


def test_without_a_gpu_the_command_says_so(tmp_path):
    np.save(tmp_path / "data.npy", symbols(0, 100, [2] * 3))
    command = [sys.executable, "-m", "sparsedig", "fit", tmp_path / "data.npy", "--device", "cuda"]
    hidden = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
    done = subprocess.run(command, env=hidden, capture_output=True, text=True, check=False)
    assert done.returncode == 2
    assert ("NVIDIA GPU" if find_spec("numba_cuda") else "[cuda]") in done.stderr


def test_other_estimators_are_refused():
    with pytest.raises(sd.InputError, match="count states"):
        sd.fit(numbers(0, 100, 3), 2, estimator="gaussian", device="cuda", **PAPER)


@pytest.mark.parametrize(
    ("states", "candidates", "slots", "on_gpu"),
    [(2, 199, 3, True), (2, 199, 1, False), (2, 5, 3, False), (16, 199, 3, False)],
)
def test_only_large_branches_of_small_tables_go_to_the_gpu(states, candidates, slots, on_gpu):
    scorer = scorer_for(Discrete(), np.random.default_rng(0).integers(0, states, (5000, 200)))
    branch = Branch(0, (), np.arange(200 - candidates, 200), slots, candidates)
    assert routing.pays(scorer, branch) == on_gpu
