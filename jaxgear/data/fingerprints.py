"""Recognises a recording by its content."""

import hashlib
import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxgear.data.recording import Recording, to_float32


class Fingerprint:
    """Recognises a recording under another name, format, unit or number of digits.

    It hashes what these leave alone: the length, where the extremes lie, and whether the signal
    rises or falls at chosen samples. It is no checksum: a copy with a small edit may match.
    """

    _DENSE_SAMPLES = 2048
    _STRIDE = 61

    def __init__(self) -> None:
        self._hash = hashlib.sha256()
        self._count = 0
        self._last: NDArray[np.float32] | None = None
        self._extremes: dict[tuple[int, int], tuple[float, int]] = {}

    def add(self, signal: ArrayLike) -> None:
        """Take in the next samples, shaped [channels, time]."""
        values = np.atleast_2d(to_float32(signal))
        if not values.size:
            return
        start, stop = self._count, self._count + values.shape[1]
        sparse = max(start, self._DENSE_SAMPLES)
        dense = np.arange(start, min(stop, self._DENSE_SAMPLES))
        at = (
            np.append(dense, np.arange(sparse + -sparse % self._STRIDE, stop, self._STRIDE)) - start
        )
        before = values[:, at - 1]
        if at.size and at[0] == 0:
            before[:, 0] = values[:, 0] if self._last is None else self._last
        self._hash.update(np.sign(values[:, at] - before).astype(np.int8).T.tobytes())
        for channel, row in enumerate(values):
            for sign, index in ((1, int(row.argmax())), (-1, int(row.argmin()))):
                if sign * row[index] > self._extremes.get((channel, sign), (-math.inf,))[0]:
                    self._extremes[channel, sign] = (sign * row[index], start + index)
        self._count, self._last = stop, values[:, -1].copy()

    def hexdigest(self) -> str:
        final = self._hash.copy()
        final.update(repr([self._count, *(at for _, at in self._extremes.values())]).encode())
        return final.hexdigest()


def fingerprint(recording: Recording) -> str:
    """The `Fingerprint` of a whole recording."""
    accumulator = Fingerprint()
    for block in recording.blocks():
        accumulator.add(block.signal)
    return accumulator.hexdigest()
