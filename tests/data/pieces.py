"""Feeds an accumulator in uneven pieces."""

import numpy as np

NOISE = np.random.default_rng(0).normal(size=(2, 20_000))


def fed(accumulator, signal, seed=0):
    cuts = np.sort(np.random.default_rng(seed).integers(0, signal.shape[-1], 9))
    for piece in np.split(signal, [1, 1, *cuts], axis=-1):
        accumulator.add(piece)
    return accumulator
