"""One vibration recording, read in pieces so that its length does not set the memory needed."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray


class Block(NamedTuple):
    """Consecutive samples: ``signal`` is [channels, time] and ``tacho`` is [time]."""

    signal: NDArray[np.float32]
    tacho: NDArray[np.float32] | None = None


@dataclass(frozen=True)
class Recording:
    """What is known about a recording, and a way to read its samples any number of times."""

    name: str
    sample_rate: float
    channel_names: tuple[str, ...]
    blocks: Callable[[], Iterator[Block]] = field(repr=False, compare=False)
    condition: str | None = None
    label: str | None = None
    rpm: float | None = None
    pulses_per_rev: float | None = None
    """Set exactly when the blocks carry a tachometer."""

    def load(self) -> Block:
        """Read the whole recording into memory."""
        blocks = list(self.blocks())
        pulses = [block.tacho for block in blocks if block.tacho is not None]
        signal = np.concatenate([block.signal for block in blocks], axis=1)
        return Block(signal, np.concatenate(pulses) if pulses else None)

    @classmethod
    def from_array(
        cls,
        signal: ArrayLike,
        sample_rate: float,
        *,
        name: str = "array",
        condition: str | None = None,
        label: str | None = None,
        rpm: float | None = None,
        tacho: ArrayLike | None = None,
        pulses_per_rev: float | None = None,
    ) -> "Recording":
        """Wrap samples that are already in memory, shaped [time] or [channels, time]."""
        samples = np.atleast_2d(np.asarray(signal, np.float32))
        block = Block(samples, None if tacho is None else np.asarray(tacho, np.float32))
        names = tuple(str(index) for index in range(len(samples)))
        return cls(
            name, sample_rate, names, lambda: iter([block]), condition, label, rpm, pulses_per_rev
        )
