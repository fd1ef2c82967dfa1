"""Measures a recording as a classifier reads it, so that one pass over the file serves both."""

import contextlib
import dataclasses
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from jaxgear import signal
from jaxgear.data.defects import Silences
from jaxgear.data.fingerprints import Fingerprint
from jaxgear.data.recording import Block, Recording
from jaxgear.data.statistics import ChannelStatistics
from jaxgear.errors import InputError

TACHO_SAMPLES = 2**20


class Meter:
    """Reading ``recording``, any number of times, counts each sample once."""

    def __init__(self, recording: Recording, silences: Silences | None = None) -> None:
        self.statistics = ChannelStatistics()
        self.fingerprint = Fingerprint()
        self.recording = dataclasses.replace(recording, blocks=self._blocks)
        self._source, self._silences = recording, silences
        self._pulses: list[NDArray[np.float32]] = []
        self._finished = False

    def _blocks(self) -> Iterator[Block]:
        position = 0
        for block in self._source.blocks():
            if position == self.statistics.count:
                self.statistics.add(block.signal)
                self.fingerprint.add(block.signal)
                if self._silences is not None:
                    self._silences.add(block.signal)
                if block.tacho is not None and position < TACHO_SAMPLES:
                    self._pulses.append(block.tacho[: TACHO_SAMPLES - position])
            position += block.signal.shape[1]
            yield block
        self._finished = True

    def finish(self) -> None:
        """Read whatever has not been read yet."""
        if not self._finished:
            for _ in self._blocks():
                pass
        # Its bound method refers back to this meter, which would keep the pulses until a
        # garbage collection.
        self.recording = self._source

    @property
    def duration_s(self) -> float:
        return self.statistics.count / self._source.sample_rate

    def rpm(self) -> float | None:
        """Give the speed at the start of the tachometer, or else the nominal one."""
        source = self._source
        if self._pulses and source.pulses_per_rev:
            with contextlib.suppress(InputError):
                pulses = np.concatenate(self._pulses)
                return signal.measure_rpm(pulses, source.sample_rate, source.pulses_per_rev)
        return None if source.rpm is None else float(source.rpm)
