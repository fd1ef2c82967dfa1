"""WAV and its relatives. Integer samples are scaled so that full scale is 1."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile
from numpy.typing import NDArray

from jaxgear.data.readers.contents import (
    BLOCK_SAMPLES,
    MAX_STREAMED_BYTES,
    Column,
    Contents,
    check_size,
)
from jaxgear.errors import InputError

# Recorders that cannot go back to write the length leave a value near the largest.
_UNKNOWN_LENGTHS = (range(0x7FFF0000, 0x80000001), range(0xFFFF0000, 0x100000000))


@contextmanager
def open_contents(path: Path) -> Iterator[Contents]:
    with soundfile.SoundFile(path) as sound:
        # libsndfile reads a truncated file without complaint, and only notes it in its log.
        sizes = re.search(r"^data : (\d+) \(should be (\d+)\)", sound.extra_info, re.MULTILINE)
        declared, found = map(int, sizes.groups()) if sizes else (0, 0)
        if declared > found and not any(declared in marks for marks in _UNKNOWN_LENGTHS):
            raise InputError(f"it is cut short, at {found:,} of {declared:,} bytes; copy it again")
        check_size(2 * sound.frames * sound.channels, path.stat().st_size, MAX_STREAMED_BYTES)
        yield _SoundContents(sound)


class _SoundContents(Contents):
    def __init__(self, sound: soundfile.SoundFile) -> None:
        super().__init__([Column("", sound.frames)] * sound.channels, {"fs": sound.samplerate})
        self._sound = sound

    def read(self, indices: Sequence[int]) -> Iterator[NDArray[np.float64]]:
        self._sound.seek(0)
        frames = min(BLOCK_SAMPLES, 8 * BLOCK_SAMPLES // self._sound.channels)
        while len(block := self._sound.read(frames, always_2d=True)):
            yield block.T[list(indices)]
