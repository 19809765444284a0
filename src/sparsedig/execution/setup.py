"""The runner that a call's options ask for."""

from sparsedig.execution.runner import Runner
from sparsedig.options import Options


def runner_for(options: Options) -> Runner:
    return Runner(options.workers, options.progress, options.time_limit)
