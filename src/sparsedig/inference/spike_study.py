"""Make the automatic choices for spike trains."""

from sparsedig.execution import Runner
from sparsedig.inference.study import Study
from sparsedig.options import Options
from sparsedig.recording import Recording


def wants_spikes(recording: Recording, options: Options) -> bool:
    return False


def prepare_spikes(recording: Recording, options: Options, runner: Runner) -> Study:
    raise NotImplementedError
