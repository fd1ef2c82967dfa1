import numpy as np
import pytest
import scipy.signal

from jaxgear import signal
from jaxgear.signal._spectra import taper

pytestmark = pytest.mark.usefixtures("one_device")


@pytest.mark.parametrize("length", [500, 501])
def test_envelope_matches_scipy(length):
    x = np.random.default_rng(0).normal(size=(2, length))
    expected = np.abs(scipy.signal.hilbert(x - x.mean(-1, keepdims=True)))
    np.testing.assert_allclose(signal.envelope(x), expected, atol=1e-5)


def test_amplitude_spectrum_matches_scipy():
    x = np.random.default_rng(0).normal(3, 1, size=(2, 500))
    frequencies, power = scipy.signal.periodogram(x, 100.0, "hann", scaling="spectrum")
    ours, amplitudes = signal.amplitude_spectrum(x, 100.0)
    np.testing.assert_allclose(ours, frequencies, rtol=1e-6)
    np.testing.assert_allclose(amplitudes[:, 1:-1], np.sqrt(2 * power)[:, 1:-1], atol=1e-5)


@pytest.mark.parametrize("share", [0.1, 0.5, 1.0])
def test_taper_matches_scipy(share):
    expected = np.pad(scipy.signal.windows.tukey(200, share, sym=False), (0, 56))
    np.testing.assert_allclose(taper(np.arange(256), 200, share), expected, atol=1e-5)


def test_envelope_spectrum_reads_the_modulation_of_its_band():
    time = np.arange(8000) / 8000

    def modulated(carrier, rate, depth):
        return (1 + depth * np.cos(2 * np.pi * rate * time)) * np.cos(2 * np.pi * carrier * time)

    x = modulated(2000, 87, 0.4) + modulated(500, 31, 0.9)
    frequencies, amplitudes = signal.envelope_spectrum(x, 8000.0, (1500, 2500))
    assert frequencies[amplitudes.argmax()] == pytest.approx(87)
    assert amplitudes.max() == pytest.approx(0.4, rel=1e-3)
