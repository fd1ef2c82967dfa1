"""Speed and load as functions of time."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

Profile = Callable[[NDArray[np.float64]], NDArray[np.float64]]
"""Maps times in seconds to a value at each."""


def ramp(start: float, stop: float, seconds: float) -> Profile:
    """Go linearly from ``start`` to ``stop`` in ``seconds``, and stay there."""
    return lambda time: start + (stop - start) * np.minimum(time / seconds, 1.0)


def sinusoid(low: float, high: float, period: float) -> Profile:
    """Swing between ``low`` and ``high``, rising from their middle at time zero."""
    return lambda time: (high + low) / 2 + (high - low) / 2 * np.sin(2 * np.pi / period * time)


def evaluate(profile: Profile | float, time: NDArray[np.float64]) -> NDArray[np.float64]:
    """Give a profile's values, or a constant's, at each time."""
    values = profile(time) if callable(profile) else profile
    return np.broadcast_to(np.asarray(values, np.float64), time.shape)
