"""What an objective is given, and the order in which windows are drawn."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray


class Batch(NamedTuple):
    """Windows [n, channels, time] for one step, or a whole training set.

    There is no field for the target's labels, so they cannot reach training.
    """

    source: Any
    labels: Any = None
    target: Any = None


def epoch_rows(data: Batch, steps: int, batch_size: int, seed: int, epoch: int) -> Batch:
    """Row numbers [steps, batch_size] into each field of ``data``.

    They depend on the seed and the epoch alone, so a resumed run draws the same ones. A last batch
    that would fall short is filled from a new shuffle.
    """

    def shuffled(count: int, stream: int) -> NDArray[np.int32]:
        generator = np.random.default_rng([seed, epoch, stream])
        needed = steps * batch_size
        passes = [generator.permutation(count) for _ in range(-(-needed // count))]
        return np.concatenate(passes)[:needed].reshape(steps, batch_size).astype(np.int32)

    source = shuffled(len(data.source), 0)
    target = None if data.target is None else shuffled(len(data.target), 1)
    return Batch(source, None if data.labels is None else source, target)
