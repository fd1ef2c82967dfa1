"""Cuts a recording into windows, in bounded memory."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jaxgear.data.recording import Block, Recording
from jaxgear.errors import InputError
from jaxgear.signal.resampling import rate_ratio, resample

_BATCH_SAMPLES = 1 << 18


class SampleBuffer:
    """A view that slides along a recording, whatever the size of the blocks it is read in."""

    def __init__(self, recording: Recording) -> None:
        self._blocks = recording.blocks()
        self._held: list[Block] = []
        self.position = 0
        """The index in the recording of the first sample that ``peek`` gives."""

    def peek(self, count: int) -> Block:
        """Give the next ``count`` samples, or as many as are left."""
        held = sum(block.signal.shape[1] for block in self._held)
        while held < count and (block := next(self._blocks, None)) is not None:
            self._held.append(block)
            held += block.signal.shape[1]
        if not self._held:
            return Block(np.zeros((0, 0), np.float32))
        if len(self._held) > 1:
            signal = np.concatenate([block.signal for block in self._held], axis=1)
            pulses = [block.tacho for block in self._held if block.tacho is not None]
            self._held = [Block(signal, np.concatenate(pulses) if pulses else None)]
        return _cut(self._held[0], slice(count))

    def advance(self, count: int) -> None:
        """Drop the first ``count`` of the samples that ``peek`` last gave."""
        self._held = [_cut(self._held[0], slice(count, None))]
        self.position += count


def _cut(block: Block, part: slice) -> Block:
    return Block(block.signal[:, part], None if block.tacho is None else block.tacho[part])


def stream_windows(
    recording: Recording, length: int, sample_rate: float
) -> Iterator[tuple[NDArray[np.float64], NDArray[np.float64], NDArray[np.float32]]]:
    """Yield batches of consecutive, disjoint windows of ``length`` samples at ``sample_rate``.

    A batch is the start and end times in seconds, [n] each, and the windows, [n, channels,
    length]. Each window is resampled from its own samples alone. A last part shorter than a
    window is dropped.
    """
    span = math.ceil(length / rate_ratio(recording.sample_rate, sample_rate))
    buffer = SampleBuffer(recording)
    while True:
        signal = buffer.peek(span * max(1, _BATCH_SAMPLES // span)).signal
        count = signal.shape[1] // span
        if count == 0:
            break
        windows = signal[:, : count * span].reshape(len(signal), count, span).swapaxes(0, 1)
        edges = (buffer.position + span * np.arange(count + 1)) / recording.sample_rate
        windows = resample(windows, recording.sample_rate, sample_rate)[..., :length]
        yield edges[:-1], edges[1:], np.ascontiguousarray(windows)
        buffer.advance(count * span)
    if buffer.position == 0:
        raise too_short(recording, signal.shape[1], span)


def too_short(recording: Recording, samples: int, needed: float) -> InputError:
    """The error for a recording that holds no whole window."""
    rate = recording.sample_rate
    return InputError(
        f"{recording.name}: {samples / rate:.3g} s is too short. "
        f"Record at least {needed / rate:.3g} s, the length of one window."
    )
