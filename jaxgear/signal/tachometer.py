"""From a pulse train to the shaft's revolutions.

Every array here has a shape known in advance, so the same code runs in NumPy, which reads a file
without importing JAX, and under ``jax.jit``, in ``shaft_angle``.
"""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from jaxgear.errors import InputError

Array = Any
"""A NumPy or JAX array."""

_NEIGHBOURS = 5
_REPAIR_PASSES = 3


def rising_edges(tacho: Array) -> tuple[Array, Array]:
    """Mark the samples that pass the upper threshold coming from below the lower one.

    Also gives the signal less that upper threshold.
    """
    xp = tacho.__array_namespace__()
    centred = tacho - tacho.mean()
    # Wide pulses straddle the mean, and narrow ones lie far to one side of it. Otsu's criterion
    # picks the split. Its levels are means, not extremes, so a spike cannot move a threshold.
    splits = [centred > level for level in (0, centred.max() / 2, centred.min() / 2)]
    totals = xp.stack([(centred * split).sum() for split in splits])
    counts = xp.stack([xp.count_nonzero(split) for split in splits])
    highs = totals / xp.maximum(counts, 1)
    lows = -totals / xp.maximum(len(tacho) - counts, 1)
    best = (-highs * lows).argmax()
    low, high = lows[best].astype(tacho.dtype), highs[best].astype(tacho.dtype)
    excess = centred - (0.4 * low + 0.6 * high)
    above, below = excess > 0, centred < 0.7 * low + 0.3 * high
    # The lowest bit carries the last decided level across the samples between the thresholds.
    decided = xp.where(above | below, 2 * xp.arange(1, len(tacho) + 1, dtype="int32") + below, 0)
    is_low = xp.maximum.accumulate(decided) % 2 == 1
    return xp.concatenate([xp.zeros(1, bool), is_low[:-1] & above[1:]]), excess


def count_pulses(edges: Array, excess: Array) -> tuple[Array, Array]:
    """Give each true pulse's position in samples, and the pulse periods since the first.

    ``edges`` holds sample indices in order, padded with zeros. Doubled pulses are dropped and
    missed ones counted. The positions are padded with infinity.
    """
    xp = excess.__array_namespace__()
    step = xp.where(edges > 0, excess[edges] - excess[edges - 1], 1)
    times = xp.where(edges > 0, edges - excess[edges] / step, xp.inf)
    for _ in range(_REPAIR_PASSES):
        gaps = _in_periods(times)
        # Without a doubled pulse its two neighbours are one period apart; without a true one, two.
        merged = xp.pad(gaps[:-1] + gaps[1:], 1, constant_values=xp.inf)
        misfit = xp.pad(xp.abs(merged - 1), 1, constant_values=xp.inf)
        doubled = (merged < 1.5) & (misfit[1:-1] <= misfit[:-2]) & (misfit[1:-1] < misfit[2:])
        # The first and last pulses have one neighbour, so a short gap decides for them.
        short = xp.pad(gaps < 0.6, 1)
        outermost = xp.pad(xp.isinf(gaps), 1, constant_values=True)
        lonely = (short[:-1] & outermost[1:]) | (short[1:] & outermost[:-1])
        beside = xp.pad(doubled, 1)
        doubled = doubled | (lonely & ~beside[:-2] & ~beside[2:])
        times = xp.sort(xp.where(doubled, xp.inf, times))
    gaps = _in_periods(times)
    return times, xp.pad(xp.cumsum(xp.where(xp.isinf(gaps), 0, xp.round(gaps))), (1, 0))


def _in_periods(times: Array) -> Array:
    """The gaps between pulses over the median gap around each; infinite past the last pulse."""
    xp = times.__array_namespace__()
    valid = xp.isfinite(times[1:])
    gaps = xp.where(valid, xp.diff(xp.where(xp.isfinite(times), times, 0)), 1)
    last = xp.maximum(valid.sum() - 1, 0)
    around = xp.arange(len(gaps))[:, None] + xp.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)[None, :]
    mirrored = xp.clip(last - xp.abs(last - xp.abs(around)), 0, last)
    return xp.where(valid, gaps / xp.sort(gaps[mirrored], axis=1)[:, _NEIGHBOURS], xp.inf)


def find_pulses(tacho: ArrayLike) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """``count_pulses`` in NumPy, without padding. Empty where there are fewer than three pulses."""
    samples = np.asarray(tacho, np.float32)
    if len(samples) < 3:
        return np.zeros(0), np.zeros(0)
    rising, excess = rising_edges(samples)
    edges = np.flatnonzero(rising)
    if len(edges) < 3:
        return np.zeros(0), np.zeros(0)
    times, counts = count_pulses(edges, excess)
    return times[np.isfinite(times)], counts[np.isfinite(times)]


def measure_rpm(tacho: ArrayLike, sample_rate: float, pulses_per_rev: float) -> float:
    """The mean speed between the first pulse and the last, in revolutions per minute."""
    times, counts = find_pulses(tacho)
    if len(times) < 2:
        raise InputError("The tachometer holds too few pulses. Check that it is the right channel.")
    return float(60 * sample_rate * counts[-1] / pulses_per_rev / (times[-1] - times[0]))
