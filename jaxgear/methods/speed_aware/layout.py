"""The size of a window and of the spectra taken from it, chosen to suit the training data."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ENVELOPE_BANDS = 5
# Few accelerometers reach higher, and a model that stops here takes any rate from 40 kHz up.
_HIGHEST_HZ = 20_000.0
# An instrument's anti-alias filter shapes what lies above this share of its rate.
_USABLE_SHARE = 1 / 2.56
_HIGHEST_ORDER = 100
_HIGHEST_ENVELOPE_ORDER = 12
_FEWEST_REVOLUTIONS = 4
_WINDOWS_PER_CLASS = 4.25
LONGEST_WINDOW = 1 << 22
"""In samples."""
SHORTEST_SHARE = 1 / 3
"""A recording shorter than a window is still diagnosed, if it holds this share of one."""
TRAINING_GAP_REVS = 0.382
"""Windows that all begin at one angle share features of that angle, which would be learnt."""


class Extent(NamedTuple):
    """What a first look at a training recording shows."""

    label: str | None
    condition: str | None
    sample_rate: float
    seconds: float
    shaft_hz: float | None


@dataclass(frozen=True)
class Layout:
    """Everything that fixes the features of a window."""

    channels: int
    sample_rate: float
    """The lowest rate trained on."""
    highest_hz: float
    seconds: float
    """A window's duration; where speed is used, at the highest speed trained on."""
    revolutions: int | None = None
    """A window's length where speed is used, and otherwise None."""
    highest_order: int = 0
    refine_rpm: bool = True

    @property
    def frequencies(self) -> NDArray[np.float64]:
        """Band centres in Hz: wide enough to average over lines, narrow enough for resonances."""
        narrowest = max(min(20.0, self.highest_hz / 200), 1.5 / self.seconds)
        return _widening(narrowest, 0.01, self.highest_hz)

    @property
    def orders(self) -> NDArray[np.float64]:
        """Line centres in orders. They widen so that a small error of speed does not matter."""
        return _widening(1 / (self.revolutions or 1), 0.002, self.highest_order)

    @property
    def envelope_orders(self) -> NDArray[np.float64]:
        """The same for the envelopes, wider still since a bearing's elements slip."""
        return _widening(1 / (self.revolutions or 1), 0.01, _HIGHEST_ENVELOPE_ORDER)


def _widening(step: float, growth: float, highest: float) -> NDArray[np.float64]:
    """Points from ``step`` to ``highest``, whose spacing is ``step`` plus ``growth`` times each."""
    count = int(np.log1p(growth * highest / step) / growth)
    return step / growth * np.expm1(growth * np.arange(1, count + 1))


def choose_layout(
    extents: Sequence[Extent], channels: int, revolutions: int, seconds: float, lowest_rate: float
) -> Layout:
    """Take the longest window, up to the given ones, that the recordings can fill.

    It is measured in revolutions if every recording has a speed, and they hold enough of them.
    ``lowest_rate``, unless it is 0, is a sampling rate that the layout must suit besides.
    """
    rate = min(extent.sample_rate for extent in extents)
    highest_hz = min(_HIGHEST_HZ, _USABLE_SHARE * rate)
    if 0 < lowest_rate < 2 * highest_hz:
        rate, highest_hz = lowest_rate, _USABLE_SHARE * lowest_rate
    speeds = [extent.shaft_hz for extent in extents if extent.shaft_hz]
    if len(speeds) < len(extents) or _too_few_turns(extents):
        length = _fitting_length(extents, [extent.seconds for extent in extents])
        return Layout(channels, rate, highest_hz, min(seconds, max(length, 256 / rate)))
    turns = [extent.seconds * speed for extent, speed in zip(extents, speeds, strict=True)]
    room = min(LONGEST_WINDOW * s / e.sample_rate for e, s in zip(extents, speeds, strict=True))
    length = min(_fitting_length(extents, turns), 0.8 * room)
    count = min(revolutions, max(_FEWEST_REVOLUTIONS, int(length)))
    highest_order = max(4, min(_HIGHEST_ORDER, int(highest_hz / max(speeds))))
    return Layout(channels, rate, highest_hz, count / max(speeds), count, highest_order)


def _too_few_turns(extents: Sequence[Extent]) -> bool:
    """Whether the shortest window in revolutions would leave too little to learn from."""
    if any(round(one.seconds * one.sample_rate) >= LONGEST_WINDOW for one in extents):
        return False
    turns = defaultdict(list)
    for one in extents:
        turns[one.label].append(one.seconds * (one.shaft_hz or 0))
    if min(np.median(own) for own in turns.values()) < SHORTEST_SHARE * _FEWEST_REVOLUTIONS:
        return True
    # A class's scatter shows only if it has two windows in one condition.
    files = Counter((one.label, one.condition) for one in extents if one.label is not None)
    longest = max(max(own) for label, own in turns.items() if label is not None)
    return max(files.values()) == 1 and longest < 2 * _FEWEST_REVOLUTIONS + TRAINING_GAP_REVS


def _fitting_length(extents: Sequence[Extent], lengths: Sequence[float]) -> float:
    """The longest window that a usual recording holds once, and every class several times."""
    by_label = defaultdict(list)
    for extent, length in zip(extents, lengths, strict=True):
        by_label[extent.label].append(length)
    usual = min(np.median(own) for own in by_label.values())
    scarcest = min(sum(own) for label, own in by_label.items() if label is not None)
    return float(min(usual, scarcest / _WINDOWS_PER_CLASS))
