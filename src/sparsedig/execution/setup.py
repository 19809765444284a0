"""The runner that a call's options ask for."""

from sparsedig.errors import import_extra
from sparsedig.execution.checkpoint import Checkpoint
from sparsedig.execution.deadline import Deadline
from sparsedig.execution.fingerprint import fit_fingerprint
from sparsedig.execution.runner import Runner
from sparsedig.options import Options
from sparsedig.recording import Recording


def runner_for(options: Options, recording: Recording) -> Runner:
    checkpoint = None
    if options.checkpoint is not None:
        checkpoint = Checkpoint(options.checkpoint, fit_fingerprint(recording, options))
    settings = (
        options.workers,
        options.progress,
        Deadline(options.time_limit),
        options.device,
        checkpoint,
        options.interruptible,
    )
    if options.client is None:
        return Runner(*settings)
    import_extra("distributed", "dask")
    from sparsedig.execution.cluster import ClusterRunner

    return ClusterRunner(options.client, *settings)
