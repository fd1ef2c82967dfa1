import numpy as np
import pytest
import scipy.signal

from jaxgear.signal._sinc import decimate, interpolate

pytestmark = pytest.mark.usefixtures("one_device")


@pytest.mark.parametrize("lobes", [3, 8])
def test_interpolation_is_the_normalised_windowed_sinc(lobes):
    random = np.random.default_rng(0)
    x = random.standard_normal((2, 50))
    positions = np.float32([*random.uniform(-12, 62, 300), 0, 7, 49, -1e6, 1e6])
    taps = np.floor(positions).astype(int)[:, None] + np.arange(1 - lobes, lobes + 1)
    lags = np.float64(positions)[:, None] - taps
    weights = np.sinc(lags) * (1 + np.cos(np.pi * lags / lobes))
    neighbours = np.where((taps >= 0) & (taps < 50), x[:, np.clip(taps, 0, 49)], 0)
    expected = (neighbours * weights).sum(-1) / weights.sum(-1)
    np.testing.assert_allclose(interpolate(x, positions, lobes=lobes), expected, atol=3e-5)


@pytest.mark.parametrize(("count", "factor"), [(5, 1), (96, 3), (101, 7), (20, 400)])
def test_decimation_matches_scipy(count, factor):
    x = np.random.default_rng(0).standard_normal((2, count * factor), np.float32)
    lowpass = scipy.signal.firwin(48 * factor + 1, 0.9 / factor, window=("kaiser", 7.0))
    expected = scipy.signal.fftconvolve(x, lowpass[None], "same", axes=1)[:, ::factor]
    np.testing.assert_allclose(decimate(x, factor), expected, atol=1e-5)
