"""Statistics gathered while a recording streams past."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray


class ChannelStatistics:
    """Each channel's statistics over all the blocks added, in the file's units."""

    def __init__(self) -> None:
        self.count = 0
        self._origin: Any = 0.0
        self._sums: Any = 0.0
        self._peak: Any = 0.0

    def add(self, signal: ArrayLike) -> None:
        """Take in the next samples, shaped [channels, time]."""
        values = np.array(signal, np.float64, ndmin=2)
        if not values.size:
            return
        self._peak = np.maximum(self._peak, np.maximum(values.max(axis=1), -values.min(axis=1)))
        # Powers are summed about a point near the mean, so that an offset costs no precision.
        if not self.count:
            self._origin = values.mean(axis=1)
        values -= self._origin[:, None]
        squares = values * values
        pairs = ((squares, values), (squares, squares))
        higher = [np.einsum("ct,ct->c", *pair) for pair in pairs]
        self._sums += np.stack([values.sum(axis=1), squares.sum(axis=1), *higher])
        self.count += values.shape[1]

    @property
    def mean(self) -> NDArray[np.float64]:
        return self._origin + self._sums[0] / self.count

    @property
    def std(self) -> NDArray[np.float64]:
        first, second = self._sums[:2] / self.count
        return np.sqrt(np.maximum(second - first**2, 0))

    @property
    def rms(self) -> NDArray[np.float64]:
        """The root mean square of the samples as stored, any offset included."""
        return np.hypot(self.mean, self.std)

    @property
    def peak(self) -> NDArray[np.float64]:
        """The largest absolute value."""
        return self._peak

    @property
    def kurtosis(self) -> NDArray[np.float64]:
        """3 for Gaussian noise, and NaN for a constant channel."""
        first, second, third, fourth = self._sums / self.count
        central = fourth - 4 * first * third + 6 * first**2 * second - 3 * first**4
        return central / np.where(self.std > 0, self.std**4, np.nan)
