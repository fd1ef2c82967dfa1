"""Anti-aliased change of sampling rate."""

from fractions import Fraction

import numpy as np
from numpy.typing import ArrayLike, NDArray

_LARGEST_FACTOR = 1000


def rate_ratio(from_rate: float, to_rate: float) -> Fraction:
    """The ratio ``to_rate / from_rate`` in terms small enough for a polyphase filter.

    It is exact for the usual instrument rates, and otherwise within 0.05%.
    """
    if not (0 < from_rate < np.inf and 0 < to_rate < np.inf):
        raise ValueError(f"Sampling rates must be positive, not {from_rate} and {to_rate}.")
    if to_rate < from_rate:
        return 1 / rate_ratio(to_rate, from_rate)
    ratio = to_rate / from_rate
    return Fraction(ratio).limit_denominator(max(1, int(2 * _LARGEST_FACTOR / ratio)))


def resample(x: ArrayLike, from_rate: float, to_rate: float) -> NDArray[np.float32]:
    """Resample the last axis, removing what lies above the lower rate's Nyquist frequency.

    Returns ``ceil(time * rate_ratio(from_rate, to_rate))`` samples.
    """
    samples = np.asarray(x, np.float32)
    ratio = rate_ratio(from_rate, to_rate)
    if ratio == 1:
        return samples
    from scipy.signal import resample_poly

    # Padding with the mean keeps a DC offset from ringing at the ends.
    resampled = resample_poly(samples, ratio.numerator, ratio.denominator, axis=-1, padtype="mean")
    return resampled.astype(np.float32, copy=False)
