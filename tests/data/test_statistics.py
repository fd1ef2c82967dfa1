import numpy as np
import pytest
import scipy.stats

from jaxgear.data.statistics import ChannelStatistics
from tests.data.pieces import NOISE, fed


@pytest.mark.parametrize("offset", [0, -1e6])
def test_statistics_match_scipy(offset):
    signal = NOISE**3 + offset
    statistics = fed(ChannelStatistics(), signal)
    np.testing.assert_allclose(statistics.rms, np.sqrt(np.mean(signal**2, axis=1)))
    np.testing.assert_allclose(statistics.peak, np.abs(signal).max(axis=1))
    np.testing.assert_allclose(statistics.kurtosis, scipy.stats.kurtosis(signal, 1, fisher=False))
