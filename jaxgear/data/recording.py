"""One vibration recording, read in pieces so that its length does not set the memory needed."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from numbers import Real
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxgear.errors import InputError

MAX_CHANNELS = 256
MAX_SAMPLE_RATE = 1e8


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
        """Wrap samples that are already in memory, shaped [time] or [channels, time].

        The longer axis is time, so [time, channels] is accepted too.
        """
        check_settings(name, sample_rate=sample_rate, rpm=rpm, pulses_per_rev=pulses_per_rev)
        if sample_rate is None:
            raise InputError(f"{name}: an array needs its sampling rate; give sample_rate in Hz")
        samples = np.atleast_2d(_real_array(signal, name, "signal"))
        if samples.ndim > 2 or min(samples.shape) > MAX_CHANNELS:
            raise InputError(
                f"{name}: the signal has shape {samples.shape}; give [time] or [channels, time] "
                f"with at most {MAX_CHANNELS} channels"
            )
        samples = np.ascontiguousarray(samples.T if len(samples) > samples.shape[1] else samples)
        if (tacho is None) != (pulses_per_rev is None):
            raise InputError(f"{name}: give tacho and pulses_per_rev together, or neither")
        pulses = None if tacho is None else _real_array(tacho, name, "tacho").squeeze()
        if pulses is not None and pulses.shape != samples.shape[1:]:
            raise InputError(
                f"{name}: tacho has shape {pulses.shape}; give one value for each of the "
                f"signal's {samples.shape[1]} samples"
            )
        names = tuple(str(index) for index in range(len(samples)))
        (block,) = checked_blocks([Block(samples, pulses)], name, names, sample_rate)
        rate = float(sample_rate)
        return cls(name, rate, names, lambda: iter([block]), condition, label, rpm, pulses_per_rev)


def check_settings(name: str, **settings: float | None) -> None:
    """Refuse a sample_rate, rpm or pulses_per_rev that is given but is no positive number."""
    for setting, value in settings.items():
        if value is None:
            continue
        if not (isinstance(value, Real) and math.isfinite(value) and float(value) > 0):
            raise InputError(f"{name}: {setting} is {value!r}; give a positive number")
        if setting == "sample_rate" and float(value) > MAX_SAMPLE_RATE:
            raise InputError(
                f"{name}: a sample_rate of {value:g} Hz is past the limit of "
                f"{MAX_SAMPLE_RATE:g} Hz; check its unit"
            )


def checked_blocks(
    blocks: Iterable[Block], name: str, channel_names: Sequence[str], sample_rate: float
) -> Iterator[Block]:
    """Pass blocks on, raising InputError for missing values and for empty or constant data."""
    count = 0
    first = None
    varies = np.zeros(len(channel_names), bool)
    for block in blocks:
        if not block.signal.size:
            continue
        rows = [(f"channel {n}", row) for n, row in zip(channel_names, block.signal, strict=True)]
        if block.tacho is not None:
            rows.append(("the tachometer", block.tacho))
        for what, row in rows:
            finite = np.isfinite(row)
            if not finite.all():
                at = count + int(finite.argmin())
                raise InputError(
                    f"{name}: {what} has a missing, NaN or infinite value at sample {at} "
                    f"({at / sample_rate:.4g} s); cut that part out or export the recording again"
                )
        if first is None:
            first = block.signal[:, :1].copy()
        if not varies.all():
            varies |= (block.signal != first).any(axis=1)
        count += block.signal.shape[1]
        yield block
    if not count:
        raise InputError(f"{name}: the recording is empty; give one that holds samples")
    if not varies.all():
        raise InputError(
            f"{name}: channel {channel_names[int(varies.argmin())]} is constant; check the "
            "sensor and its cable, or choose another channel"
        )


def to_float32(values: ArrayLike) -> NDArray[np.float32]:
    """Values too large for float32 become infinite, which `checked_blocks` reports."""
    with np.errstate(over="ignore", invalid="ignore"):
        return np.asarray(values, np.float32, order="C")


def _real_array(values: ArrayLike, name: str, what: str) -> NDArray[np.float32]:
    try:
        if not np.iscomplexobj(values):
            return to_float32(values)
    except (TypeError, ValueError):
        pass
    raise InputError(f"{name}: {what} must be an array of real numbers, in rows of equal length")
